#include "verify/second_run.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ir/cost.h"
#include "ir/stages.h"
#include "support/host.h"

/* The passes that only save memory. */
#define PLAIN_PASSES "dce,fuse,block"

/* The program as written is affordable within these, or within so many times the optimized one. */
#define PLAIN_SECONDS 1.5 /* on one nominal core */
#define PLAIN_BYTES 0x1p29
#define PLAIN_MULTIPLE 6.0

#define MIN_ROUNDINGS 512.0 /* a tolerance is at least this many of the largest value */

static tl_status copy_in_f64(const tl_graph *graph, tl_graph **copy, tl_cost *cost,
                             const char *passes, const tl_optimizer_options *options, tl_diag *diag)
{
    tl_pipeline pipeline;
    TL_TRY(tl_pipeline_parse(passes, &pipeline, diag));
    TL_TRY(tl_graph_clone_as(graph, TL_F64, copy, diag));
    TL_TRY(tl_optimize(*copy, &pipeline, options, NULL, NULL, diag));
    return tl_graph_cost(*copy, cost, diag);
}

typedef struct {
    tl_graph *plain, *optimized;
    tl_tensors widened;
    tl_engine engine;
} resources;

static tl_status choose_graph(resources *r, const tl_graph *unoptimized,
                              const tl_finished_run *first, const tl_graph **graph, tl_diag *diag)
{
    tl_cost plain, optimized;
    tl_optimizer_options options = *first->optimizer;
    options.machine = tl_engine_machine(&r->engine);
    TL_TRY(copy_in_f64(unoptimized, &r->plain, &plain, PLAIN_PASSES, &options, diag));
    TL_TRY(copy_in_f64(first->graph, &r->optimized, &optimized, "none", &options, diag));
    tl_host host;
    tl_host_describe(&host);
    double memory = host.memory_bytes / 2;
    if (first->optimizer->memory_limit > 0)
        memory = fmin(memory, fmax(PLAIN_BYTES, first->optimizer->memory_limit));
    bool is_affordable =
        plain.work.seconds <= fmax(PLAIN_SECONDS, PLAIN_MULTIPLE * optimized.work.seconds) &&
        plain.peak_bytes <= fmin(memory, fmax(PLAIN_BYTES, PLAIN_MULTIPLE * optimized.peak_bytes));
    *graph = is_affordable ? r->plain : r->optimized;
    if (is_affordable || optimized.peak_bytes > memory)
        return is_affordable ? TL_OK : tl_fail_memory(diag);
    for (int i = 0; i < r->optimized->inputs.count; i++)
        r->optimized->inputs.items[i]->is_sparse = false;
    return tl_graph_is_dense(r->optimized) ? TL_OK : tl_fail_memory(diag);
}

static tl_status widen(tl_tensor *wide, const tl_tensor *given, const tl_node *node, tl_diag *diag)
{
    if (!given->is_sparse)
        TL_TRY(tl_tensor_alloc(wide, node, diag));
    else
        TL_TRY(tl_tensor_reserve(wide, node, given->cells, given->data != NULL, diag));
    if (given->is_sparse && given->cells > 0)
        memcpy(wide->positions, given->positions,
               (size_t)(given->cells * given->rank) * sizeof *given->positions);
    for (int64_t cell = 0; given->data && cell < given->cells; cell++)
        tl_tensor_set(wide, cell, tl_tensor_get(given, cell));
    return TL_OK;
}

static tl_status compute(resources *r, const tl_graph *graph, const tl_tensors *inputs,
                         const tl_finished_run *first, tl_tensors *outputs, tl_diag *diag)
{
    if (first->graph->dtype != TL_F64) {
        r->widened.items = calloc((size_t)inputs->count + 1, sizeof(tl_tensor));
        if (!r->widened.items)
            return tl_fail_memory(diag);
        r->widened.count = inputs->count;
        for (int i = 0; i < inputs->count; i++)
            TL_TRY(widen(&r->widened.items[i], &inputs->items[i], graph->inputs.items[i], diag));
        inputs = &r->widened;
    }
    const tl_context_options *like = &first->executable->engine->options;
    r->engine.options = (tl_context_options){.threads = like->threads,
                                             .cpus = like->cpus,
                                             .cancel = like->cancel,
                                             .memory_limit = like->memory_limit};
    return tl_engine_compute(&r->engine, graph, inputs, outputs, diag);
}

static tl_status release(resources *r, tl_status status)
{
    tl_engine_close(&r->engine);
    tl_tensors_free(&r->widened);
    tl_graph_destroy(r->plain);
    tl_graph_destroy(r->optimized);
    return status;
}

tl_status tl_second_run_compute(const tl_graph *unoptimized, const tl_tensors *inputs,
                                const tl_finished_run *first, tl_tensors *outputs, tl_diag *diag)
{
    resources r = {.engine.target.backend = &tl_backend_cpu};
    const tl_graph *graph;
    tl_status status = choose_graph(&r, unoptimized, first, &graph, diag);
    return release(&r, status == TL_OK ? compute(&r, graph, inputs, first, outputs, diag) : status);
}

tl_status tl_second_run_of_plan(const tl_tensors *inputs, const tl_finished_run *first,
                                tl_tensors *outputs, tl_diag *diag)
{
    resources r = {.engine.target.backend = &tl_backend_cpu};
    tl_status status = tl_graph_clone_as(first->graph, TL_F64, &r.optimized, diag);
    return release(&r, status == TL_OK ? compute(&r, r.optimized, inputs, first, outputs, diag)
                                       : status);
}

tl_difference tl_second_run_compare(const tl_tensor *result, const tl_tensor *second,
                                    tl_dtype dtype, double share)
{
    const double *expected = second->data;
    double largest = tl_largest_finite(second);
    share = fmax(2 * share, MIN_ROUNDINGS * tl_unit_roundoff(dtype));
    double tolerance = fmax(fmin(share * largest, tl_useful_tolerance(dtype, largest)),
                            tl_useful_tolerance(dtype, 0));
    tl_difference difference = {.worst.tolerance = tolerance};
    for (int64_t cell = 0; cell < second->cells; cell++) {
        double got = tl_tensor_get(result, cell), error = fabs(got - expected[cell]);
        bool agrees = tl_value_agrees(got, expected[cell], tolerance);
        if (!isfinite(error))
            error = agrees ? 0 : DBL_MAX;
        difference.suspects += !agrees;
        if (error > difference.worst.error)
            difference.worst = (tl_tally){.cell = cell,
                                          .got = got,
                                          .expected = expected[cell],
                                          .error = error,
                                          .tolerance = tolerance};
    }
    return difference;
}
