#include "backends/cuda/queue.h"

#include "support/clock.h"

tl_cu_address tl_cuda_address_of(const tl_cuda_exec *x, const tl_node *tensor)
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

static tl_cu_address start_of(const tl_cuda_exec *x, const tl_matrix *matrix)
{
    if (!matrix->tensor)
        return 0;
    int size = tl_type_size(matrix->tensor->type);
    return tl_cuda_address_of(x, matrix->tensor) +
           (tl_cu_address)(size * tl_matrix_start(matrix, x->origins));
}

static tl_status launch(tl_cuda_exec *x, const tl_cuda_kernel *kernel, tl_cu_function function,
                        tl_list_launch grid, tl_diag *diag)
{
    int count = 0, origins = kernel->number_count - (kernel->lists ? TL_LIST_PARAMETERS : 0);
    for (int i = 0; i < kernel->tensors.count; i++)
        x->parameters[count++] = (int64_t)tl_cuda_address_of(x, kernel->tensors.items[i]);
    for (int i = 0; i < origins; i++)
        x->parameters[count++] = kernel->fusion ? x->shown_block : x->origins[i];
    for (int i = origins; i < kernel->number_count; i++)
        x->parameters[count++] = grid.parameters[i - origins];
    return TL_CUDA_CALL(&x->context->api, diag, cuLaunchKernel, function, (unsigned)grid.blocks, 1,
                        1, (unsigned)kernel->threads, 1, 1, (unsigned)kernel->shared_bytes,
                        x->base.context->stream, x->arguments, NULL);
}

static tl_status queue_kernel(tl_cuda_exec *x, const tl_cuda_kernel *kernel,
                              const tl_loaded_step *loaded, tl_diag *diag)
{
    const tl_device_lists *lists = &loaded->lists;
    for (int i = 0; i < tl_sort_launch_count(kernel); i++)
        TL_TRY(launch(x, kernel, loaded->sort, tl_sort_launch(kernel->lists, lists, i), diag));
    tl_list_launch own = {{(int64_t)lists->starts, (int64_t)lists->entries, (int64_t)lists->spare},
                          kernel->blocks};
    return launch(x, kernel, loaded->function, own, diag);
}

bool tl_cuda_is_due(const tl_cuda_exec *x, int step)
{
    const tl_node *node = x->program.plan.steps.items[step].node;
    if (!node->recurrence)
        return true;
    tl_due_steps due = tl_due_steps_of(node);
    int64_t now = x->origins[node->region->loop_count - 1];
    return now >= due.first && now < due.end;
}

tl_status tl_cuda_queue_step(tl_cuda_exec *x, int number, tl_diag *diag)
{
    const tl_cuda_step *step = &x->program.steps[number];
    const tl_cuda_product *p = step->product;
    if (!tl_cuda_is_due(x, number) && !(step->kernel && step->kernel->fusion))
        return TL_OK;
    if (p) {
        tl_product_addresses at = {start_of(x, &p->gemm.a), start_of(x, &p->gemm.b),
                                   start_of(x, &p->gemm.c), start_of(x, &p->addend),
                                   start_of(x, &p->bias)};
        return tl_cublas_queue(x->context, p, &x->loaded[number].calls, at, diag);
    }
    return step->kernel ? queue_kernel(x, step->kernel, &x->loaded[number], diag) : TL_OK;
}

tl_status tl_cuda_check_cancel(const tl_cuda_exec *x, tl_diag *diag)
{
    return tl_cancelled(x->context->cancel) ? tl_fail(diag, TL_INTERRUPTED, "interrupted") : TL_OK;
}

int64_t tl_cuda_round_count(const tl_cuda_exec *x, const tl_stage *stage)
{
    return tl_cuda_fused_kernel(&x->program, stage)
               ? 1
               : stage->block_count * tl_stage_turn_count(stage);
}

void tl_cuda_move_to(tl_cuda_exec *x, const tl_stage *stage, int64_t block, int64_t turn)
{
    const tl_region *region = stage->region;
    tl_stage_origins(stage, block, x->origins);
    if (region && region->is_ordered)
        x->origins[region->loop_count - 1] =
            region->is_backward ? tl_stage_turn_count(stage) - 1 - turn : turn;
}

/* A ring holds zeros for the steps before the first. */
tl_status tl_cuda_start_round(tl_cuda_exec *x, const tl_stage *stage, int64_t round, tl_diag *diag)
{
    int64_t turns = tl_stage_turn_count(stage);
    tl_cuda_move_to(x, stage, round / turns, round % turns);
    if (round % turns > 0 || tl_cuda_fused_kernel(&x->program, stage))
        return tl_cuda_check_cancel(x, diag);
    for (int i = stage->first_step; i < tl_stage_end(stage); i++) {
        const tl_node *node = x->program.plan.steps.items[i].node;
        if (node->recurrence && node->steps.history > 0)
            TL_CUDA_TRY(x->context, diag, cuMemsetD8Async, tl_cuda_address_of(x, node), 0,
                        (size_t)x->program.plan.buffers[node->id].bytes, x->base.context->stream);
    }
    return tl_cuda_check_cancel(x, diag);
}

tl_status tl_cuda_queue_rounds(tl_cuda_exec *x, const tl_stage *stage, int64_t first, int64_t end,
                               tl_diag *diag)
{
    for (int64_t round = first; round < end; round++) {
        TL_TRY(tl_cuda_start_round(x, stage, round, diag));
        for (int i = stage->first_step; i < tl_stage_end(stage); i++)
            TL_TRY(tl_cuda_queue_step(x, i, diag));
    }
    return TL_OK;
}
