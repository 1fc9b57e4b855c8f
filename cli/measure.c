#include "cli/measure.h"

#include <string.h>

#include "bench/suite/drift.h"
#include "bench/suite/exchange.h"
#include "bench/suite/rerun.h"
#include "cli/files.h"
#include "cli/gate.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/ranks.h"

#define GATE_PAUSE_SECONDS 0.25

typedef struct {
    cli_request *request;
    tl_batch *batch;
    const tl_suite *suite;
    tl_results baseline;
    tl_batch_result *measured;
    tl_history *history;

    /* The gravest failure so far; main prints it, so the ones it displaces are printed here. */
    tl_status status;
    tl_diag *diag;
} measurement;

static bool is_single(const measurement *work)
{
    return !work->suite && work->request->options.sweeps.count == 0;
}

/* A regression is the least of failures, since any other means that the gate did not see all. */
static void keep_gravest(measurement *work, tl_status status, const tl_diag *diag)
{
    if (status == TL_OK)
        return;
    bool graver = work->status == TL_OK || (status != TL_ERR_REGRESSION && status > work->status);
    if (work->status != TL_OK)
        cli_print_error(NULL, graver ? work->diag : diag);
    if (graver) {
        work->status = status;
        *work->diag = *diag;
    }
}

static void announce(const tl_batch *batch, const tl_job *job)
{
    fprintf(stderr, "[%d/%d] ", (int)(job - batch->jobs.items) + 1, batch->jobs.count);
    const char *title = tl_job_title(batch->arena, job);
    tl_print_plain(stderr, title, strlen(title));
    if (batch->ranks)
        fprintf(stderr, " (rank %d on %s)", tl_job_rank(batch, job),
                tl_ranks_host(batch->ranks, tl_job_rank(batch, job)));
    fputc('\n', stderr);
}

/* A fault of the program itself comes at every size of a sweep, and is shown once. */
static void show_failure(const tl_batch *batch, const tl_job *job)
{
    if (job == batch->jobs.items || !job[-1].diag ||
        job[-1].settings.source.text != job->settings.source.text ||
        strcmp(job[-1].diag->text, job->diag->text) != 0)
        cli_print_error(&job->settings.source, job->diag);
}

/* Finds what would go wrong afterwards before anything is timed. */
static tl_status prepare(measurement *work, tl_diag *diag)
{
    cli_request *request = work->request;
    if (request->options.save && !*request->options.save)
        return tl_fail(diag, TL_ERR_INPUT, "--save needs a label that is not empty");
    if (!request->options.baseline && (request->options.recorded || request->options.fail_unclear))
        return tl_fail(diag, TL_ERR_INPUT, "--recorded and --fail-unclear need a --baseline");
    if (request->options.settings.placement.shares_cpus)
        tl_monitor_note(
            request->options.settings.monitor, NULL,
            &(tl_note){.is_warning = true,
                       .text = "there are more ranks than CPUs, so they slow each other"});
    if (request->options.baseline)
        TL_TRY(cli_load_results(request, request->options.baseline, &work->baseline, diag));
    return request->options.save ? cli_open_history(request, true, &work->history, diag) : TL_OK;
}

static tl_status run(measurement *work, tl_diag *diag)
{
    tl_batch *batch = work->batch;
    if (!is_single(work)) {
        batch->on_failure = show_failure;
        batch->on_start = work->request->options.quiet ? NULL : announce;
        batch->ranks = work->request->ranks;
    } else {
        cli_work_together(work->request, &batch->jobs.items->settings);
    }
    for (int i = 0; i < batch->jobs.count && cli_is_first_rank(work->request); i++)
        if (batch->jobs.items[i].status != TL_OK)
            cli_print_error(NULL, batch->jobs.items[i].diag);

    const tl_suite *suite = work->suite;
    const tl_drift *drift = NULL;
    TL_TRY(suite && suite->duration > 0 ? tl_batch_repeat(batch, suite->duration, &drift, diag)
                                        : tl_batch_run(batch, diag));
    tl_batch_result *measured = work->measured = tl_describe_batch(batch);
    measured->drift = drift;
    if (suite) {
        tl_suite_entry entry = {tl_text_copy(batch->arena, suite->name), suite->description,
                                TL_UNKNOWN};
        measured->suite = tl_arena_copy(batch->arena, &entry, 1, sizeof entry);
        measured->ranking =
            tl_ranking_find(batch->arena, tl_figures_timed(batch->arena, measured->results));
    }
    return TL_OK;
}

static void judge_jobs(measurement *work)
{
    const tl_job *worst = tl_batch_worst(work->batch);
    if (!worst)
        return;
    if (is_single(work) || worst->status == TL_INTERRUPTED) {
        keep_gravest(work, worst->status, worst->diag);
        return;
    }
    tl_diag diag;
    tl_diag_set(&diag, (tl_span){0}, "%d of %d benchmarks failed; %s: %s",
                work->measured->failed.count, work->batch->jobs.count,
                tl_job_title(work->batch->arena, worst), worst->diag->text);
    keep_gravest(work, worst->status, &diag);
}

static tl_status save(const measurement *work, tl_diag *diag)
{
    cli_request *request = work->request;
    const tl_options *options = &request->options;
    tl_status status = tl_history_save(work->history, &request->arena, work->measured->results,
                                       options->save, request->command_line, diag);
    if (status != TL_OK)
        return tl_fail(diag, status, "nothing was saved: %s", diag->text);
    int valid = tl_results_count_valid(work->measured->results);
    cli_note(request, "saved %d result%s as '%s' in %s", valid, valid == 1 ? "" : "s",
             options->save, options->db);
    return TL_OK;
}

static tl_status check_gate(const measurement *work, const tl_gate_verdict **verdict, tl_diag *diag)
{
    cli_request *request = work->request;
    const tl_options *options = &request->options;
    tl_gate gate = cli_gate_for(request, options->baseline, work->baseline);
    gate.pause_seconds = GATE_PAUSE_SECONDS;
    gate.is_on_ranks = request->ranks != NULL;
    gate.remeasure = gate.is_on_ranks ? NULL : tl_batch_remeasure;
    gate.race = gate.is_on_ranks || options->recorded ? NULL : tl_batch_race;
    gate.context = work->batch;
    tl_status status =
        tl_gate_check(&request->arena, &gate, work->measured->results, verdict, diag);
    if (*verdict && options->format == TL_FORMAT_TEXT)
        TL_TRY(cli_print(request, &(tl_document){.gate = *verdict}, diag));
    if (*verdict)
        cli_note_gate(request, *verdict);
    return status;
}

/* On statuses 1 and 2 a script looks for `error`, so it stands beside whatever was measured. */
static tl_status print_for_tools(const measurement *work, tl_document shown, tl_diag *diag)
{
    tl_error_report error = cli_describe_error(NULL, work->diag);
    if (tl_status_public(work->status) == TL_ERR_INPUT || work->status == TL_ERR_BACKEND)
        shown.error = &error;
    return cli_print(work->request, &shown, diag);
}

static void conclude(measurement *work)
{
    cli_request *request = work->request;
    const tl_options *options = &request->options;
    tl_results results = work->measured->results;
    judge_jobs(work);
    if (is_single(work) && results.count == 0)
        return;
    tl_document shown = is_single(work) ? (tl_document){.result = results.items[0]}
                                        : (tl_document){.batch = work->measured};
    tl_diag diag = {0};
    if (options->format == TL_FORMAT_TEXT) {
        keep_gravest(work, cli_print(request, &shown, &diag), &diag);
        fflush(stdout);
    }
    bool can_gate = work->status == TL_OK || (work->status != TL_INTERRUPTED &&
                                              tl_figures_timed(&request->arena, results).count > 0);
    if (options->save)
        keep_gravest(work, save(work, &diag), &diag);
    if (options->baseline && can_gate)
        keep_gravest(work, check_gate(work, &shown.gate, &diag), &diag);
    if (options->format != TL_FORMAT_TEXT)
        keep_gravest(work, print_for_tools(work, shown, &diag), &diag);
}

tl_status cli_measure(cli_request *request, tl_batch *batch, const tl_suite *suite, tl_diag *diag)
{
    measurement work = {request, batch, suite, .diag = diag};
    bool is_first = cli_is_first_rank(request);
    work.status = is_first ? prepare(&work, diag) : TL_OK;
    if (work.status == TL_OK)
        work.status = run(&work, diag);
    if (work.status == TL_OK && is_first)
        conclude(&work);
    else if (work.status == TL_OK && is_single(&work))
        judge_jobs(&work);
    tl_history_close(work.history);
    tl_batch_release(batch);
    return work.status;
}
