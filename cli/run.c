#include <inttypes.h>

#include "cli/commands.h"
#include "cli/files.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/ranks.h"
#include "cli/signals.h"
#include "results/json/json.h"
#include "results/render/export/export.h"
#include "results/render/text/text.h"

typedef struct {
    cli_request *request;
    tl_runner runner;
} running;

static void write_table(cli_request *request, FILE *out, const tl_output *output)
{
    tl_export_output_csv(out, output);
    tl_shown background = tl_output_show_exactly(output, output->background);
    if (output->background != 0)
        cli_note(request, "the cells of %s that are not listed hold %s; read it with ELSE %s",
                 output->node->name, background.text, background.text);
}

static tl_status write_file(cli_request *request, const tl_output *output, tl_diag *diag)
{
    bool is_asked = request->options.format == TL_FORMAT_CSV;
    bool is_table = is_asked || output->is_listed;
    const char *path = tl_arena_printf(&request->arena, "%s/%s.%s", request->options.output_dir,
                                       output->node->name, is_table ? "csv" : "npy");
    tl_file file;
    TL_TRY(cli_check_overwrite(request, path, diag));
    TL_TRY(cli_file_begin(&file, path, diag));
    if (is_table)
        write_table(request, file.out, output);
    else
        tl_npy_write(file.out, output->node, output->tensor);
    TL_TRY(cli_file_finish(&file, tl_monitor_poll(request->options.settings.monitor, diag), diag));
    cli_note(request, "wrote %s%s", path,
             is_table && !is_asked ? ", since the result is too large to be dense" : "");
    return TL_OK;
}

static tl_status write_files(running *run, tl_diag *diag)
{
    TL_TRY(tl_make_folders(run->request->options.output_dir, diag));
    for (int i = 0; i < run->runner.outputs.count; i++) {
        tl_output output = tl_output_of(&run->runner, i);
        TL_TRY(write_file(run->request, &output, diag));
    }
    return TL_OK;
}

static tl_status compute_and_print(void *context, tl_diag *diag)
{
    running *run = context;
    cli_request *request = run->request;
    cli_work_together(request, &request->options.settings);
    TL_TRY(tl_runner_compute(&run->runner, &request->options.settings, diag));
    if (!cli_is_first_rank(request))
        return TL_OK;
    if (request->options.output_dir)
        TL_TRY(write_files(run, diag));
    if (request->options.format == TL_FORMAT_JSON)
        return tl_outputs_write_json(&request->arena, stdout, &run->runner, diag);
    const tl_rounds *rounds = &run->runner.rounds;
    for (int i = 0; i < rounds->count; i++)
        cli_note(request, "%s took %" PRId64 " round%s", rounds->items[i].name,
                 rounds->items[i].rounds, rounds->items[i].rounds == 1 ? "" : "s");
    if (request->options.output_dir)
        return TL_OK;
    if (request->options.format == TL_FORMAT_TEXT)
        tl_print_outputs(stdout, &run->runner,
                         tl_options_verbosity(&request->options) == TL_VERBOSE);
    for (int i = 0; i < run->runner.outputs.count && request->options.format == TL_FORMAT_CSV;
         i++) {
        tl_output output = tl_output_of(&run->runner, i);
        fputs(i > 0 ? "\n" : "", stdout);
        write_table(request, stdout, &output);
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
