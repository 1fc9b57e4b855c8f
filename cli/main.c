#include <errno.h>
#include <string.h>
#include <wchar.h>

#include "bench/watch.h"
#include "cli/files.h"
#include "cli/help.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/ranks.h"
#include "cli/signals.h"

typedef struct {
    int argc;
    char **argv;
    cli_request request;
    tl_monitor monitor;
    FILE *terminal; /* the real standard output, while -o stands in for it */
    tl_file file;
    tl_arena partial_arena; /* for the thread that reports an interruption */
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
    cli_request *request = &call->request;
    tl_status parsing = cli_parse(call->argc, call->argv, request, diag);
    if (request->options.mpi && !request->options.help && !request->options.version) {
        tl_diag failure; /* joined even after an error, so that only one rank reports it */
        tl_status joining = cli_join_ranks(request, &failure);
        if (parsing == TL_OK && joining != TL_OK) {
            *diag = failure;
            return joining;
        }
    }
    TL_TRY(parsing);
    if (request->options.help || request->options.version) {
        request->options.help ? cli_print_help(stdout, request->command) : print_version();
        return TL_OK;
    }
    if (request->command->bit & (TL_FOR_BENCHMARK | TL_FOR_RUN | TL_FOR_EXPLAIN)) {
        TL_TRY(cli_take_program(request, diag));
        TL_TRY(cli_share_program(request, diag));
    }
    if (request->options.output && strcmp(request->options.output, "-") != 0 &&
        request->command->bit != TL_FOR_REPORT && cli_is_first_rank(request)) {
        TL_TRY(cli_check_overwrite(request, request->options.output, diag));
        TL_TRY(cli_file_begin(&call->file, request->options.output, diag));
        stdout = call->file.out;
    }
    return request->command->run(request, diag);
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
    const tl_source *source = &call->request.options.settings.source;
    bool has_answered = !is_untouched(stdout);
    status = close_output(call, status, diag);
    if (status == TL_OK || !diag->text[0])
        return status;
    cli_print_error(source, diag);
    if (call->request.options.format == TL_FORMAT_JSON && !has_answered) {
        tl_error_report error = cli_describe_error(source, diag);
        tl_diag ignored;
        cli_print(&call->request, &(tl_document){.error = &error}, &ignored);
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
    tl_monitor_lock(&call->monitor); /* for good: the work must stay as it is */
    tl_document partial = tl_watch_partial(&call->monitor, &call->partial_arena);
    cli_progress_clear();
    if (!cli_is_first_rank(&call->request) || ftrylockfile(stdout) != 0 ||
        (!tl_document_has_measurements(&partial) && !is_untouched(stdout))) {
        cli_print_error(NULL, &diag);
        return;
    }
    conclude(call, cli_print_measurements(&call->request, &partial, status, &diag), &diag);
}

int main(int argc, char **argv)
{
    invocation call = {argc, argv, .monitor.lock = PTHREAD_MUTEX_INITIALIZER, .terminal = stdout};
    cli_progress progress;
    tl_diag diag = {0};
    setvbuf(stderr, NULL, _IOLBF, 0);
    call.request.options.settings.monitor = &call.monitor;
    cli_progress_attach(&progress, &call.monitor);
    cli_signals_start(&call.monitor.cancel, report_interruption, &call);
    tl_status status = tl_arena_guard(&call.request.arena, run_command, &call, &diag);
    cli_signals_stop();
    tl_ranks *ranks = call.request.ranks;
    tl_status settled = tl_ranks_settle(ranks, status, &diag);
    bool reports = cli_is_first_rank(&call.request) || tl_ranks_is_stranded(ranks);
    status = reports ? conclude(&call, settled, &diag) : TL_OK;
    tl_ranks_close(ranks, (int)tl_status_public(status));
    cli_progress_free(&progress);
    tl_arena_release(&call.request.arena);
    return (int)tl_status_public(status);
}
