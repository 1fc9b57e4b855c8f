/* The way of a benchmark, a sweep or a suite through --save, --baseline and --format. */
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "bench/gate.h"
#include "bench/ranking.h"
#include "bench/summary.h"
#include "bench/sweep.h"
#include "bench/table.h"
#include "bench/text.h"
#include "cli/output.h"
#include "cli/results.h"

#define GATE_PAUSE_SECONDS 0.25

typedef struct {
    cli_options *options;
    tl_batch *batch;
    const tl_suite *suite;
    json_t *baseline, *document;
    tl_history *history;

    /* The gravest failure so far; main prints it, so the ones it displaces are printed here. */
    tl_status status;
    tl_diag *diag;
} measurement;

static bool is_single(const measurement *work)
{
    return !work->suite && work->options->sweeps.count == 0;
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

static tl_status load_baseline(measurement *work, tl_diag *diag)
{
    const char *name = work->options->baseline;
    if (fnmatch("*.json", name, FNM_CASEFOLD) == 0)
        return tl_results_load(name, work->baseline, diag);
    TL_TRY(
        cli_find_saved(work->options, &(tl_history_filter){.label = name}, work->baseline, diag));
    if (json_array_size(work->baseline) > 0)
        return TL_OK;
    if (access(name, F_OK) == 0 && strpbrk(name, "./"))
        return tl_results_load(name, work->baseline, diag);
    tl_diag_set(diag, (tl_span){0},
                "the baseline matches nothing: no result in '%s' has the label '%s'",
                work->options->db, name);
    tl_advise(diag, "make one with --save; `tlbench history` lists what is saved");
    return TL_ERR_INPUT;
}

/* Finds what would go wrong afterwards before anything is timed. */
static tl_status prepare(measurement *work, tl_diag *diag)
{
    cli_options *options = work->options;
    if (options->save && !*options->save)
        return tl_fail(diag, TL_ERR_INPUT, "--save needs a label that is not empty");
    if (options->baseline)
        TL_TRY(load_baseline(work, diag));
    return options->save ? cli_open_history(options, true, &work->history, diag) : TL_OK;
}

static bool add_summaries(const measurement *work)
{
    tl_arena *arena = work->batch->arena;
    json_t *document = work->document;
    tl_figures figures = tl_figures_timed(arena, json_object_get(document, "results"));
    int failed =
        json_object_set_new(document, "growth", tl_growth_json(tl_growth_find(arena, figures)));
    if (work->suite) {
        failed |=
            json_object_set_new(document, "suite",
                                json_pack("{so so}", "name", tl_json_text(work->suite->name),
                                          "description", tl_json_text(work->suite->description)));
        failed |= json_object_set_new(document, "ranking",
                                      tl_ranking_json(tl_ranking_find(arena, figures)));
    }
    return !failed;
}

static tl_status run(measurement *work, tl_diag *diag)
{
    tl_batch *batch = work->batch;
    if (!is_single(work)) {
        batch->on_failure = show_failure;
        batch->on_start = work->options->settings.monitor->verbosity == TL_QUIET ? NULL : announce;
    }
    for (int i = 0; i < batch->jobs.count; i++)
        if (batch->jobs.items[i].status != TL_OK)
            cli_print_error(NULL, batch->jobs.items[i].diag);

    bool repeats = work->suite && work->suite->duration > 0;
    json_t *drift = repeats ? tl_suite_repeat(batch, work->suite->duration) : NULL;
    if (!repeats)
        tl_batch_run(batch);
    work->document = tl_batch_json(batch);
    if ((repeats && json_object_set_new(work->document, "drift", drift) != 0) ||
        !add_summaries(work))
        return tl_fail_memory(diag);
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
    tl_diag_set(&diag, (tl_span){0}, "%zu of %d benchmarks failed; %s: %s",
                json_array_size(json_object_get(work->document, "failed")), work->batch->jobs.count,
                tl_job_title(work->batch->arena, worst), worst->diag->text);
    keep_gravest(work, worst->status, &diag);
}

static tl_status save(const measurement *work, json_t *results, tl_diag *diag)
{
    cli_options *options = work->options;
    json_t *flags = json_array();
    int valid = 0;
    for (int i = 0; i < options->command_line.count; i++)
        flags = tl_json_append(flags, tl_json_text(options->command_line.items[i]));
    tl_status status = !flags ? tl_fail_memory(diag)
                              : tl_history_save(work->history, results, options->save, flags, diag);
    json_decref(flags);
    if (status != TL_OK)
        return tl_fail(diag, status, "nothing was saved: %s", diag->text);
    for (size_t i = 0; i < json_array_size(results); i++)
        valid += tl_result_is_valid(json_array_get(results, i));
    cli_note(options, "saved %d result%s as '%s' in %s", valid, valid == 1 ? "" : "s",
             options->save, options->db);
    return TL_OK;
}

static void note_gate(const cli_options *options, const json_t *verdict)
{
    const json_t *notes = json_object_get(verdict, "notes"),
                 *missing = json_object_get(verdict, "missing");
    for (size_t i = 0; i < json_array_size(notes); i++)
        cli_note(options, "%s", json_string_value(json_array_get(notes, i)));
    for (size_t i = 0; i < json_array_size(missing); i++) {
        const json_t *item = json_array_get(missing, i);
        cli_note(options, "the baseline lacks %s (%s, %s)", tl_json_get_text(item, "id"),
                 tl_json_get_text(item, "dtype"), tl_json_get_text(item, "backend"));
    }
}

static tl_status check_gate(const measurement *work, json_t *shown, tl_diag *diag)
{
    cli_options *options = work->options;
    tl_gate gate = {.name = options->baseline,
                    .baseline = work->baseline,
                    .max_regression = options->max_regression,
                    .pause_seconds = GATE_PAUSE_SECONDS,
                    .remeasure = tl_batch_remeasure,
                    .context = work->batch,
                    .cancel = tl_monitor_cancel(options->settings.monitor)};
    json_t *verdict;
    tl_status status = tl_gate_check(&options->arena, &gate,
                                     json_object_get(work->document, "results"), &verdict, diag);
    if (!verdict)
        return status;
    if (options->format == CLI_FORMAT_TEXT)
        tl_print_gate(stdout, verdict);
    else
        note_gate(options, verdict);
    return json_object_set_new(shown, "gate", verdict) == 0 ? status : tl_fail_memory(diag);
}

/* On statuses 1 and 2 a script looks for `error`, so it stands beside whatever was measured. */
static tl_status print_document(const measurement *work, json_t *shown, tl_diag *diag)
{
    if (tl_status_public(work->status) == TL_ERR_INPUT || work->status == TL_ERR_BACKEND)
        json_object_update_new(shown, cli_error_json(NULL, work->diag));
    return cli_export(work->options, shown, diag);
}

static void conclude(measurement *work)
{
    cli_options *options = work->options;
    json_t *results = json_object_get(work->document, "results");
    json_t *shown = is_single(work) ? json_array_get(results, 0) : work->document;
    judge_jobs(work);
    if (!shown)
        return;
    if (options->format == CLI_FORMAT_TEXT) {
        if (is_single(work))
            tl_print_result(stdout, shown);
        else
            tl_print_batch(stdout, shown);
        fflush(stdout);
    }
    bool can_gate = work->status == TL_OK || (work->status != TL_INTERRUPTED &&
                                              tl_figures_timed(&options->arena, results).count > 0);
    tl_diag diag = {0};
    if (options->save)
        keep_gravest(work, save(work, results, &diag), &diag);
    if (options->baseline && can_gate)
        keep_gravest(work, check_gate(work, shown, &diag), &diag);
    if (options->format != CLI_FORMAT_TEXT)
        keep_gravest(work, print_document(work, shown, &diag), &diag);
}

tl_status cli_measure(cli_options *options, tl_batch *batch, const tl_suite *suite, tl_diag *diag)
{
    measurement work = {options, batch, suite, .baseline = json_array(), .diag = diag};
    work.status = prepare(&work, diag);
    if (work.status == TL_OK)
        work.status = run(&work, diag);
    if (work.status == TL_OK)
        conclude(&work);
    tl_history_close(work.history);
    json_decref(work.baseline);
    json_decref(work.document);
    tl_batch_release(batch);
    return work.status;
}
