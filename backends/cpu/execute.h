/* Runs a compiled program: the loops over blocks around its kernels. */
#pragma once

#include "backends/cpu/memory.h"

/* Works out what depends on no input. The first three fields must be set. */
tl_status tl_cpu_run_constants(tl_cpu_run *run, tl_diag *diag);

/* Allocates the working memory the first time, and nothing after that. Runs the conversions. */
tl_status tl_cpu_run_bind(tl_cpu_run *run, const tl_tensors *inputs, const tl_tensors *outputs,
                          tl_diag *diag);

/* Allocates nothing. `step_seconds` may be NULL; else each step's time is added to it. */
void tl_cpu_run_once(const tl_cpu_run *run, double *step_seconds);

tl_status tl_cpu_run_inspect(const tl_cpu_run *run, tl_step_observer *observer, void *argument,
                             tl_diag *diag);
