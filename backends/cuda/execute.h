/* A program on a device: the parts of the back end's interface that take an executable. */
#pragma once

#include "backends/backend.h"

tl_status tl_cuda_compile(tl_context *context, const tl_graph *graph, tl_exec **exec,
                          tl_diag *diag);
tl_status tl_cuda_bind(tl_exec *exec, const tl_tensors *inputs, const tl_tensors *outputs,
                       tl_diag *diag);
tl_status tl_cuda_run(tl_exec *exec, int repeats, double *seconds, tl_diag *diag);
tl_status tl_cuda_profile(tl_exec *exec, double *step_seconds, tl_diag *diag);
tl_status tl_cuda_inspect(tl_exec *exec, tl_step_observer *observer, void *argument, tl_diag *diag);
tl_status tl_cuda_fetch(tl_exec *exec, tl_diag *diag);
void tl_cuda_destroy(tl_exec *exec);
