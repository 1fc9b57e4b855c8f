/* Timing a pipeline, and what each of its passes does. */
#pragma once

#include "bench/sampler.h"
#include "results/parts.h"

typedef struct {
    bool changed;
    int nodes;
    double flops;
} tl_graph_state;

/* Set up `optimized`; all else starts as zero. */
typedef struct {
    tl_optimized optimized;
    tl_series series; /* its parts are the passes */

    /* From the first trial. */
    bool has_states;
    tl_graph_state states[TL_MAX_PIPELINE + 1]; /* at the start, and after each pass */
} tl_timed_pipeline;

void tl_timed_pipeline_free(tl_timed_pipeline *timed);

/* Its subject is a tl_timed_pipeline. */
tl_trial_fn tl_timed_pipeline_trial;

/* NULL if it has no samples. */
const tl_optimization *tl_describe_optimization(tl_arena *arena, const tl_timed_pipeline *timed);
