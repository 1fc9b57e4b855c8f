#include "bench/roofline.h"

#include "ir/stages.h"
#include <math.h>

#include "bench/peak_cache.h"

tl_workload tl_workload_of(const tl_optimized *optimized)
{
    const tl_node_list *outputs = &optimized->graph->outputs;
    if (optimized->cost.is_estimate)
        return (tl_workload){NAN, NAN, NAN, NAN, .dtype = optimized->graph->dtype};
    tl_workload work = {.flops = optimized->cost.work.flops,
                        .bytes = optimized->cost.work.bytes,
                        .working_bytes = optimized->cost.peak_bytes,
                        .dtype = optimized->graph->dtype,
                        .graph = optimized->graph};
    for (int i = 0; i < outputs->count; i++)
        work.elements += tl_node_cells(outputs->items[i]);
    return work;
}

static tl_roofline place(double peak_flops, double peak_bytes_per_second, const char *level,
                         const tl_workload *work, double seconds)
{
    if (!(peak_flops > 0 && peak_bytes_per_second > 0 && seconds > 0) ||
        work->flops + work->bytes == 0)
        return (tl_roofline){0};
    double computing = work->flops / peak_flops, moving = work->bytes / peak_bytes_per_second;
    return (tl_roofline){computing >= moving ? "compute" : level, peak_flops, peak_bytes_per_second,
                         fmax(computing, moving) / seconds};
}

tl_roofline tl_roofline_on_cpu(const tl_cpu_peaks *peaks, const tl_workload *work, double seconds)
{
    double flops = work->dtype == TL_F64 ? peaks->f64_flops : peaks->f32_flops;
    if (work->working_bytes <= peaks->cache_bytes)
        return place(flops, peaks->cache_bytes_per_second, "cache", work, seconds);
    if (work->working_bytes <= peaks->shared_bytes)
        return place(flops, peaks->shared_bytes_per_second, "shared cache", work, seconds);
    return place(flops, peaks->bytes_per_second, "memory", work, seconds);
}

tl_roofline tl_roofline_on_gpu(const tl_device_info *gpu, const tl_workload *work, double seconds)
{
    double flops = gpu->peak_flops[work->dtype];
    if (work->working_bytes <= gpu->cache_bytes)
        return place(flops, gpu->peak_cache_bytes_per_second, "cache", work, seconds);
    return place(flops, gpu->peak_bytes_per_second, "memory", work, seconds);
}

static tl_status place_on_cpu(const tl_context_group *group, const tl_workload *work,
                              double seconds, tl_roofline *roofline, tl_diag *diag)
{
    const tl_engine *engine = &group->engines[0];
    tl_context_options options = {.threads = tl_group_threads(group),
                                  .cpu_name = engine->options.cpu_name,
                                  .cancel = engine->options.cancel};
    /* A bf16 dot-product instruction does two multiply-adds where f32's does one. */
    bool is_doubled =
        work->dtype == TL_BF16 && engine->device.precisions[TL_BF16] == TL_PRECISION_NATIVE;
    tl_peak_cache cache;
    tl_peak_cache_load(&cache, engine->device.name, &options);
    for (bool is_fresh = false;; is_fresh = true) {
        tl_cpu_peaks peaks = cache.peaks;
        peaks.f32_flops *= is_doubled ? 2 : 1;
        *roofline = tl_roofline_on_cpu(&peaks, work, seconds);
        bool is_doubtful = roofline->fraction > 1 && tl_peak_cache_may_measure_again(&cache);
        if (is_fresh || (cache.measurements > 0 && !is_doubtful))
            return TL_OK;
        /* Without room to measure the peaks, the result stands without them. */
        tl_status status = tl_peak_cache_measure(&cache, &options, diag);
        if (status != TL_OK)
            return status == TL_INTERRUPTED ? status : TL_OK;
    }
}

/* The bound is on the work that is sure to be done. */
static tl_status drop_masked_work(const tl_engine *engine, tl_workload *work, tl_diag *diag)
{
    bool may_be_masked = false; /* as a region or a symmetric result can be */
    for (int i = 0; i < work->graph->nodes.count; i++) {
        const tl_node *node = work->graph->nodes.items[i];
        may_be_masked |= node->region || (node->reducer && node->rank > 1);
    }
    if (!may_be_masked || !tl_graph_is_dense(work->graph))
        return TL_OK;
    tl_listing listing;
    TL_TRY(engine->target.backend->explain(&engine->options, work->graph, &listing, diag));
    double done = 0;
    for (int i = 0; i < listing.count; i++)
        if (!listing.steps[i].node->branch.is_fallback)
            done += tl_node_work(listing.graph, listing.steps[i].node).flops;
    work->flops = fmin(work->flops, done);
    tl_graph_destroy(listing.graph);
    return TL_OK;
}

tl_status tl_roofline_place(const tl_context_group *group, const tl_workload *work, double seconds,
                            tl_roofline *roofline, tl_diag *diag)
{
    const tl_engine *first = &group->engines[0];
    *roofline = (tl_roofline){0};
    for (int i = 0; i < group->count; i++)
        if (!tl_target_equal(&group->engines[i].target, &first->target))
            return TL_OK;
    tl_workload all = *work;
    const tl_backend *backend = first->target.backend;
    if (backend->traffic && work->graph)
        TL_TRY(backend->traffic(&first->options, work->graph, &all.bytes, NULL, diag));
    if (!tl_engine_is_gpu(first) && !tl_engine_is_reference(first) && work->graph)
        TL_TRY(drop_masked_work(first, &all, diag));
    all.flops *= group->count;
    all.bytes *= group->count;
    all.working_bytes *= group->count;
    if (tl_engine_is_gpu(first))
        *roofline = tl_roofline_on_gpu(&first->device, &all, seconds);
    else if (!tl_engine_is_reference(first))
        return place_on_cpu(group, &all, seconds, roofline, diag);
    return TL_OK;
}
