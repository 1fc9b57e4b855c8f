#include "bench/backend_run.h"

#include <stdlib.h>
#include <string.h>

#include "bench/counters.h"
#include "support/integer.h"

static tl_status gather_devices(tl_backend_run *run, tl_diag *diag)
{
    const tl_engine *engine = run->group.engines;
    tl_target used = {engine->target.backend, engine->options.device, false};
    tl_rank_device mine = {.target = tl_target_show(&used), .threads = tl_engine_threads(engine)};
    memcpy(mine.name, engine->device.name, sizeof mine.name);
    run->devices = calloc((size_t)tl_ranks_count(run->ranks), sizeof mine);
    if (!run->devices)
        return tl_fail_memory(diag);
    return tl_ranks_gather(run->ranks, &mine, sizeof mine, run->devices, diag);
}

/* A back end is used on every rank or on none. */
static tl_status add_run(tl_backend_runs *runs, const tl_target *targets, int count,
                         bool has_threads, const tl_settings *settings, const tl_host *host,
                         tl_diag *diag)
{
    tl_backend_run run = {.instances = calloc((size_t)count, sizeof(tl_instance)),
                          .ranks = settings->ranks};
    if (!run.instances)
        return tl_fail_memory(diag);
    run.status =
        tl_group_plan(&run.group, targets, count, has_threads, settings, host, &run.reason);
    run.status = tl_ranks_first_failure(run.ranks, run.status, &run.reason);
    int place = run.status == TL_OK ? runs->usable++ : runs->count;
    for (int i = runs->count++; i > place; i--)
        runs->items[i] = runs->items[i - 1];
    runs->items[place] = run;
    return run.ranks && run.status == TL_OK ? gather_devices(&runs->items[place], diag) : TL_OK;
}

static bool is_repeat(const tl_targets *targets, int number)
{
    const tl_target *target = &targets->items[number];
    for (const tl_target *other = targets->items; other < target; other++)
        if (tl_target_equal(other, target))
            return true;
    return false;
}

tl_status tl_backend_runs_plan(tl_backend_runs *runs, const tl_settings *settings,
                               const tl_host *host, tl_diag *diag)
{
    const tl_targets *backends = &settings->backends, *contexts = &settings->contexts;
    *runs = (tl_backend_runs){.items = calloc((size_t)backends->count, sizeof(tl_backend_run))};
    if (!runs->items)
        return tl_fail_memory(diag);
    if (contexts->count > 0)
        TL_TRY(add_run(runs, contexts->items, contexts->count, true, settings, host, diag));
    for (int i = 0; i < backends->count && contexts->count == 0; i++) {
        tl_target copies[TL_MAX_TARGETS];
        int count = (int)tl_max(1, settings->context_count);
        for (int j = 0; j < count; j++)
            copies[j] = backends->items[i];
        if (!is_repeat(backends, i))
            TL_TRY(add_run(runs, copies, count, settings->context_count > 0, settings, host, diag));
    }
    return tl_backend_runs_check(runs, diag);
}

static tl_status fail_unusable(const tl_backend_run *run, tl_diag *diag)
{
    *diag = run->reason;
    return tl_fail_unavailable(diag, run->status, run->group.name);
}

tl_status tl_backend_runs_check(const tl_backend_runs *runs, tl_diag *diag)
{
    bool any_left = false;
    for (const tl_backend_run *run = runs->items; run < TL_END(*runs); run++) {
        bool is_optional = run->group.count > 0 && run->group.engines[0].target.optional;
        if (run->status != TL_OK && !is_optional)
            return fail_unusable(run, diag);
        any_left |= run->status == TL_OK;
    }
    return any_left ? TL_OK : fail_unusable(&runs->items[0], diag);
}

void tl_instance_free(tl_instance *instance)
{
    tl_executable_destroy(&instance->executable);
    tl_tensors_free(&instance->inputs);
    tl_tensors_free(&instance->outputs);
}

void tl_backend_run_release(tl_backend_run *run)
{
    for (int i = 0; i < run->group.count; i++)
        tl_instance_free(&run->instances[i]);
    tl_executable_destroy(&run->spare);
    tl_group_close(&run->group);
}

void tl_backend_runs_free(tl_backend_runs *runs)
{
    for (tl_backend_run *run = runs->items; run < TL_END(*runs); run++) {
        tl_backend_run_release(run);
        tl_group_free(&run->group);
        tl_optimized_free(&run->own);
        tl_series_free(&run->codegen);
        tl_series_free(&run->execution);
        tl_rounds_free(&run->rounds);
        tl_arena_release(&run->profile_arena);
        free(run->instances);
        free(run->devices);
    }
    free(runs->items);
    *runs = (tl_backend_runs){0};
}

/* One sample, taken on all engines at once. */
typedef struct {
    tl_context_group *group;
    bool cold;
    tl_batch_fn *run_batch;
    void *argument;
    int batch;
    double *engine_seconds;
    tl_ranks *ranks;
} group_trial;

static tl_status flush_engine(tl_engine *engine, int number, void *unused, tl_diag *diag)
{
    (void)number, (void)unused;
    return tl_engine_flush(engine, diag);
}

static tl_status run_on_engine(tl_engine *engine, int number, void *argument, tl_diag *diag)
{
    const group_trial *trial = argument;
    return trial->run_batch(engine, number, trial->batch, trial->argument,
                            &trial->engine_seconds[number], diag);
}

static tl_status run_on_group(void *subject, int batch, double *seconds, tl_diag *diag)
{
    group_trial *trial = subject;
    trial->batch = batch;
    trial->engine_seconds = seconds + 1;
    if (trial->cold)
        TL_TRY(tl_group_run(trial->group, flush_engine, NULL, diag));
    TL_TRY(tl_ranks_start_together(trial->ranks, diag));
    TL_TRY(tl_group_run(trial->group, run_on_engine, trial, diag));
    double own = trial->engine_seconds[0];
    TL_TRY(tl_ranks_gather(trial->ranks, &own, sizeof own, trial->engine_seconds, diag));
    seconds[0] = 0;
    for (int i = 0; i < trial->group->count * tl_ranks_count(trial->ranks); i++)
        seconds[0] = fmax(seconds[0], trial->engine_seconds[i]);
    return TL_OK;
}

tl_status tl_backend_run_sample(tl_backend_run *run, const tl_timing *timing, tl_monitor *monitor,
                                tl_batch_fn *run_batch, void *argument, tl_renewal renewal,
                                tl_diag *diag)
{
    group_trial trial = {&run->group, timing->cold, run_batch, .argument = argument,
                         .ranks = run->ranks};
    tl_sampler sampler = {.run = run_on_group,
                          .subject = &trial,
                          .renewal = renewal,
                          .part_count = tl_backend_run_contexts(run),
                          .is_execution = true,
                          .activity = "execution",
                          .name = run->group.name,
                          .timing = *timing,
                          .monitor = monitor,
                          .ranks = run->ranks};
    return tl_sampler_run(&sampler, &run->execution, diag);
}

static tl_status run_counted(void *argument, tl_diag *diag)
{
    group_trial *trial = argument;
    return tl_group_run(trial->group, run_on_engine, trial, diag);
}

tl_status tl_backend_run_count(tl_backend_run *run, const tl_settings *settings,
                               tl_batch_fn *run_batch, void *argument, tl_diag *diag)
{
    static const tl_event events[] = {{PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
                                      {PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
                                      {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES}};
    double counts[TL_COUNT(events)], seconds[TL_MAX_TARGETS];
    int batch = run->execution.batch;
    group_trial trial = {&run->group, false, run_batch, argument, batch, seconds, NULL};
    if (tl_group_threads(&run->group) == 0 || run->ranks)
        return TL_OK;
    if (settings->timing.cold)
        TL_TRY(tl_group_run(&run->group, flush_engine, NULL, diag));
    TL_TRY(tl_count_events(events, TL_COUNT(events), run_counted, &trial, counts, diag));
    tl_monitor_lock(settings->monitor);
    run->counters = (tl_counters){counts[0] / batch, counts[1] / batch, counts[2] / batch};
    tl_monitor_unlock(settings->monitor);
    return TL_OK;
}

tl_status tl_backend_run_place(tl_backend_run *run, const tl_settings *settings, tl_diag *diag)
{
    tl_roofline roofline;
    tl_workload work = run->work;
    bool has_neighbours = settings->placement.count > 1; /* who would lower the measured peaks */
    if (settings->no_roofline || run->ranks || has_neighbours || !(work.flops + work.bytes > 0))
        return TL_OK;
    if (settings->timing.cold)
        work.working_bytes = INFINITY;
    tl_monitor_activity(settings->monitor, "roofline", run->group.name);
    TL_TRY(tl_roofline_place(&run->group, &work, tl_samples_median(&run->execution.whole),
                             &roofline, diag));
    tl_monitor_lock(settings->monitor);
    run->roofline = roofline;
    tl_monitor_unlock(settings->monitor);
    return TL_OK;
}
