/* What a pipeline makes of a program. */
#pragma once

#include "driver/engine.h"
#include "driver/program.h"
#include "ir/cost.h"

typedef struct {
    tl_program *program;
    tl_pipeline pipeline;
    tl_optimizer_options options;

    /* From the first run. The graph is set under the monitor's lock. */
    tl_graph *graph;
    tl_cost cost;
} tl_optimized;

/* For an open program, and the engine's machine. The settings are complete: its own, or a variant
 * of them. */
void tl_optimized_init(tl_optimized *optimized, tl_program *program, const tl_settings *settings,
                       const tl_engine *engine);

/* Whether that engine has the machine that it is for. */
bool tl_optimized_suits(const tl_optimized *optimized, const tl_engine *engine);

/* The same pipeline and options, for that engine's machine. */
tl_optimized tl_optimized_retarget(const tl_optimized *optimized, const tl_engine *engine);

void tl_optimized_free(tl_optimized *optimized);

/* Runs the pipeline on a fresh copy of the program's graph, and keeps the first that it makes.
 * `observer` may be NULL. */
tl_status tl_optimized_run(tl_optimized *optimized, tl_pass_observer *observer, void *context,
                           double *seconds, tl_diag *diag);

tl_status tl_optimized_ensure(tl_optimized *optimized, tl_diag *diag); /* once, unless it has run */
