#include "backends/cuda/execute.h"

#include <stdlib.h>

#include "backends/cuda/program.h"
#include "backends/cuda/runtime/cublas.h"
#include "ir/cost.h"
#include "support/clock.h"
#include "support/integer.h"

enum {
    MAX_CAPTURED = 1 << 14, /* launches in a CUDA graph; beyond that they are queued one by one */
    MAX_GATED = 16,         /* runs queued behind the gate; the driver's queue is short */
};

typedef struct {
    tl_exec base;
    tl_cuda_context *context;
    tl_cuda_program program;
    tl_cu_module module;
    tl_cu_function *functions; /* by step */
    tl_cublas_calls *calls;    /* likewise */
    tl_cu_replay replay;
    bool is_rehearsed;

    tl_cu_address *inputs, *outputs, work, constants;
    void **results; /* the caller's buffer for each output */

    /* Room for one launch's arguments, which the driver copies. */
    int64_t *origins, shown_block;
    tl_cu_address *addresses;
    void **arguments;
} cuda_exec;

static tl_status make_tables(void *context, tl_diag *diag)
{
    (void)diag;
    cuda_exec *x = context;
    tl_graph *graph = x->program.listing.graph;
    int64_t max_origins = 0;
    for (int i = 0; i < graph->nodes.count; i++)
        if (graph->nodes.items[i]->region)
            max_origins = tl_max(max_origins, graph->nodes.items[i]->region->loop_count);
    x->functions = TL_NEW(&graph->arena, tl_cu_function, x->program.plan.steps.count);
    x->calls = TL_NEW(&graph->arena, tl_cublas_calls, x->program.plan.steps.count);
    x->inputs = TL_NEW(&graph->arena, tl_cu_address, graph->inputs.count);
    x->outputs = TL_NEW(&graph->arena, tl_cu_address, graph->outputs.count);
    x->results = TL_NEW(&graph->arena, void *, graph->outputs.count);
    x->origins = TL_NEW(&graph->arena, int64_t, max_origins);
    x->addresses = TL_NEW(&graph->arena, tl_cu_address, graph->id_count);
    x->arguments = TL_NEW(&graph->arena, void *, graph->id_count + max_origins + 1);
    return TL_OK;
}

static tl_status load_module(cuda_exec *x, tl_diag *diag)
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

static void drop_program(cuda_exec *x)
{
    for (int i = 0; x->calls && i < x->program.plan.steps.count; i++)
        tl_cublas_release(x->context, &x->calls[i]);
    tl_graph_destroy(x->program.listing.graph);
    *x = (cuda_exec){x->base, x->context, .shown_block = -1};
}

static tl_status plan(cuda_exec *x, const tl_graph *graph, tl_cuda_model model, bool *is_refused,
                      tl_diag *diag)
{
    drop_program(x);
    TL_TRY(tl_cuda_program_build(graph, model, &(tl_pass_watch){0}, &x->program, diag));
    x->base.listing = x->program.listing;
    TL_TRY(tl_arena_guard(&x->base.listing.graph->arena, make_tables, x, diag));
    *is_refused = false;
    for (int i = 0; i < x->program.plan.steps.count; i++)
        if (x->program.steps[i].product)
            TL_TRY(tl_cublas_prepare(x->context, x->program.steps[i].product, &x->calls[i],
                                     is_refused, diag));
    return TL_OK;
}

static tl_status compile(cuda_exec *x, const tl_graph *graph, tl_diag *diag)
{
    TL_TRY(tl_cuda_enter(x->context, diag));
    tl_cuda_model model = x->context->model;
    for (bool is_refused = true; is_refused; model.cublas++)
        TL_TRY(plan(x, graph, model, &is_refused, diag));
    TL_TRY(load_module(x, diag));
    for (int i = 0; i < x->program.plan.steps.count; i++) {
        const tl_cuda_kernel *kernel = x->program.steps[i].kernel;
        if (kernel)
            TL_CUDA_TRY(x->context, diag, cuModuleGetFunction, &x->functions[i], x->module,
                        kernel->name);
        if (kernel && kernel->shared_bytes > 0)
            TL_CUDA_TRY(x->context, diag, cuFuncSetAttribute, x->functions[i],
                        TL_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, kernel->shared_bytes);
    }
    return TL_OK;
}

tl_status tl_cuda_compile(tl_context *context, const tl_graph *graph, tl_exec **exec, tl_diag *diag)
{
    *exec = NULL;
    cuda_exec *x = calloc(1, sizeof *x);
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
    cuda_exec *x = (cuda_exec *)exec;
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

static tl_cu_address address_of(const cuda_exec *x, const tl_node *tensor)
{
    const tl_buffer *buffer = &x->program.plan.buffers[tensor->id];
    switch (buffer->space) {
    case TL_SPACE_INPUT:
        return x->inputs[buffer->at];
    case TL_SPACE_OUTPUT:
        return x->outputs[buffer->at];
    default:
        return (buffer->space == TL_SPACE_WORK ? x->work : x->constants) +
               (tl_cu_address)buffer->at;
    }
}

static tl_cu_address start_of(const cuda_exec *x, const tl_matrix *matrix)
{
    if (!matrix->tensor)
        return 0;
    int size = tl_type_size(matrix->tensor->type);
    return address_of(x, matrix->tensor) +
           (tl_cu_address)(size * tl_matrix_start(matrix, x->origins));
}

static tl_status queue_kernel(cuda_exec *x, const tl_cuda_kernel *kernel, tl_cu_function function,
                              tl_diag *diag)
{
    int count = kernel->tensors.count;
    for (int i = 0; i < count; i++) {
        x->addresses[i] = address_of(x, kernel->tensors.items[i]);
        x->arguments[i] = &x->addresses[i];
    }
    for (int i = 0; i < kernel->number_count; i++)
        x->arguments[count + i] = kernel->fusion ? &x->shown_block : &x->origins[i];
    return TL_CUDA_CALL(&x->context->api, diag, cuLaunchKernel, function, (unsigned)kernel->blocks,
                        1, 1, (unsigned)kernel->threads, 1, 1, (unsigned)kernel->shared_bytes,
                        x->base.context->stream, x->arguments, NULL);
}

/* What to queue: one step in the block that `origins` names, or some whole runs. */
typedef struct {
    cuda_exec *x;
    int number;
} request;

static bool is_due(const cuda_exec *x, int step)
{
    const tl_node *node = x->program.plan.steps.items[step].node;
    if (!node->recurrence)
        return true;
    tl_due_steps due = tl_due_steps_of(node);
    int64_t now = x->origins[node->region->loop_count - 1];
    return now >= due.first && now < due.end;
}

static tl_status queue_step(void *argument, tl_diag *diag)
{
    const request *r = argument;
    cuda_exec *x = r->x;
    const tl_cuda_step *step = &x->program.steps[r->number];
    const tl_cuda_product *p = step->product;
    if (!is_due(x, r->number) && !(step->kernel && step->kernel->fusion))
        return TL_OK;
    if (p) {
        tl_product_addresses at = {start_of(x, &p->gemm.a), start_of(x, &p->gemm.b),
                                   start_of(x, &p->gemm.c), start_of(x, &p->addend),
                                   start_of(x, &p->bias)};
        return tl_cublas_queue(x->context, p, &x->calls[r->number], at, diag);
    }
    return step->kernel ? queue_kernel(x, step->kernel, x->functions[r->number], diag) : TL_OK;
}

static tl_status check_cancel(const cuda_exec *x, tl_diag *diag)
{
    return tl_cancelled(x->context->cancel) ? tl_fail(diag, TL_INTERRUPTED, "interrupted") : TL_OK;
}

static int end_of(const tl_stage *stage)
{
    return stage->first_step + stage->step_count;
}

/* How many times the stage's steps are queued in a run. A recurrence has one chain if it is more.
 */
static int64_t round_count(const cuda_exec *x, const tl_stage *stage)
{
    return tl_cuda_fused_kernel(&x->program, stage)
               ? 1
               : stage->block_count * tl_stage_turn_count(stage);
}

static void move_to(cuda_exec *x, const tl_stage *stage, int64_t block, int64_t turn)
{
    const tl_region *region = stage->region;
    tl_stage_origins(stage, block, x->origins);
    if (region && region->is_ordered)
        x->origins[region->loop_count - 1] =
            region->is_backward ? tl_stage_turn_count(stage) - 1 - turn : turn;
}

/* A ring holds zeros for the steps before the first. */
static tl_status start_round(cuda_exec *x, const tl_stage *stage, int64_t round, tl_diag *diag)
{
    int64_t turns = tl_stage_turn_count(stage);
    move_to(x, stage, round / turns, round % turns);
    if (round % turns > 0 || tl_cuda_fused_kernel(&x->program, stage))
        return check_cancel(x, diag);
    for (int i = stage->first_step; i < end_of(stage); i++) {
        const tl_node *node = x->program.plan.steps.items[i].node;
        if (node->recurrence && node->steps.history > 0)
            TL_CUDA_TRY(x->context, diag, cuMemsetD8Async, address_of(x, node), 0,
                        (size_t)x->program.plan.buffers[node->id].bytes, x->base.context->stream);
    }
    return check_cancel(x, diag);
}

static tl_status queue_rounds(cuda_exec *x, const tl_stage *stage, int64_t first, int64_t end,
                              tl_diag *diag)
{
    for (int64_t round = first; round < end; round++) {
        TL_TRY(start_round(x, stage, round, diag));
        for (int i = stage->first_step; i < end_of(stage); i++)
            TL_TRY(queue_step(&(request){x, i}, diag));
    }
    return TL_OK;
}

typedef enum { UNTIMED_STAGES, TIMED_STAGES, FIRST_BLOCKS /* of those */ } selection;

static tl_status queue_stages(cuda_exec *x, selection which, tl_diag *diag)
{
    const tl_plan *plan = &x->program.plan;
    for (const tl_stage *stage = plan->stages.items; stage < TL_END(plan->stages); stage++)
        if (tl_stage_is_timed(stage) == (which != UNTIMED_STAGES))
            TL_TRY(
                queue_rounds(x, stage, 0, which == FIRST_BLOCKS ? 1 : round_count(x, stage), diag));
    return TL_OK;
}

static tl_status allocate_each(const cuda_exec *x, const tl_node_list *tensors,
                               tl_cu_address *addresses, tl_diag *diag)
{
    for (int i = 0; i < tensors->count; i++)
        TL_TRY(tl_cuda_allocate(x->context, x->program.plan.buffers[tensors->items[i]->id].bytes,
                                tensors->items[i]->name, &addresses[i], diag));
    return TL_OK;
}

static tl_status allocate(cuda_exec *x, tl_diag *diag)
{
    const tl_plan *plan = &x->program.plan;
    TL_TRY(allocate_each(x, &plan->graph->inputs, x->inputs, diag));
    TL_TRY(allocate_each(x, &plan->graph->outputs, x->outputs, diag));
    TL_TRY(tl_cuda_allocate(x->context, plan->work_bytes, "the intermediates", &x->work, diag));
    return tl_cuda_allocate(x->context, plan->constant_bytes, "the constants", &x->constants, diag);
}

tl_status tl_cuda_bind(tl_exec *exec, const tl_tensors *inputs, const tl_tensors *outputs,
                       tl_diag *diag)
{
    cuda_exec *x = (cuda_exec *)exec;
    TL_TRY(tl_cuda_enter(x->context, diag));
    TL_TRY(allocate(x, diag));
    for (int i = 0; i < outputs->count; i++)
        x->results[i] = outputs->items[i].data;
    for (int i = 0; i < inputs->count; i++)
        if (x->inputs[i])
            TL_CUDA_TRY(x->context, diag, cuMemcpyHtoDAsync_v2, x->inputs[i], inputs->items[i].data,
                        tl_tensor_bytes(&inputs->items[i]), exec->context->stream);
    TL_TRY(queue_stages(x, UNTIMED_STAGES, diag));
    return TL_CUDA_CALL(&x->context->api, diag, cuStreamSynchronize, exec->context->stream);
}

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
static tl_status rehearse(cuda_exec *x, tl_diag *diag)
{
    TL_TRY(queue_stages(x, FIRST_BLOCKS, diag));
    if (x->program.launch_count > 1 && x->program.launch_count <= MAX_CAPTURED && !x->replay)
        tl_cuda_capture(x->context, queue_runs, &(request){x, 1}, &x->replay);
    if (x->replay)
        TL_CUDA_TRY(x->context, diag, cuGraphUpload, x->replay, x->base.context->stream);
    return TL_OK;
}

static tl_status get_ready(cuda_exec *x, tl_diag *diag)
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
    cuda_exec *x = (cuda_exec *)exec;
    TL_TRY(get_ready(x, diag));
    *seconds = 0;
    int at_once = x->context->is_shared ? repeats : MAX_GATED;
    for (int left = repeats; left > 0; left -= at_once) {
        double part;
        TL_TRY(check_cancel(x, diag));
        TL_TRY(tl_cuda_time(exec->context, queue_runs, &(request){x, (int)tl_min(left, at_once)},
                            &part, diag));
        *seconds += part;
    }
    return TL_OK;
}

/* The steps of one kernel share its time by their operations. */
static void share_time(const cuda_exec *x, const tl_stage *stage, double *step_seconds)
{
    const tl_listing *listing = &x->program.listing;
    double seconds = step_seconds[end_of(stage) - 1], total = 0;
    for (int i = stage->first_step; i < end_of(stage); i++)
        total += step_seconds[i] = 1 + tl_node_work(listing->graph, listing->steps[i].node).flops;
    for (int i = stage->first_step; i < end_of(stage); i++)
        step_seconds[i] *= seconds / total;
}

static tl_status profile_stage(cuda_exec *x, const tl_stage *stage, double *step_seconds,
                               tl_diag *diag)
{
    bool is_fused = tl_cuda_fused_kernel(&x->program, stage);
    for (int64_t round = 0; round < round_count(x, stage); round++) {
        TL_TRY(start_round(x, stage, round, diag));
        for (int i = is_fused ? end_of(stage) - 1 : stage->first_step; i < end_of(stage); i++) {
            double seconds;
            TL_TRY(tl_cuda_time_alone(x->context, queue_step, &(request){x, i}, &seconds, diag));
            step_seconds[i] += seconds;
        }
    }
    if (is_fused)
        share_time(x, stage, step_seconds);
    return TL_OK;
}

tl_status tl_cuda_profile(tl_exec *exec, double *step_seconds, tl_diag *diag)
{
    cuda_exec *x = (cuda_exec *)exec;
    TL_TRY(get_ready(x, diag));
    for (int i = 0; i < exec->listing.count; i++)
        step_seconds[i] = 0;
    const tl_plan *plan = &x->program.plan;
    for (const tl_stage *stage = plan->stages.items; stage < TL_END(plan->stages); stage++)
        if (tl_stage_is_timed(stage))
            TL_TRY(profile_stage(x, stage, step_seconds, diag));
    return TL_OK;
}

static tl_status download(const cuda_exec *x, const tl_node *tensor, void **cells, tl_diag *diag)
{
    tensor = tensor->source ? tensor->source : tensor;
    size_t bytes = (size_t)x->program.plan.buffers[tensor->id].bytes;
    *cells = malloc(bytes + 1);
    if (!*cells)
        return tl_fail_memory(diag);
    if (bytes > 0)
        TL_CUDA_TRY(x->context, diag, cuMemcpyDtoHAsync_v2, *cells, address_of(x, tensor), bytes,
                    x->base.context->stream);
    return TL_CUDA_CALL(&x->context->api, diag, cuStreamSynchronize, x->base.context->stream);
}

static tl_status show_step(const cuda_exec *x, const tl_node *node, tl_step_observer *observer,
                           void *argument, tl_diag *diag)
{
    int count = node->operands.count;
    void **cells = (void **)calloc((size_t)count + 1, sizeof *cells);
    tl_status status = cells ? TL_OK : tl_fail_memory(diag);
    for (int i = 0; status == TL_OK && i <= count; i++)
        status = download(x, i < count ? node->operands.items[i] : node, &cells[i], diag);
    if (status == TL_OK)
        status =
            observer(&(tl_step_state){node, x->origins, cells[count], (const void *const *)cells},
                     argument, diag);
    for (int i = 0; cells && i <= count; i++)
        free(cells[i]);
    free((void *)cells);
    return status;
}

static tl_status show_steps(cuda_exec *x, const tl_stage *stage, tl_step_observer *observer,
                            void *argument, tl_diag *diag)
{
    for (int i = stage->first_step; i < end_of(stage); i++) {
        if (!tl_cuda_fused_kernel(&x->program, stage))
            TL_TRY(queue_step(&(request){x, i}, diag));
        if (is_due(x, i))
            TL_TRY(show_step(x, x->program.plan.steps.items[i].node, observer, argument, diag));
    }
    return TL_OK;
}

/* The kernel runs all its blocks, and stores the local tensors of one, as its last turn left them.
 */
static tl_status show_fused(cuda_exec *x, const tl_stage *stage, tl_step_observer *observer,
                            void *argument, tl_diag *diag)
{
    int64_t block;
    for (int n = 0; (block = tl_stage_sampled_block(stage, n, TL_INSPECTED_BLOCKS)) >= 0; n++) {
        x->shown_block = block;
        tl_status status = queue_rounds(x, stage, 0, 1, diag);
        x->shown_block = -1;
        TL_TRY(status);
        move_to(x, stage, block, tl_stage_turn_count(stage) - 1);
        TL_TRY(show_steps(x, stage, observer, argument, diag));
    }
    return TL_OK;
}

/* Shows the first round, one in the middle and the last. */
static tl_status show_rounds(cuda_exec *x, const tl_stage *stage, tl_step_observer *observer,
                             void *argument, tl_diag *diag)
{
    int64_t last = round_count(x, stage) - 1, done = 0;
    for (int n = 0; n < TL_INSPECTED_BLOCKS; n++) {
        int64_t round = last * n / (TL_INSPECTED_BLOCKS - 1);
        if (round < done)
            continue;
        TL_TRY(queue_rounds(x, stage, done, round, diag));
        TL_TRY(start_round(x, stage, round, diag));
        TL_TRY(show_steps(x, stage, observer, argument, diag));
        done = round + 1;
    }
    return TL_OK;
}

/* How tensor cores round is not documented, so the steps of a narrow type are not shown. */
tl_status tl_cuda_inspect(tl_exec *exec, tl_step_observer *observer, void *argument, tl_diag *diag)
{
    cuda_exec *x = (cuda_exec *)exec;
    const tl_plan *plan = &x->program.plan;
    if (tl_type_is_narrow(plan->graph->dtype))
        return TL_OK;
    TL_TRY(get_ready(x, diag));
    for (const tl_stage *stage = plan->stages.items; stage < TL_END(plan->stages); stage++)
        TL_TRY((tl_cuda_fused_kernel(&x->program, stage) ? show_fused : show_rounds)(
            x, stage, observer, argument, diag));
    return TL_OK;
}

tl_status tl_cuda_fetch(tl_exec *exec, tl_diag *diag)
{
    const cuda_exec *x = (cuda_exec *)exec;
    const tl_plan *plan = &x->program.plan;
    TL_TRY(tl_cuda_enter(x->context, diag));
    for (int i = 0; i < plan->graph->outputs.count; i++)
        if (x->outputs[i])
            TL_CUDA_TRY(x->context, diag, cuMemcpyDtoHAsync_v2, x->results[i], x->outputs[i],
                        (size_t)plan->buffers[plan->graph->outputs.items[i]->id].bytes,
                        exec->context->stream);
    return TL_CUDA_CALL(&x->context->api, diag, cuStreamSynchronize, exec->context->stream);
}
