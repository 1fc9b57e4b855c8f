#include "bench/outputs.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/results.h"
#include "cli/signals.h"

typedef struct {
    cli_options *options;
    tl_computed computed;
    int output; /* the one being written */
    tl_file file;
} running;

static tl_status write_values(void *context, tl_diag *diag)
{
    running *run = context;
    const tl_node *node = run->computed.program.module->graph->outputs.items[run->output];
    if (run->options->format == CLI_FORMAT_CSV)
        tl_output_print_csv(&run->options->arena, run->file.out, &run->computed, run->output);
    else
        tl_npy_write(run->file.out, node, &run->computed.outputs.items[run->output]);
    return tl_monitor_poll(run->options->settings.monitor, diag);
}

static tl_status write_files(running *run, tl_diag *diag)
{
    cli_options *options = run->options;
    const tl_node_list *outputs = &run->computed.program.module->graph->outputs;
    TL_TRY(tl_make_folders(options->output_dir, diag));
    for (run->output = 0; run->output < outputs->count; run->output++) {
        const char *path = tl_arena_printf(&options->arena, "%s/%s.%s", options->output_dir,
                                           outputs->items[run->output]->name,
                                           options->format == CLI_FORMAT_CSV ? "csv" : "npy");
        TL_TRY(cli_check_overwrite(options, path, diag));
        TL_TRY(cli_file_begin(&run->file, path, diag));
        TL_TRY(cli_file_finish(&run->file, tl_arena_guard(&options->arena, write_values, run, diag),
                               diag));
        cli_note(options, "wrote %s", path);
    }
    return TL_OK;
}

static tl_status compute_and_print(void *context, tl_diag *diag)
{
    running *run = context;
    cli_options *options = run->options;
    TL_TRY(tl_compute(&options->settings, &run->computed, diag));
    if (options->output_dir)
        TL_TRY(write_files(run, diag));
    if (options->format == CLI_FORMAT_JSON)
        return tl_outputs_print_json(stdout, &run->computed) ? TL_OK : tl_fail_memory(diag);
    if (options->output_dir)
        return TL_OK;
    if (options->format == CLI_FORMAT_TEXT)
        tl_outputs_print(stdout, &run->computed,
                         options->settings.monitor->verbosity == TL_VERBOSE);
    for (int i = 0; i < run->computed.outputs.count && options->format == CLI_FORMAT_CSV; i++) {
        fputs(i > 0 ? "\n" : "", stdout);
        tl_output_print_csv(&options->arena, stdout, &run->computed, i);
    }
    return TL_OK;
}

tl_status cli_run(cli_options *options, tl_diag *diag)
{
    TL_TRY(cli_check_format(options, CLI_FORMAT_CSV, diag));
    running run = {.options = options};
    tl_status status = tl_arena_guard(&options->arena, compute_and_print, &run, diag);
    tl_computed_free(&run.computed);
    return status;
}
