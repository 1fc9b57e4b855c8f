#include "bench/suite/exchange.h"

#include <stdlib.h>
#include <string.h>

#include "results/json/json.h"
#include "support/digest.h"

/* The result follows, as JSON. */
typedef struct {
    tl_status status;
    bool has_run;
    tl_diag diag;
    size_t result_bytes; /* 0 if it has none */
} job_report;

tl_status tl_batch_check_same(const tl_batch *batch, tl_diag *diag)
{
    uint64_t digest = 0;
    for (const tl_job *job = batch->jobs.items; job < TL_END(batch->jobs); job++) {
        const char *title = tl_job_title(batch->arena, job);
        const tl_source *source = &job->settings.source;
        digest = tl_digest(digest, title, strlen(title));
        if (source->text)
            digest = tl_digest(digest, source->text, source->length);
    }
    return tl_ranks_check_same(batch->ranks, digest, "other benchmarks", diag);
}

static tl_status send_job(const tl_batch *batch, const tl_job *job, tl_diag *diag)
{
    char *text = job->result ? tl_result_to_text(job->result) : NULL;
    if (job->result && !text)
        return tl_fail_memory(diag);
    job_report report = {job->status, job->has_run, .result_bytes = text ? strlen(text) + 1 : 0};
    if (job->diag)
        report.diag = *job->diag;
    int own = tl_ranks_own(batch->ranks);
    tl_status status = tl_ranks_broadcast(batch->ranks, own, &report, sizeof report, diag);
    if (status == TL_OK)
        status = tl_ranks_broadcast(batch->ranks, own, text, report.result_bytes, diag);
    free(text);
    return status;
}

static tl_status receive_job(const tl_batch *batch, tl_job *job, tl_diag *diag)
{
    job_report report;
    int from = tl_job_rank(batch, job);
    TL_TRY(tl_ranks_broadcast(batch->ranks, from, &report, sizeof report, diag));
    tl_arena *scratch = tl_arena_scratch(batch->arena);
    char *text = TL_NEW(scratch, char, report.result_bytes);
    TL_TRY(tl_ranks_broadcast(batch->ranks, from, text, report.result_bytes, diag));
    if (report.status != TL_OK) {
        tl_ranks_name(batch->ranks, from, &report.diag);
        job->diag = tl_arena_copy(batch->arena, &report.diag, 1, sizeof report.diag);
    }
    job->status = report.status;
    job->has_run = report.has_run;
    job->result = NULL;
    tl_arena_release(&job->arena);
    if (report.result_bytes > 0)
        TL_TRY(tl_result_from_text(&job->arena, text, &job->result, diag));
    if (job->result)
        job->result->original = NULL; /* so that the history can stamp it as it does its own */
    tl_arena_release(scratch);
    return TL_OK;
}

tl_status tl_batch_exchange(tl_batch *batch, tl_diag *diag)
{
    for (tl_job *job = batch->jobs.items; job < TL_END(batch->jobs); job++)
        TL_TRY(tl_job_rank(batch, job) == tl_ranks_own(batch->ranks)
                   ? send_job(batch, job, diag)
                   : receive_job(batch, job, diag));
    return TL_OK;
}
