#include "bench/describe.h"

tl_execution *tl_describe_execution(tl_arena *arena, const tl_samples *samples, int batch,
                                    const tl_workload *work, int contexts)
{
    const tl_summary *times = tl_describe_samples(arena, samples);
    if (!times)
        return NULL;
    double rate = 1e3 * contexts / times->median_ms;
    tl_execution execution = {.times = *times,
                              .batch = batch,
                              .setups = TL_UNKNOWN,
                              .gflops = 1e-9 * rate * work->flops,
                              .gbytes_per_s = 1e-9 * rate * work->bytes,
                              .elements_per_s = rate * work->elements,
                              .roofline_fraction = NAN};
    return tl_arena_copy(arena, &execution, 1, sizeof execution);
}

static tl_context_times context_of(tl_arena *arena, const tl_backend_run *run, int number,
                                   const tl_summary *times)
{
    if (!run->devices) {
        tl_target_name name = tl_target_show(&run->group.engines[number].target);
        return (tl_context_times){*times, tl_text_copy(arena, name.text), "", "", TL_UNKNOWN};
    }
    const tl_rank_device *device = &run->devices[number];
    return (tl_context_times){*times, tl_text_copy(arena, device->target.text),
                              tl_text_copy(arena, tl_ranks_host(run->ranks, number)),
                              tl_text_copy(arena, device->name),
                              device->threads > 0 ? device->threads : TL_UNKNOWN};
}

static const tl_execution *execution_of(tl_arena *arena, const tl_backend_run *run)
{
    const tl_series *series = &run->execution;
    if (series->whole.count == 0 || run->verification.verdict == TL_VERDICT_WRONG)
        return NULL;
    tl_execution *execution = tl_describe_execution(arena, &series->whole, series->batch,
                                                    &run->work, tl_backend_run_contexts(run));
    execution->setups = series->setups;
    execution->load = tl_describe_load(arena, &series->load);
    if (run->counters.cycles > 0 || run->counters.instructions > 0)
        execution->counters = tl_arena_copy(arena, &run->counters, 1, sizeof run->counters);
    if (run->roofline.bound)
        execution->roofline_fraction = run->roofline.fraction;
    for (int i = 0; i < series->part_count && (run->group.has_threads || run->ranks); i++) {
        const tl_summary *times = tl_describe_samples(arena, &series->parts[i]);
        if (times)
            TL_PUSH(arena, execution->contexts, context_of(arena, run, i, times));
    }
    return execution;
}

static const tl_roof *roof_of(tl_arena *arena, const tl_backend_run *run)
{
    const tl_roofline *roofline = &run->roofline;
    tl_roof roof = {roofline->bound, 1e-9 * roofline->peak_flops,
                    1e-9 * roofline->peak_bytes_per_second, run->work.flops / run->work.bytes};
    return roofline->bound ? tl_arena_copy(arena, &roof, 1, sizeof roof) : NULL;
}

static const tl_transfers *transfers_of(tl_arena *arena, const tl_backend_run *run)
{
    if (run->upload_seconds + run->download_seconds == 0)
        return NULL;
    tl_transfers transfers = {1e3 * run->upload_seconds, 1e3 * run->download_seconds};
    return tl_arena_copy(arena, &transfers, 1, sizeof transfers);
}

static tl_profile copy_profile(tl_arena *arena, tl_profile profile)
{
    tl_profile copy = {0};
    for (int i = 0; i < profile.count; i++) {
        tl_profile_step step = profile.items[i];
        step.name = tl_text_copy(arena, step.name);
        step.equation = tl_text_copy(arena, step.equation);
        step.kernel = tl_text_copy(arena, step.kernel);
        step.detail = tl_text_copy(arena, step.detail);
        TL_PUSH(arena, copy, step);
    }
    return copy;
}

static tl_backend_result backend_of(tl_arena *arena, const tl_backend_run *run)
{
    int threads = tl_group_threads(&run->group);
    for (int rank = 1; run->devices && rank < tl_ranks_count(run->ranks); rank++)
        threads += run->devices[rank].threads;
    return (tl_backend_result){.name = tl_text_copy(arena, run->group.name),
                               .device = tl_text_copy(arena, run->group.engines[0].device.name),
                               .threads = threads > 0 ? threads : TL_UNKNOWN,
                               .codegen = tl_describe_samples(arena, &run->codegen.whole),
                               .execution = execution_of(arena, run),
                               .fixpoints = tl_describe_rounds(arena, &run->rounds),
                               .verification = tl_describe_verification(arena, &run->verification),
                               .transfers = transfers_of(arena, run),
                               .roofline = roof_of(arena, run),
                               .profile = copy_profile(arena, run->profile)};
}

tl_skips tl_describe_skipped(tl_arena *arena, const tl_backend_runs *runs)
{
    tl_skips skipped = {0};
    for (const tl_backend_run *run = runs->items; run < TL_END(*runs); run++)
        if (run->status != TL_OK)
            TL_PUSH(arena, skipped,
                    (tl_skip){tl_text_copy(arena, run->group.name),
                              tl_text_copy(arena, run->reason.text)});
    return skipped;
}

tl_result *tl_describe_backend_runs(tl_arena *arena, const tl_backend_runs *runs,
                                    const tl_settings *settings)
{
    tl_result *result = TL_NEW(arena, tl_result, 1);
    *result = (tl_result){.plan.level = "",
                          .program = "",
                          .timing = {settings->timing.cold, tl_backend_run_contexts(runs->items)},
                          .skipped = tl_describe_skipped(arena, runs),
                          .saved = TL_NOT_SAVED};
    for (const tl_backend_run *run = runs->items; run < TL_END(*runs); run++)
        if (run->status == TL_OK)
            TL_PUSH(arena, result->backends, backend_of(arena, run));
    if (result->backends.count > 0)
        result->execution = result->backends.items[0].execution;
    return result;
}
