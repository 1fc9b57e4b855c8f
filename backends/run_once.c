#include "backends/run_once.h"

tl_status tl_exec_once(tl_exec *exec, const tl_tensors *inputs, const tl_tensors *outputs,
                       tl_diag *diag)
{
    const tl_backend *backend = exec->context->backend;
    double seconds;
    TL_TRY(backend->bind(exec, inputs, outputs, diag));
    TL_TRY(backend->run(exec, 1, &seconds, diag));
    return backend->fetch(exec, diag);
}

tl_status tl_run_once(tl_context *context, const tl_graph *graph, const tl_tensors *inputs,
                      tl_tensors *outputs, tl_diag *diag)
{
    TL_TRY(tl_tensors_alloc(outputs, &graph->outputs, diag));
    tl_exec *exec;
    tl_status status = context->backend->compile(context, graph, &exec, diag);
    if (status == TL_OK) {
        status = tl_exec_once(exec, inputs, outputs, diag);
        context->backend->destroy(exec);
    }
    if (status != TL_OK)
        tl_tensors_free(outputs);
    return status;
}
