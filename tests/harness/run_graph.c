#include "driver/executable.h"
#include "tests/harness/programs.h"

tl_tensors run_graph(const tl_backend *backend, const tl_context_options *options,
                     const tl_graph *graph, const tl_tensors *inputs)
{
    tl_diag diag;
    tl_engine engine = {.target.backend = backend,
                        .options = fixed_host(options ? *options : (tl_context_options){0})};
    tl_tensors outputs;
    tl_status status = tl_engine_compute(&engine, graph, inputs, &outputs, &diag);
    tl_engine_close(&engine);
    REQUIRE_OK(status, &diag);
    return outputs;
}
