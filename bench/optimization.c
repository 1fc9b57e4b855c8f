#include "bench/optimization.h"

#include "support/clock.h"

typedef struct {
    tl_timed_pipeline *timed;
    double *pass_seconds;
    double own_seconds; /* spent observing, which is no part of optimization */
    int passes_done;
} observation;

void tl_timed_pipeline_free(tl_timed_pipeline *timed)
{
    tl_optimized_free(&timed->optimized);
    tl_series_free(&timed->series);
}

static tl_status note_state(tl_graph_state *state, const tl_graph *graph, bool changed,
                            tl_diag *diag)
{
    tl_cost cost;
    if (changed)
        TL_TRY(tl_graph_cost(graph, &cost, diag));
    *state =
        (tl_graph_state){changed, graph->nodes.count, changed ? cost.work.flops : state[-1].flops};
    return TL_OK;
}

static tl_status observe(const tl_pass *pass, const tl_graph *graph, bool changed, double seconds,
                         void *context, tl_diag *diag)
{
    (void)pass;
    observation *seen = context;
    seen->pass_seconds[seen->passes_done++] = seconds;
    if (seen->timed->has_states)
        return TL_OK;
    double start = tl_now();
    TL_TRY(note_state(&seen->timed->states[seen->passes_done], graph, changed, diag));
    seen->own_seconds += tl_now() - start;
    return TL_OK;
}

tl_status tl_timed_pipeline_trial(void *subject, int batch, double *seconds, tl_diag *diag)
{
    (void)batch;
    tl_timed_pipeline *timed = subject;
    if (!timed->has_states)
        TL_TRY(note_state(timed->states, timed->optimized.program->module->graph, true, diag));
    observation seen = {timed, .pass_seconds = seconds + 1};
    TL_TRY(tl_optimized_run(&timed->optimized, observe, &seen, seconds, diag));
    seconds[0] -= seen.own_seconds;
    timed->has_states = true;
    return TL_OK;
}

const tl_optimization *tl_describe_optimization(tl_arena *arena, const tl_timed_pipeline *timed)
{
    const tl_series *series = &timed->series;
    const tl_summary *times = tl_describe_samples(arena, &series->whole);
    if (!times)
        return NULL;
    tl_optimization optimization = {.times = *times};
    for (int i = 0; i < series->part_count; i++) {
        const tl_graph_state *before = &timed->states[i], *after = before + 1;
        TL_PUSH(arena, optimization.passes,
                (tl_pass_effect){.name = timed->optimized.pipeline.passes[i]->name,
                                 .median_ms = 1e3 * tl_samples_median(&series->parts[i]),
                                 .changed = after->changed,
                                 .nodes_before = before->nodes,
                                 .nodes_after = after->nodes,
                                 .flops_before = before->flops,
                                 .flops_after = after->flops});
    }
    return tl_arena_copy(arena, &optimization, 1, sizeof optimization);
}
