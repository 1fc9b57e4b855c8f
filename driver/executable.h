/* A graph, compiled for an engine. Whatever runs or is timed goes through here. */
#pragma once

#include "driver/engine.h"

/* All zero is none. */
typedef struct {
    tl_engine *engine;
    const tl_backend *calls; /* the back end's, or those that run stages on it */
    tl_exec *exec;           /* the back end's own, with the listing of its steps */
} tl_executable;

/* Generates code, after opening the engine if need be. It keeps no pointer into the graph. */
tl_status tl_executable_create(tl_executable *executable, tl_engine *engine, const tl_graph *graph,
                               tl_diag *diag);
void tl_executable_destroy(tl_executable *executable); /* leaves it all zero */

/* The tensors' data must outlast the runs. Bind again after changing an input. */
tl_status tl_executable_bind(const tl_executable *executable, const tl_tensors *inputs,
                             const tl_tensors *outputs, tl_diag *diag);

/* Runs `repeats` times and waits. `seconds` is for them all, by the device's clock. */
tl_status tl_executable_run(const tl_executable *executable, int repeats, double *seconds,
                            tl_diag *diag);

/* Runs once, giving the time of each step of the listing. */
tl_status tl_executable_profile(const tl_executable *executable, double *step_seconds,
                                tl_diag *diag);

/* Brings the last run's results into the bound outputs. */
tl_status tl_executable_fetch(const tl_executable *executable, tl_diag *diag);

/* Binds, runs once and fetches. `seconds`, which may be NULL, gets the time of the run. */
tl_status tl_executable_call(const tl_executable *executable, const tl_tensors *inputs,
                             const tl_tensors *outputs, double *seconds, tl_diag *diag);

/* Compiles a graph and calls it once, into new outputs that the caller frees on TL_OK. */
tl_status tl_engine_compute(tl_engine *engine, const tl_graph *graph, const tl_tensors *inputs,
                            tl_tensors *outputs, tl_diag *diag);
