#pragma once

#include "backends/backend.h"

/* Binds, runs and fetches. */
tl_status tl_exec_once(tl_exec *exec, const tl_tensors *inputs, const tl_tensors *outputs,
                       tl_diag *diag);

/* Compiles a graph and runs it once, into new outputs that the caller frees. */
tl_status tl_run_once(tl_context *context, const tl_graph *graph, const tl_tensors *inputs,
                      tl_tensors *outputs, tl_diag *diag);
