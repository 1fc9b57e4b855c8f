#include "backends/cuda/execute.h"

#include <stdlib.h>

#include "backends/cuda/queue.h"
#include "support/integer.h"

enum {
    MAX_CAPTURED = 1 << 14, /* launches in a CUDA graph; beyond that they are queued one by one */
    MAX_GATED = 16,         /* runs queued behind the gate; the driver's queue is short */
};

static tl_status make_tables(void *context, tl_diag *diag)
{
    (void)diag;
    tl_cuda_exec *x = context;
    tl_graph *graph = x->program.listing.graph;
    int64_t max_origins = 0;
    for (int i = 0; i < graph->nodes.count; i++)
        if (graph->nodes.items[i]->region)
            max_origins = tl_max(max_origins, graph->nodes.items[i]->region->loop_count);
    x->loaded = TL_NEW(&graph->arena, tl_loaded_step, x->program.plan.steps.count);
    x->inputs = TL_NEW(&graph->arena, tl_cu_address, graph->inputs.count);
    x->outputs = TL_NEW(&graph->arena, tl_cu_address, graph->outputs.count);
    x->results = TL_NEW(&graph->arena, void *, graph->outputs.count);
    x->origins = TL_NEW(&graph->arena, int64_t, max_origins);
    int64_t most = graph->id_count + max_origins + TL_LIST_PARAMETERS;
    x->parameters = TL_NEW(&graph->arena, int64_t, most);
    x->arguments = TL_NEW(&graph->arena, void *, most);
    for (int64_t i = 0; i < most; i++)
        x->arguments[i] = &x->parameters[i];
    return TL_OK;
}

static tl_status load_module(tl_cuda_exec *x, tl_diag *diag)
{
    tl_ptx_module module = {0};
    char *ptx = NULL;
    tl_status status = tl_cuda_program_emit(&x->program, &module, diag);
    if (status == TL_OK && x->program.kernel_count > 0)
        status = tl_ptx_module_text(&module, &ptx, diag);
    tl_ptx_module_destroy(&module);
    if (ptx)
        status = tl_cuda_load_ptx(x->context, ptx, &x->module, diag);
    free(ptx);
    return status;
}

static void drop_program(tl_cuda_exec *x)
{
    for (int i = 0; x->loaded && i < x->program.plan.steps.count; i++) {
        tl_cublas_release(x->context, &x->loaded[i].calls);
        if (x->loaded[i].lists.starts)
            x->context->api.cuMemFree_v2(x->loaded[i].lists.starts);
    }
    tl_graph_destroy(x->program.listing.graph);
    *x = (tl_cuda_exec){x->base, x->context, .shown_block = -1};
}

static tl_status plan(tl_cuda_exec *x, const tl_graph *graph, tl_cuda_model model, bool *is_refused,
                      tl_diag *diag)
{
    drop_program(x);
    TL_TRY(tl_cuda_program_build(graph, model, &(tl_pass_watch){0}, &x->program, diag));
    x->base.listing = x->program.listing;
    TL_TRY(tl_arena_guard(&x->base.listing.graph->arena, make_tables, x, diag));
    *is_refused = false;
    for (int i = 0; i < x->program.plan.steps.count; i++)
        if (x->program.steps[i].product)
            TL_TRY(tl_cublas_prepare(x->context, x->program.steps[i].product, &x->loaded[i].calls,
                                     is_refused, diag));
    return TL_OK;
}

static tl_status find_functions(const tl_cuda_exec *x, const tl_cuda_kernel *kernel,
                                tl_loaded_step *loaded, tl_diag *diag)
{
    TL_CUDA_TRY(x->context, diag, cuModuleGetFunction, &loaded->function, x->module, kernel->name);
    if (tl_sort_launch_count(kernel) > 0)
        TL_CUDA_TRY(x->context, diag, cuModuleGetFunction, &loaded->sort, x->module,
                    kernel->lists->sort_name);
    if (kernel->shared_bytes > 0)
        TL_CUDA_TRY(x->context, diag, cuFuncSetAttribute, loaded->function,
                    TL_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, kernel->shared_bytes);
    return TL_OK;
}

static tl_status compile(tl_cuda_exec *x, const tl_graph *graph, tl_diag *diag)
{
    TL_TRY(tl_cuda_enter(x->context, diag));
    tl_cuda_model model = x->context->model;
    for (bool is_refused = true; is_refused; model.cublas++)
        TL_TRY(plan(x, graph, model, &is_refused, diag));
    TL_TRY(load_module(x, diag));
    for (int i = 0; i < x->program.plan.steps.count; i++)
        if (x->program.steps[i].kernel)
            TL_TRY(find_functions(x, x->program.steps[i].kernel, &x->loaded[i], diag));
    return TL_OK;
}

tl_status tl_cuda_compile(tl_context *context, const tl_graph *graph, tl_exec **exec, tl_diag *diag)
{
    *exec = NULL;
    tl_cuda_exec *x = calloc(1, sizeof *x);
    if (!x)
        return tl_fail_memory(diag);
    x->base.context = context;
    x->context = (tl_cuda_context *)context;
    tl_status status = compile(x, graph, diag);
    if (status == TL_OK)
        *exec = &x->base;
    else
        tl_cuda_destroy(&x->base);
    return status;
}

static void free_all(const tl_cuda_api *api, const tl_cu_address *addresses, int count)
{
    for (int i = 0; addresses && i < count; i++)
        if (addresses[i])
            api->cuMemFree_v2(addresses[i]);
}

void tl_cuda_destroy(tl_exec *exec)
{
    tl_cuda_exec *x = (tl_cuda_exec *)exec;
    if (!x)
        return;
    const tl_cuda_api *api = &x->context->api;
    tl_graph *graph = x->program.listing.graph;
    api->cuCtxSetCurrent(x->context->handle);
    api->cuStreamSynchronize(exec->context->stream);
    if (x->replay)
        api->cuGraphExecDestroy(x->replay);
    if (x->module)
        api->cuModuleUnload(x->module);
    if (graph) {
        free_all(api, x->inputs, graph->inputs.count);
        free_all(api, x->outputs, graph->outputs.count);
    }
    free_all(api, (tl_cu_address[]){x->work, x->constants}, 2);
    drop_program(x);
    free(x);
}

typedef enum { UNTIMED_STAGES, TIMED_STAGES, FIRST_BLOCKS /* of those */ } selection;

static tl_status queue_stages(tl_cuda_exec *x, selection which, tl_diag *diag)
{
    const tl_plan *plan = &x->program.plan;
    for (const tl_stage *stage = plan->stages.items; stage < TL_END(plan->stages); stage++)
        if (tl_stage_is_timed(stage) == (which != UNTIMED_STAGES))
            TL_TRY(tl_cuda_queue_rounds(
                x, stage, 0, which == FIRST_BLOCKS ? 1 : tl_cuda_round_count(x, stage), diag));
    return TL_OK;
}

static tl_status allocate_each(const tl_cuda_exec *x, const tl_node_list *tensors,
                               tl_cu_address *addresses, tl_diag *diag)
{
    for (int i = 0; i < tensors->count; i++)
        if (!tensors->items[i]->stays_listed)
            TL_TRY(tl_cuda_allocate(x->context,
                                    x->program.plan.buffers[tensors->items[i]->id].bytes,
                                    tensors->items[i]->name, &addresses[i], diag));
    return TL_OK;
}

static tl_status allocate(tl_cuda_exec *x, tl_diag *diag)
{
    const tl_plan *plan = &x->program.plan;
    TL_TRY(allocate_each(x, &plan->graph->inputs, x->inputs, diag));
    TL_TRY(allocate_each(x, &plan->graph->outputs, x->outputs, diag));
    TL_TRY(tl_cuda_allocate(x->context, plan->work_bytes, "the intermediates", &x->work, diag));
    return tl_cuda_allocate(x->context, plan->constant_bytes, "the constants", &x->constants, diag);
}

/* A sparse input's lists may move, and the CUDA graph has their addresses. */
static tl_status bind_lists(tl_cuda_exec *x, int step, const tl_tensors *inputs, tl_diag *diag)
{
    const tl_cuda_kernel *kernel = x->program.steps[step].kernel;
    if (!kernel || !kernel->lists)
        return TL_OK;
    const tl_expr *sparse = kernel->lists->sparse;
    if (sparse && x->replay) {
        x->context->api.cuGraphExecDestroy(x->replay);
        x->replay = NULL;
        x->is_rehearsed = false;
    }
    return tl_lists_bind(x->context, kernel,
                         sparse ? &inputs->items[sparse->tensor->position] : NULL,
                         &x->loaded[step].lists, diag);
}

tl_status tl_cuda_bind(tl_exec *exec, const tl_tensors *inputs, const tl_tensors *outputs,
                       tl_diag *diag)
{
    tl_cuda_exec *x = (tl_cuda_exec *)exec;
    TL_TRY(tl_cuda_enter(x->context, diag));
    TL_TRY(allocate(x, diag));
    for (int i = 0; i < outputs->count; i++)
        x->results[i] = outputs->items[i].data;
    for (int i = 0; i < inputs->count; i++)
        if (x->inputs[i])
            TL_CUDA_TRY(x->context, diag, cuMemcpyHtoDAsync_v2, x->inputs[i], inputs->items[i].data,
                        tl_tensor_bytes(&inputs->items[i]), exec->context->stream);
    for (int i = 0; i < x->program.plan.steps.count; i++)
        TL_TRY(bind_lists(x, i, inputs, diag));
    TL_TRY(queue_stages(x, UNTIMED_STAGES, diag));
    return TL_CUDA_CALL(&x->context->api, diag, cuStreamSynchronize, exec->context->stream);
}

typedef struct {
    tl_cuda_exec *x;
    int number;
} request;

static tl_status queue_runs(void *argument, tl_diag *diag)
{
    const request *r = argument;
    for (int i = 0; i < r->number; i++)
        if (r->x->replay)
            TL_CUDA_TRY(r->x->context, diag, cuGraphLaunch, r->x->replay,
                        r->x->base.context->stream);
        else
            TL_TRY(queue_stages(r->x, TIMED_STAGES, diag));
    return TL_OK;
}

/* Every kernel is loaded, and the graph is on the device, before anything is timed. */
static tl_status rehearse(tl_cuda_exec *x, tl_diag *diag)
{
    TL_TRY(queue_stages(x, FIRST_BLOCKS, diag));
    if (x->program.launch_count > 1 && x->program.launch_count <= MAX_CAPTURED && !x->replay)
        tl_cuda_capture(x->context, queue_runs, &(request){x, 1}, &x->replay);
    if (x->replay)
        TL_CUDA_TRY(x->context, diag, cuGraphUpload, x->replay, x->base.context->stream);
    return TL_OK;
}

tl_status tl_cuda_get_ready(tl_cuda_exec *x, tl_diag *diag)
{
    TL_TRY(tl_cuda_enter(x->context, diag));
    if (x->is_rehearsed)
        return TL_OK;
    TL_TRY(rehearse(x, diag));
    x->is_rehearsed = true;
    return TL_CUDA_CALL(&x->context->api, diag, cuStreamSynchronize, x->base.context->stream);
}

tl_status tl_cuda_run(tl_exec *exec, int repeats, double *seconds, tl_diag *diag)
{
    tl_cuda_exec *x = (tl_cuda_exec *)exec;
    TL_TRY(tl_cuda_get_ready(x, diag));
    *seconds = 0;
    int at_once = x->context->is_shared ? repeats : MAX_GATED;
    for (int left = repeats; left > 0; left -= at_once) {
        double part;
        TL_TRY(tl_cuda_check_cancel(x, diag));
        TL_TRY(tl_cuda_time(exec->context, queue_runs, &(request){x, (int)tl_min(left, at_once)},
                            &part, diag));
        *seconds += part;
    }
    return TL_OK;
}

tl_status tl_cuda_fetch(tl_exec *exec, tl_diag *diag)
{
    const tl_cuda_exec *x = (tl_cuda_exec *)exec;
    const tl_plan *plan = &x->program.plan;
    TL_TRY(tl_cuda_enter(x->context, diag));
    for (int i = 0; i < plan->graph->outputs.count; i++)
        if (x->outputs[i])
            TL_CUDA_TRY(x->context, diag, cuMemcpyDtoHAsync_v2, x->results[i], x->outputs[i],
                        (size_t)plan->buffers[plan->graph->outputs.items[i]->id].bytes,
                        exec->context->stream);
    return TL_CUDA_CALL(&x->context->api, diag, cuStreamSynchronize, exec->context->stream);
}
