#include "bench/refusal.h"

#include <math.h>
#include <string.h>

#include "support/units.h"

#define LONGEST_SECONDS 600.0
#define LONGEST_UNASKED_REFERENCE_SECONDS 1.0
#define GPU_IN_CORES 100.0    /* a GPU is worth about this many nominal cores */
#define REFERENCE_FLOPS 0.5e9 /* the evaluator's rate, on its one thread */

static bool is_reference(const tl_member *member)
{
    return member->target.backend == &tl_backend_reference;
}

double tl_estimate_seconds(const tl_cost *cost, const tl_crew *crew)
{
    double seconds = 0;
    for (const tl_member *member = crew->members; member < crew->members + crew->count; member++) {
        double cores = member->target.backend->is_gpu ? GPU_IN_CORES : member->options.threads;
        seconds = fmax(seconds, is_reference(member)
                                    ? cost->work.seconds + cost->work.flops / REFERENCE_FLOPS
                                    : cost->work.seconds / cores);
    }
    return seconds;
}

tl_status tl_check_precision(tl_dtype dtype, const tl_crew *crew, tl_diag *diag)
{
    for (const tl_member *member = crew->members; member < crew->members + crew->count; member++)
        if (member->device.precisions[dtype] == TL_PRECISION_MISSING) {
            tl_diag_set(diag, (tl_span){0}, "%s cannot run %s",
                        tl_target_show(&member->target).text, tl_dtype_describe(dtype)->name);
            tl_advise(diag, "tf32 and fp8 need a GPU; `tlbench devices` lists each device's types");
            return TL_ERR_INPUT;
        }
    return TL_OK;
}

static const char *level_advice(const tl_optimized *optimized)
{
    const char *level = optimized->pipeline.level;
    bool is_full = level && (optimized->pipeline.aggressive || strcmp(level, "standard") == 0);
    return is_full ? "" : "try -O standard, ";
}

static tl_status refuse_memory(const tl_optimized *optimized, double needed, double limit,
                               const char *whose, tl_diag *diag)
{
    const tl_cost *cost = &optimized->cost;
    tl_diag_set(diag, cost->largest_span,
                "the program needs %s of memory and %s is %s; its largest tensor, %s, takes %s",
                tl_show_bytes(needed).text, whose, tl_show_bytes(limit).text, cost->largest_name,
                tl_show_bytes(cost->largest_bytes).text);
    tl_advise(diag, "%sgive smaller sizes with --domains NAME:SIZE, or raise --memory-limit",
              level_advice(optimized));
    return TL_ERR_INPUT;
}

tl_status tl_check_memory(const tl_optimized *optimized, const tl_crew *crew, tl_diag *diag)
{
    double each = optimized->cost.peak_bytes, limit = optimized->program->settings.memory_limit;
    if (each * crew->count > limit)
        return refuse_memory(optimized, each * crew->count, limit, "the limit", diag);
    for (const tl_member *member = crew->members; member < crew->members + crew->count; member++)
        if (member->target.backend->is_gpu && each > member->device.memory_bytes)
            return refuse_memory(optimized, each, member->device.memory_bytes, "the GPU's", diag);
    return TL_OK;
}

tl_status tl_check_time(const tl_optimized *optimized, const tl_crew *crew, tl_diag *diag)
{
    const tl_member *first = &crew->members[0];
    double seconds = tl_estimate_seconds(&optimized->cost, crew);
    double limit = is_reference(first) && first->target.optional
                       ? LONGEST_UNASKED_REFERENCE_SECONDS
                       : fmax(LONGEST_SECONDS, optimized->program->settings.timing.max_seconds);
    if (seconds <= limit)
        return TL_OK;
    tl_diag_set(diag, (tl_span){0},
                "one execution on %s would take about %s (%.3g operations); the limit is %s",
                crew->name, tl_show_seconds(seconds).text, optimized->cost.work.flops,
                tl_show_seconds(limit).text);
    tl_advise(diag, "%sgive smaller sizes with --domains NAME:SIZE, or allow it with --max-time",
              level_advice(optimized));
    return TL_ERR_INPUT;
}

tl_status tl_check_limits(const tl_optimized *optimized, const tl_crew *crew, tl_diag *diag)
{
    if (optimized->program->settings.timing.cold && is_reference(&crew->members[0]))
        return tl_fail(diag, TL_ERR_INPUT, "the reference back end cannot run with --cold");
    TL_TRY(tl_check_precision(optimized->graph->dtype, crew, diag));
    TL_TRY(tl_check_memory(optimized, crew, diag));
    return tl_check_time(optimized, crew, diag);
}
