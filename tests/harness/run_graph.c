#include "backends/run_once.h"
#include "tests/harness/programs.h"

tl_tensors run_graph(const tl_backend *backend, const tl_context_options *options,
                     const tl_graph *graph, const tl_tensors *inputs)
{
    tl_diag diag;
    tl_context *context;
    tl_context_options fixed = fixed_host(options ? *options : (tl_context_options){0});
    REQUIRE_OK(backend->open(&fixed, &context, &diag), &diag);
    tl_tensors outputs;
    tl_status status = tl_run_once(context, graph, inputs, &outputs, &diag);
    backend->close(context);
    REQUIRE_OK(status, &diag);
    return outputs;
}
