#include "backends/cpu/tune.h"

#include <math.h>

#include "backends/cpu/program.h"
#include "ir/cost.h"
#include "support/clock.h"

#define SHORTEST_PROGRAM 50e-6
#define LONGEST_PROGRAM 1.0
#define MAX_BYTES 0x1p30
#define TRIAL_SECONDS 0.05
#define CLEAR_GAIN 0.97 /* less could be noise */

enum { MIN_ROUNDS = 3 };

typedef struct {
    tl_context *context;
    const tl_graph *graph;
    tl_cpu_compile_fn *compile;
    tl_arena arena;
    tl_tensors inputs, outputs;
    tl_exec *candidates[TL_METHOD_COUNT]; /* each with one method for all steps */
    tl_exec *tuned;
} trials;

static tl_status prepare_candidates(trials *t, int steps, tl_diag *diag)
{
    TL_TRY(tl_tensors_alloc(&t->inputs, &t->graph->inputs, diag));
    TL_TRY(tl_tensors_alloc(&t->outputs, &t->graph->outputs, diag));
    /* A product would skip zeros, and a convolution would keep whole numbers exact. */
    for (int i = 0; i < t->inputs.count; i++)
        tl_tensor_set_all(&t->inputs.items[i], t->inputs.items[i].type == TL_I64 ? 0 : 0.75);
    int *methods = TL_NEW(&t->arena, int, steps);
    for (int method = 0; method < TL_METHOD_COUNT; method++) {
        for (int step = 0; step < steps; step++)
            methods[step] = method;
        if (method > 0)
            TL_TRY(t->compile(t->context, t->graph, methods, &t->candidates[method], diag));
        TL_TRY(t->context->backend->bind(t->candidates[method], &t->inputs, &t->outputs, diag));
    }
    return TL_OK;
}

/* The candidates take turns, and each step of each keeps its best time. */
static tl_status time_candidates(trials *t, int steps, double *best, tl_diag *diag)
{
    double *seconds = TL_NEW(&t->arena, double, steps), end = tl_now() + TRIAL_SECONDS;
    for (int round = 0; round < MIN_ROUNDS || tl_now() < end; round++)
        for (int method = 0; method < TL_METHOD_COUNT; method++) {
            TL_TRY(t->context->backend->profile(t->candidates[method], seconds, diag));
            for (int step = 0; step < steps; step++) {
                double *kept = &best[step * TL_METHOD_COUNT + method];
                *kept = round == 0 ? seconds[step] : fmin(*kept, seconds[step]);
            }
        }
    return TL_OK;
}

static tl_status tune(void *context, tl_diag *diag)
{
    trials *t = context;
    TL_TRY(t->compile(t->context, t->graph, NULL, &t->candidates[0], diag));
    int steps = t->candidates[0]->listing.count, *chosen = TL_NEW(&t->arena, int, steps);
    double *best = TL_NEW(&t->arena, double, steps *TL_METHOD_COUNT);
    TL_TRY(prepare_candidates(t, steps, diag));
    TL_TRY(time_candidates(t, steps, best, diag));
    for (int step = 0; step < steps; step++, best += TL_METHOD_COUNT)
        for (int method = 1; method < TL_METHOD_COUNT; method++)
            if (best[method] < CLEAR_GAIN * best[0] && best[method] < best[chosen[step]])
                chosen[step] = method;
    TL_TRY(t->compile(t->context, t->graph, chosen, &t->tuned, diag));
    t->tuned->timed_candidates = TL_METHOD_COUNT;
    return TL_OK;
}

tl_status tl_cpu_tune(tl_context *context, const tl_graph *graph, tl_cpu_compile_fn *compile,
                      tl_exec **exec, tl_diag *diag)
{
    tl_cost cost;
    *exec = NULL;
    TL_TRY(tl_graph_cost(graph, &cost, diag));
    if (cost.work.seconds < SHORTEST_PROGRAM || cost.work.seconds > LONGEST_PROGRAM ||
        cost.peak_bytes > MAX_BYTES)
        return compile(context, graph, NULL, exec, diag);
    trials t = {.context = context, .graph = graph, .compile = compile};
    tl_status status = tl_arena_guard(&t.arena, tune, &t, diag);
    for (int method = 0; method < TL_METHOD_COUNT; method++)
        context->backend->destroy(t.candidates[method]);
    tl_tensors_free(&t.inputs);
    tl_tensors_free(&t.outputs);
    tl_arena_release(&t.arena);
    *exec = t.tuned;
    return status;
}
