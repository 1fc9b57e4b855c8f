#include <errno.h>
#include <string.h>
#include <wchar.h>

#include "bench/summary.h"
#include "bench/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/results.h"
#include "cli/signals.h"

typedef struct {
    int argc;
    char **argv;
    cli_options options;
    tl_monitor monitor;
    FILE *terminal; /* the real standard output, while -o stands in for it */
    tl_file file;
} invocation;

/* A stream has no orientation until it is first written to. */
static bool is_untouched(FILE *stream)
{
    return fwide(stream, 0) == 0;
}

static void print_version(void)
{
    tl_library_versions versions;
    tl_backend_versions(&versions);
    printf("tlbench %s\nLLVM %s\n%s\n", TL_VERSION, versions.llvm, versions.blas);
}

static tl_status run_command(void *context, tl_diag *diag)
{
    invocation *call = context;
    cli_options *options = &call->options;
    TL_TRY(cli_parse(call->argc, call->argv, options, diag));
    if (options->help || options->version) {
        options->help ? cli_print_help(stdout, options->command) : print_version();
        return TL_OK;
    }
    if (options->command->bit & (CLI_BENCHMARK | CLI_RUN | CLI_EXPLAIN))
        TL_TRY(cli_take_program(options, diag));
    if (options->output && strcmp(options->output, "-") != 0 &&
        options->command->bit != CLI_REPORT) {
        TL_TRY(cli_check_overwrite(options, options->output, diag));
        TL_TRY(cli_file_begin(&call->file, options->output, diag));
        stdout = call->file.out;
    }
    return options->command->run(options, diag);
}

/* A result that comes with a failure, such as a tripped gate's, is kept too. */
static tl_status close_output(invocation *call, tl_status status, tl_diag *diag)
{
    tl_diag failure;
    tl_status closing = TL_OK;
    if (stdout != call->terminal) {
        bool is_kept = status == TL_OK || !is_untouched(stdout);
        stdout = call->terminal;
        if (cli_file_finish(&call->file, is_kept ? TL_OK : status, &failure) != TL_OK && is_kept)
            closing = TL_ERR_INPUT;
    } else if (fflush(stdout) != 0 || ferror(stdout)) {
        closing =
            tl_fail(&failure, TL_ERR_INPUT, "cannot write to standard output: %s", strerror(errno));
    }
    if (closing == TL_OK)
        return status;
    if (status == TL_OK) {
        *diag = failure;
        return closing;
    }
    cli_print_error(NULL, &failure);
    return status;
}

static tl_status conclude(invocation *call, tl_status status, tl_diag *diag)
{
    const tl_source *source = &call->options.settings.source;
    bool has_answered = !is_untouched(stdout);
    status = close_output(call, status, diag);
    if (status == TL_OK || !diag->text[0])
        return status;
    cli_print_error(source, diag);
    if (call->options.format == CLI_FORMAT_JSON && !has_answered) {
        json_t *error = cli_error_json(source, diag);
        cli_print_json(stdout, error);
        json_decref(error);
        fflush(stdout);
    }
    return status;
}

/* Runs while the main thread is stuck in some long step. If that step is a write, nothing more
 * can be said on standard output. */
static void report_interruption(void *context)
{
    invocation *call = context;
    tl_diag diag;
    tl_status status = tl_fail(&diag, TL_INTERRUPTED, "interrupted");
    json_t *partial = tl_monitor_partial(&call->monitor);
    cli_progress_clear();
    if (ftrylockfile(stdout) != 0 || (!partial && !is_untouched(stdout))) {
        cli_print_error(NULL, &diag);
        return;
    }
    cli_text_fn *as_text = json_object_get(partial, "variants")     ? tl_print_comparison
                           : json_object_get(partial, "precisions") ? tl_print_precision
                           : json_object_get(partial, "results")    ? tl_print_batch
                                                                    : tl_print_result;
    conclude(call, cli_print_document(&call->options, partial, as_text, status, &diag), &diag);
}

int main(int argc, char **argv)
{
    invocation call = {argc, argv, .monitor.lock = PTHREAD_MUTEX_INITIALIZER, .terminal = stdout};
    cli_progress progress;
    tl_diag diag = {0};
    setvbuf(stderr, NULL, _IOLBF, 0);
    call.options.settings.monitor = &call.monitor;
    cli_progress_attach(&progress, &call.monitor);
    cli_signals_start(&call.monitor.cancel, report_interruption, &call);
    tl_status status = tl_arena_guard(&call.options.arena, run_command, &call, &diag);
    cli_signals_stop();
    status = conclude(&call, status, &diag);
    cli_progress_free(&progress);
    tl_arena_release(&call.options.arena);
    return (int)tl_status_public(status);
}
