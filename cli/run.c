#include "cli/commands.h"
#include "cli/files.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/signals.h"
#include "results/json/json.h"
#include "results/render/export/export.h"
#include "results/render/text/text.h"

typedef struct {
    cli_request *request;
    tl_runner runner;
    int output; /* the one being written */
    tl_file file;
} running;

static tl_status write_values(void *context, tl_diag *diag)
{
    running *run = context;
    const tl_node *node = run->runner.program.module->graph->outputs.items[run->output];
    if (run->request->options.format == TL_FORMAT_CSV)
        tl_export_output_csv(&run->request->arena, run->file.out, &run->runner, run->output);
    else
        tl_npy_write(run->file.out, node, &run->runner.outputs.items[run->output]);
    return tl_monitor_poll(run->request->options.settings.monitor, diag);
}

static tl_status write_files(running *run, tl_diag *diag)
{
    cli_request *request = run->request;
    const tl_node_list *outputs = &run->runner.program.module->graph->outputs;
    TL_TRY(tl_make_folders(request->options.output_dir, diag));
    for (run->output = 0; run->output < outputs->count; run->output++) {
        const char *path =
            tl_arena_printf(&request->arena, "%s/%s.%s", request->options.output_dir,
                            outputs->items[run->output]->name,
                            request->options.format == TL_FORMAT_CSV ? "csv" : "npy");
        TL_TRY(cli_check_overwrite(request, path, diag));
        TL_TRY(cli_file_begin(&run->file, path, diag));
        TL_TRY(cli_file_finish(&run->file, tl_arena_guard(&request->arena, write_values, run, diag),
                               diag));
        cli_note(request, "wrote %s", path);
    }
    return TL_OK;
}

static tl_status compute_and_print(void *context, tl_diag *diag)
{
    running *run = context;
    cli_request *request = run->request;
    TL_TRY(tl_runner_compute(&run->runner, &request->options.settings, diag));
    if (request->options.output_dir)
        TL_TRY(write_files(run, diag));
    if (request->options.format == TL_FORMAT_JSON)
        return tl_outputs_write_json(&request->arena, stdout, &run->runner, diag);
    if (request->options.output_dir)
        return TL_OK;
    if (request->options.format == TL_FORMAT_TEXT)
        tl_print_outputs(stdout, &run->runner,
                         tl_options_verbosity(&request->options) == TL_VERBOSE);
    for (int i = 0; i < run->runner.outputs.count && request->options.format == TL_FORMAT_CSV;
         i++) {
        fputs(i > 0 ? "\n" : "", stdout);
        tl_export_output_csv(&request->arena, stdout, &run->runner, i);
    }
    return TL_OK;
}

tl_status cli_run(cli_request *request, tl_diag *diag)
{
    TL_TRY(cli_check_format(request, TL_FORMAT_CSV, diag));
    running run = {.request = request};
    tl_status status = tl_arena_guard(&request->arena, compute_and_print, &run, diag);
    tl_runner_close(&run.runner);
    return status;
}
