/* Runs a graph that is not one dense stage (ir/stages.h). The back end gets each dense stage as a
 * graph of its own, backends/sparse/ gets the joins, and the loops of fixpoints are here. On a back
 * end that runs no joins, every tensor is dense but the inputs that stay listed. */
#pragma once

#include "backends/backend.h"

/* As the calls of a tl_backend. The executable's own context has the calls for the rest. */
tl_status tl_staged_compile(tl_context *context, const tl_context_options *options,
                            const tl_graph *graph, tl_exec **exec, tl_diag *diag);
tl_status tl_staged_explain(const tl_backend *backend, const tl_context_options *options,
                            const tl_graph *graph, tl_listing *listing, tl_diag *diag);
tl_status tl_staged_emit(const tl_backend *backend, const tl_context_options *options,
                         const tl_graph *graph, tl_emit_stage stage, FILE *out, tl_diag *diag);
