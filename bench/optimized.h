/* What a pipeline makes of a program, and how long that takes. */
#pragma once

#include "bench/crew.h"
#include "bench/program.h"
#include "bench/sampler.h"
#include "ir/cost.h"

typedef struct {
    bool changed;
    int nodes;
    double flops;
} tl_graph_state;

typedef struct {
    tl_program *program;
    tl_pipeline pipeline;
    tl_optimizer_options options;
    tl_pass_observer *observer; /* may be set, to see the run of tl_optimized_ensure */
    void *observer_context;

    /* From the first run. */
    tl_graph *graph;
    tl_cost cost;

    /* From the first trial. */
    bool has_states;
    tl_graph_state states[TL_MAX_PIPELINE + 1]; /* at the start, and after each pass */

    tl_series series; /* its parts are the passes */
} tl_optimized;

tl_status tl_optimized_init(tl_optimized *optimized, tl_program *program, tl_diag *diag);
void tl_optimized_free(tl_optimized *optimized);

/* Runs the pipeline on a fresh copy of the program's graph. */
tl_trial_fn tl_optimized_trial;
tl_status tl_optimized_ensure(tl_optimized *optimized, tl_diag *diag); /* once, unless it has run */

/* Stats with each pass's time and effect, or null. */
json_t *tl_optimization_json(const tl_optimized *optimized);

/* The members `level`, `passes` and `cost`. */
json_t *tl_optimized_json(const tl_optimized *optimized);
json_t *tl_cost_json(const tl_cost *cost);

/* Checks what an executable of that member left in the outputs. A wrong result is TL_ERR_VERIFY. */
tl_status tl_optimized_verify(const tl_optimized *optimized, const tl_member *member, tl_exec *exec,
                              const tl_tensors *outputs, tl_verification *verification,
                              tl_diag *diag);

/* A verification with no method has not been made. */
bool tl_verification_failed(const tl_verification *verification);
json_t *tl_verification_json(const tl_verification *verification);
