/* An optimized program on a group of contexts, step by step. */
#pragma once

#include "bench/backend_run.h"

/* Rules out the runs on which it is past a limit, and fails as tl_backend_runs_check does. */
tl_status tl_backend_runs_admit(tl_backend_runs *runs, const tl_optimized *optimized,
                                tl_diag *diag);

/* Generates code for the first engine, and keeps it as the spare. */
tl_status tl_backend_run_compile(tl_backend_run *run, double *seconds, tl_diag *diag);

/* Gives every engine an executable, bound to the inputs and to poisoned outputs. */
tl_status tl_backend_run_bind(tl_backend_run *run, tl_diag *diag);

/* The same again, with a new executable and with buffers elsewhere in memory. */
tl_status tl_backend_run_renew(tl_backend_run *run, tl_diag *diag);

/* Its argument is the tl_backend_run. */
tl_batch_fn tl_backend_run_execute;

/* Brings every engine's results to its outputs, and verifies those that are new as
 * tl_check_outputs does. */
tl_status tl_backend_run_collect(tl_backend_run *run, tl_verifier **verifier, tl_diag *diag);

/* Times each step on the first engine. */
tl_status tl_backend_run_profile(tl_backend_run *run, const tl_timing *timing, tl_monitor *monitor,
                                 tl_diag *diag);
