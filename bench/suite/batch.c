#include "bench/suite/batch.h"

#include <inttypes.h>

#include "bench/benchmarker.h"
#include "bench/suite/exchange.h"
#include "bench/watch.h"

void tl_batch_release(tl_batch *batch)
{
    for (int i = 0; i < batch->jobs.count; i++)
        tl_arena_release(&batch->jobs.items[i].arena);
    batch->jobs.count = 0;
}

const char *tl_sizes_text(tl_arena *arena, const tl_size *sizes, int count)
{
    const char *text = "";
    for (int i = 0; i < count; i++)
        text = tl_arena_printf(arena, "%s%s%s=%" PRId64, text, i ? "," : "", sizes[i].name,
                               sizes[i].size);
    return text;
}

const char *tl_job_title(tl_arena *arena, const tl_job *job)
{
    const tl_source *source = &job->settings.source;
    return tl_arena_printf(arena, "%s%s%s", source->name ? source->name : "program",
                           source->size_count ? " " : "",
                           tl_sizes_text(arena, source->sizes, source->size_count));
}

/* Without the notes on a program that the user has already seen. */
static tl_status benchmark(const tl_settings *settings, bool seen, tl_arena *arena,
                           tl_result **result, tl_diag *diag)
{
    tl_note_fn *on_note = seen ? tl_monitor_swap_notes(settings->monitor, NULL) : NULL;
    tl_status status = tl_benchmark(settings, arena, result, diag);
    if (seen)
        tl_monitor_swap_notes(settings->monitor, on_note);
    return status;
}

static void run_job(tl_batch *batch, tl_job *job)
{
    if (batch->on_start)
        batch->on_start(batch, job);
    bool seen = job->has_run || (job != batch->jobs.items && job[-1].status == TL_OK &&
                                 job[-1].settings.source.text == job->settings.source.text);
    tl_arena arena = {0};
    tl_result *result;
    tl_diag diag = {0};
    job->status = tl_status_public(benchmark(&job->settings, seen, &arena, &result, &diag));
    job->has_run = true;
    if (result)
        result->swept = job->swept;
    if (job->status == TL_INTERRUPTED && job->result) {
        tl_arena_release(&arena); /* an earlier whole result is worth more than a partial one */
    } else {
        tl_arena_release(&job->arena);
        job->arena = arena;
        job->result = result;
    }
    if (job->status == TL_OK)
        return;
    job->diag = tl_arena_copy(batch->arena, &diag, 1, sizeof diag);
    if (batch->on_failure && job->status != TL_INTERRUPTED)
        batch->on_failure(batch, job);
}

typedef struct {
    tl_batch *batch;
    tl_monitor *monitor;
    int finished; /* jobs, whose results now stay as they are */
} batch_round;

static void add_result(tl_arena *arena, tl_batch_result *described, tl_result *result)
{
    if (result)
        TL_PUSH(arena, described->results, result);
}

/* The finished jobs' results, and then what the one in progress has put in the document. */
static tl_status describe_round(const void *work, tl_arena *arena, tl_document *document,
                                tl_diag *diag)
{
    (void)diag;
    const batch_round *round = work;
    tl_batch_result *described = TL_NEW(arena, tl_batch_result, 1);
    described->has_run = true;
    for (int i = 0; i < round->finished; i++)
        add_result(arena, described, round->batch->jobs.items[i].result);
    add_result(arena, described, document->result);
    *document = (tl_document){.batch = described};
    return TL_OK;
}

static tl_status run_jobs(void *context, tl_diag *diag)
{
    batch_round *round = context;
    tl_ranks *ranks = round->batch->ranks;
    if (ranks)
        TL_TRY(tl_batch_check_same(round->batch, diag));
    for (int i = 0; i < round->batch->jobs.count; i++) {
        tl_job *job = &round->batch->jobs.items[i];
        if (job->status == TL_OK && tl_job_rank(round->batch, job) == tl_ranks_own(ranks))
            run_job(round->batch, job);
        if (job->status == TL_INTERRUPTED)
            break;
        tl_monitor_lock(round->monitor);
        round->finished++;
        tl_monitor_unlock(round->monitor);
    }
    if (!ranks)
        return TL_OK;
    TL_TRY(tl_ranks_wait(ranks, diag));
    tl_monitor_lock(round->monitor);
    round->finished = 0; /* since the results now change */
    tl_monitor_unlock(round->monitor);
    return tl_batch_exchange(round->batch, diag);
}

tl_status tl_batch_run(tl_batch *batch, tl_diag *diag)
{
    batch_round round = {
        batch, .monitor = batch->jobs.count > 1 ? batch->jobs.items->settings.monitor : NULL};
    tl_watch watch = {describe_round, &round, .monitor = round.monitor};
    tl_watch_begin(&watch);
    tl_status status = tl_arena_guard(batch->arena, run_jobs, &round, diag);
    tl_watch_end(&watch);
    return status;
}

const tl_job *tl_batch_worst(const tl_batch *batch)
{
    const tl_job *worst = NULL;
    for (int i = 0; i < batch->jobs.count; i++)
        if (batch->jobs.items[i].status > (worst ? worst->status : TL_OK))
            worst = &batch->jobs.items[i];
    return worst;
}

tl_batch_result *tl_describe_batch(const tl_batch *batch)
{
    tl_arena *arena = batch->arena;
    tl_batch_result *described = TL_NEW(arena, tl_batch_result, 1);
    described->has_run = true;
    for (int i = 0; i < batch->jobs.count; i++) {
        const tl_job *job = &batch->jobs.items[i];
        add_result(arena, described, job->result);
        if (job->status == TL_INTERRUPTED)
            described->partial = true;
        else if (job->status != TL_OK)
            TL_PUSH(arena, described->failed,
                    (tl_failure){tl_text_copy(arena, tl_job_title(arena, job)), job->status,
                                 tl_text_copy(arena, job->diag->text)});
    }
    described->growth = tl_growth_find(arena, tl_figures_timed(arena, described->results));
    return described;
}
