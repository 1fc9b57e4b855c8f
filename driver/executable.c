#include "driver/executable.h"

#include "backends/reference/sparse/executable.h"
#include "backends/staged/staged.h"
#include "driver/tensors.h"
#include "ir/stages.h"

tl_status tl_executable_create(tl_executable *executable, tl_engine *engine, const tl_graph *graph,
                               tl_diag *diag)
{
    *executable = (tl_executable){0};
    TL_TRY(tl_engine_open(engine, diag));
    tl_exec *exec;
    bool is_dense = tl_graph_is_dense(graph);
    if (is_dense)
        TL_TRY(engine->target.backend->compile(engine->context, graph, &exec, diag));
    else if (tl_engine_is_reference(engine) && tl_is_large_for_reference(graph))
        TL_TRY(tl_sparse_reference_compile(&engine->options, graph, &exec, diag));
    else
        TL_TRY(tl_staged_compile(engine->context, &engine->options, graph, &exec, diag));
    *executable =
        (tl_executable){engine, is_dense ? engine->target.backend : exec->context->backend, exec};
    return TL_OK;
}

void tl_executable_destroy(tl_executable *executable)
{
    if (executable->exec)
        executable->calls->destroy(executable->exec);
    *executable = (tl_executable){0};
}

tl_status tl_executable_bind(const tl_executable *executable, const tl_tensors *inputs,
                             const tl_tensors *outputs, tl_diag *diag)
{
    return executable->calls->bind(executable->exec, inputs, outputs, diag);
}

tl_status tl_executable_run(const tl_executable *executable, int repeats, double *seconds,
                            tl_diag *diag)
{
    return executable->calls->run(executable->exec, repeats, seconds, diag);
}

tl_status tl_executable_profile(const tl_executable *executable, double *step_seconds,
                                tl_diag *diag)
{
    return executable->calls->profile(executable->exec, step_seconds, diag);
}

tl_status tl_executable_fetch(const tl_executable *executable, tl_diag *diag)
{
    return executable->calls->fetch(executable->exec, diag);
}

tl_status tl_executable_call(const tl_executable *executable, const tl_tensors *inputs,
                             const tl_tensors *outputs, double *seconds, tl_diag *diag)
{
    double ignored;
    TL_TRY(tl_executable_bind(executable, inputs, outputs, diag));
    TL_TRY(tl_executable_run(executable, 1, seconds ? seconds : &ignored, diag));
    return tl_executable_fetch(executable, diag);
}

tl_status tl_engine_compute(tl_engine *engine, const tl_graph *graph, const tl_tensors *inputs,
                            tl_tensors *outputs, tl_diag *diag)
{
    TL_TRY(tl_tensors_alloc(outputs, &graph->outputs, diag));
    tl_executable executable;
    tl_status status = tl_executable_create(&executable, engine, graph, diag);
    if (status == TL_OK)
        status = tl_executable_call(&executable, inputs, outputs, NULL, diag);
    tl_executable_destroy(&executable);
    if (status != TL_OK)
        tl_tensors_free(outputs);
    return status;
}
