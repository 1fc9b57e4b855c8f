/* One program on one engine, from its text to its results, with nothing timed or verified. */
#pragma once

#include "driver/optimized.h"
#include "driver/rounds.h"

/* It must not move once it is open. */
typedef struct {
    tl_program program;
    tl_optimized optimized;
    tl_engine engine; /* the settings' first back end (default: cpu) */
    tl_executable executable;
    tl_tensors outputs; /* its own, stored as the optimizer chose; empty until they are needed */
    tl_rounds rounds;
} tl_runner;

/* Compiles the text to a graph. Call tl_runner_close even if this fails. */
tl_status tl_runner_open(tl_runner *runner, const tl_settings *settings, tl_diag *diag);
void tl_runner_close(tl_runner *runner);

/* Completes the settings, and sets up the optimizer and the engine without using either. */
tl_status tl_runner_configure(tl_runner *runner, tl_diag *diag);

/* Configures, optimizes, refuses what the device cannot hold, and generates code, unless that has
 * been done. */
tl_status tl_runner_build(tl_runner *runner, tl_diag *diag);

/* Opens and builds it unless it would run for too long, runs it once on the program's own inputs,
 * and keeps only the program and the outputs. Call tl_runner_close even if this fails. Of the
 * settings' ranks, only the first gets outputs. */
tl_status tl_runner_compute(tl_runner *runner, const tl_settings *settings, tl_diag *diag);
