/* Picks each step's method by trying them all. */
#pragma once

#include "backends/backend.h"

/* `methods` is as in tl_cpu_program. */
typedef tl_status tl_cpu_compile_fn(tl_context *context, const tl_graph *graph, const int *methods,
                                    tl_exec **exec, tl_diag *diag);

/* The trials run on inputs of their own, since codegen may not see the real ones. */
tl_status tl_cpu_tune(tl_context *context, const tl_graph *graph, tl_cpu_compile_fn *compile,
                      tl_exec **exec, tl_diag *diag);
