/* The sparse evaluator as the reference back end's way to run what is too large to be dense. */
#pragma once

#include "backends/backend.h"

/* Of a graph that is not one dense stage. */
bool tl_is_large_for_reference(const tl_graph *graph);

/* As a tl_backend's `compile`. The executable's own context has the calls for the rest. */
tl_status tl_sparse_reference_compile(const tl_context_options *options, const tl_graph *graph,
                                      tl_exec **exec, tl_diag *diag);
