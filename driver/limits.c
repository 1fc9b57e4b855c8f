#include "driver/limits.h"

#include <math.h>
#include <string.h>

#include "driver/tensors.h"
#include "support/units.h"

#define MOST_SMALL_CELLS 0x1p24
#define MAX_SECONDS 600.0
#define MAX_UNASKED_REFERENCE_SECONDS 1.0
#define GPU_IN_CORES 100.0    /* a GPU is worth about this many nominal cores */
#define REFERENCE_FLOPS 0.5e9 /* the evaluator's rate, on its one thread */

double tl_estimate_seconds(const tl_work *work, const tl_engine *engine)
{
    if (tl_engine_is_reference(engine))
        return work->seconds + work->flops / REFERENCE_FLOPS;
    return work->seconds / (tl_engine_is_gpu(engine) ? GPU_IN_CORES : engine->options.threads);
}

/* A program that can run on arrays alone gets arrays, since its callers may count on them. */
tl_result_size tl_size_of_result(const tl_program *program, const tl_node *output)
{
    const tl_graph *graph = program->module->graph;
    double cells = tl_node_cells(output), limit = program->settings.memory_limit;
    limit = isinf(limit) ? program->host.memory_bytes : limit;
    if (output->rank > 0 && cells * tl_type_size(output->type) > limit)
        return TL_HUGE_RESULT;
    bool needs_lists = program->module->is_relational ||
                       tl_dense_bytes(&graph->inputs) + tl_dense_bytes(&graph->outputs) > limit;
    return needs_lists && cells > MOST_SMALL_CELLS ? TL_LARGE_RESULT : TL_SMALL_RESULT;
}

tl_status tl_check_precision(tl_dtype dtype, const tl_engine *engine, tl_diag *diag)
{
    if (engine->device.precisions[dtype] != TL_PRECISION_MISSING)
        return TL_OK;
    tl_diag_set(diag, (tl_span){0}, "%s cannot run %s", tl_target_show(&engine->target).text,
                tl_dtype_describe(dtype)->name);
    tl_advise(diag, "tf32 and fp8 need a GPU; `tlbench devices` lists each device's types");
    return TL_ERR_INPUT;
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

tl_status tl_check_memory(const tl_optimized *optimized, const tl_engine *engine, int contexts,
                          tl_diag *diag)
{
    double each = optimized->cost.peak_bytes, limit = optimized->program->settings.memory_limit;
    if (each * contexts > limit)
        return refuse_memory(optimized, each * contexts, limit, "the limit", diag);
    if (tl_engine_is_gpu(engine) && each > engine->device.memory_bytes)
        return refuse_memory(optimized, each, engine->device.memory_bytes, "the GPU's", diag);
    return TL_OK;
}

tl_status tl_check_time(const tl_optimized *optimized, const tl_engine *engine, tl_diag *diag)
{
    bool is_unasked = tl_engine_is_reference(engine) && engine->target.optional;
    const tl_work *work = is_unasked ? &optimized->cost.work : &optimized->cost.least_work;
    double seconds = tl_estimate_seconds(work, engine);
    double limit = is_unasked ? MAX_UNASKED_REFERENCE_SECONDS
                              : fmax(MAX_SECONDS, optimized->program->settings.timing.max_seconds);
    if (seconds <= limit)
        return TL_OK;
    tl_diag_set(diag, (tl_span){0},
                "one execution on %s would take about %s (%.3g operations); the limit is %s",
                tl_target_show(&engine->target).text, tl_show_seconds(seconds).text, work->flops,
                tl_show_seconds(limit).text);
    tl_advise(diag, "%sgive smaller sizes with --domains NAME:SIZE, or allow it with --max-time",
              level_advice(optimized));
    return TL_ERR_INPUT;
}
