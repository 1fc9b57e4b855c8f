#include "bench/batch.h"

#include <inttypes.h>

#include "bench/benchmarker.h"

void tl_batch_release(tl_batch *batch)
{
    for (int i = 0; i < batch->jobs.count; i++)
        json_decref(batch->jobs.items[i].result);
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
static tl_status benchmark(const tl_settings *settings, bool seen, json_t **result, tl_diag *diag)
{
    tl_monitor *monitor = settings->monitor;
    if (!seen || !monitor)
        return tl_benchmark(settings, result, diag);
    __typeof__(monitor->on_note) on_note = monitor->on_note;
    monitor->on_note = NULL;
    tl_status status = tl_benchmark(settings, result, diag);
    monitor->on_note = on_note;
    return status;
}

static bool mark_point(const tl_job *job)
{
    json_t *axes = json_object();
    for (int i = 0; i < job->axis_count; i++)
        axes = tl_json_merge(
            axes, json_pack("{so}", job->point[i].name, json_integer(job->point[i].size)));
    return json_object_set_new(
               job->result, "swept",
               json_pack("{so so}", "axes", axes, "fixed", tl_json_text(job->fixed))) == 0;
}

static void run_job(tl_batch *batch, tl_job *job)
{
    if (batch->on_start)
        batch->on_start(batch, job);
    bool seen = job->has_run || (job != batch->jobs.items && job[-1].status == TL_OK &&
                                 job[-1].settings.source.text == job->settings.source.text);
    json_t *result = NULL;
    tl_diag diag = {0};
    job->status = tl_status_public(benchmark(&job->settings, seen, &result, &diag));
    job->has_run = true;
    if (job->status == TL_INTERRUPTED && job->result) {
        json_decref(result); /* an earlier whole result is worth more than a partial one */
    } else {
        json_decref(job->result);
        job->result = result;
    }
    if (job->result && job->axis_count > 0 && !mark_point(job))
        job->status = tl_status_public(tl_fail_memory(&diag));
    if (job->status == TL_OK)
        return;
    job->diag = tl_arena_copy(batch->arena, &diag, 1, sizeof diag);
    if (batch->on_failure && job->status != TL_INTERRUPTED)
        batch->on_failure(batch, job);
}

/* Lets the monitor give the results so far, should the work be cut short in a long step. */
static void publish(tl_monitor *monitor, json_t *finished, json_t *result)
{
    tl_monitor_lock(monitor);
    json_array_append(finished, result);
    if (monitor)
        monitor->finished = finished;
    tl_monitor_unlock(monitor);
}

void tl_batch_run(tl_batch *batch)
{
    tl_monitor *monitor = batch->jobs.count > 1 ? batch->jobs.items->settings.monitor : NULL;
    json_t *finished = json_array();
    publish(monitor, finished, NULL);
    for (int i = 0; i < batch->jobs.count; i++) {
        tl_job *job = &batch->jobs.items[i];
        if (job->status == TL_OK)
            run_job(batch, job);
        if (job->status == TL_INTERRUPTED)
            break;
        publish(monitor, finished, job->result);
    }
    publish(monitor, NULL, NULL);
    json_decref(finished);
}

const tl_job *tl_batch_worst(const tl_batch *batch)
{
    const tl_job *worst = NULL;
    for (int i = 0; i < batch->jobs.count; i++)
        if (batch->jobs.items[i].status > (worst ? worst->status : TL_OK))
            worst = &batch->jobs.items[i];
    return worst;
}

json_t *tl_batch_json(const tl_batch *batch)
{
    json_t *results = json_array(), *failures = json_array();
    for (int i = 0; i < batch->jobs.count; i++) {
        const tl_job *job = &batch->jobs.items[i];
        if (job->result)
            results = tl_json_append(results, json_incref(job->result));
        if (job->status != TL_OK && job->status != TL_INTERRUPTED)
            failures = tl_json_append(
                failures,
                json_pack("{so si so}", "name", tl_json_text(tl_job_title(batch->arena, job)),
                          "status", (int)job->status, "message", tl_json_text(job->diag->text)));
    }
    const tl_job *worst = tl_batch_worst(batch);
    return json_pack("{si so so so*}", "schema", 1, "results", results, "failed", failures,
                     "partial", worst && worst->status == TL_INTERRUPTED ? json_true() : NULL);
}

tl_status tl_batch_remeasure(const json_t *result, void *context, json_t **again, tl_diag *diag)
{
    const tl_batch *batch = context;
    const tl_job *job = batch->jobs.items;
    while (job->result != result)
        job++;
    tl_settings settings = job->settings;
    settings.timing.phases = 1U << TL_PHASE_EXECUTION;
    settings.profile = false;
    settings.no_roofline = true;
    tl_status status = benchmark(&settings, true, again, diag);
    if (status != TL_OK && status != TL_INTERRUPTED)
        return tl_fail(diag, status, "measuring '%s' again: %s", tl_json_get_text(result, "id"),
                       diag->text);
    return status;
}
