/* Runs that stop after each step, to time it or to show it to the verifier. */
#include <stdlib.h>

#include "backends/cuda/execute.h"
#include "backends/cuda/queue.h"
#include "ir/cost.h"

typedef struct {
    tl_cuda_exec *x;
    int step;
} step_request;

static tl_status queue_requested(void *argument, tl_diag *diag)
{
    const step_request *r = argument;
    return tl_cuda_queue_step(r->x, r->step, diag);
}

/* The steps of one kernel share its time by their operations. */
static void share_time(const tl_cuda_exec *x, const tl_stage *stage, double *step_seconds)
{
    const tl_listing *listing = &x->program.listing;
    double seconds = step_seconds[tl_stage_end(stage) - 1], total = 0;
    for (int i = stage->first_step; i < tl_stage_end(stage); i++)
        total += step_seconds[i] = 1 + tl_node_work(listing->graph, listing->steps[i].node).flops;
    for (int i = stage->first_step; i < tl_stage_end(stage); i++)
        step_seconds[i] *= seconds / total;
}

static tl_status profile_stage(tl_cuda_exec *x, const tl_stage *stage, double *step_seconds,
                               tl_diag *diag)
{
    bool is_fused = tl_cuda_fused_kernel(&x->program, stage);
    for (int64_t round = 0; round < tl_cuda_round_count(x, stage); round++) {
        TL_TRY(tl_cuda_start_round(x, stage, round, diag));
        for (int i = is_fused ? tl_stage_end(stage) - 1 : stage->first_step;
             i < tl_stage_end(stage); i++) {
            double seconds;
            TL_TRY(tl_cuda_time_alone(x->context, queue_requested, &(step_request){x, i}, &seconds,
                                      diag));
            step_seconds[i] += seconds;
        }
    }
    if (is_fused)
        share_time(x, stage, step_seconds);
    return TL_OK;
}

tl_status tl_cuda_profile(tl_exec *exec, double *step_seconds, tl_diag *diag)
{
    tl_cuda_exec *x = (tl_cuda_exec *)exec;
    TL_TRY(tl_cuda_get_ready(x, diag));
    for (int i = 0; i < exec->listing.count; i++)
        step_seconds[i] = 0;
    const tl_plan *plan = &x->program.plan;
    for (const tl_stage *stage = plan->stages.items; stage < TL_END(plan->stages); stage++)
        if (tl_stage_is_timed(stage))
            TL_TRY(profile_stage(x, stage, step_seconds, diag));
    return TL_OK;
}

static tl_status download(const tl_cuda_exec *x, const tl_node *tensor, void **cells, tl_diag *diag)
{
    tensor = tensor->source ? tensor->source : tensor;
    size_t bytes = (size_t)x->program.plan.buffers[tensor->id].bytes;
    *cells = malloc(bytes + 1);
    if (!*cells)
        return tl_fail_memory(diag);
    if (bytes > 0)
        TL_CUDA_TRY(x->context, diag, cuMemcpyDtoHAsync_v2, *cells, tl_cuda_address_of(x, tensor),
                    bytes, x->base.context->stream);
    return TL_CUDA_CALL(&x->context->api, diag, cuStreamSynchronize, x->base.context->stream);
}

static tl_status show_step(const tl_cuda_exec *x, const tl_node *node, tl_step_observer *observer,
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

/* The verifier takes only dense operands. */
static bool reads_list(const tl_cuda_step *step)
{
    return step->kernel && step->kernel->lists && step->kernel->lists->sparse;
}

static tl_status show_steps(tl_cuda_exec *x, const tl_stage *stage, tl_step_observer *observer,
                            void *argument, tl_diag *diag)
{
    for (int i = stage->first_step; i < tl_stage_end(stage); i++) {
        if (!tl_cuda_fused_kernel(&x->program, stage))
            TL_TRY(tl_cuda_queue_step(x, i, diag));
        if (tl_cuda_is_due(x, i) && !reads_list(&x->program.steps[i]))
            TL_TRY(show_step(x, x->program.plan.steps.items[i].node, observer, argument, diag));
    }
    return TL_OK;
}

/* The kernel runs all its blocks, and stores the local tensors of one, as its last turn left them.
 */
static tl_status show_fused(tl_cuda_exec *x, const tl_stage *stage, tl_step_observer *observer,
                            void *argument, tl_diag *diag)
{
    int64_t block;
    for (int n = 0; (block = tl_stage_sampled_block(stage, n, TL_INSPECTED_BLOCKS)) >= 0; n++) {
        x->shown_block = block;
        tl_status status = tl_cuda_queue_rounds(x, stage, 0, 1, diag);
        x->shown_block = -1;
        TL_TRY(status);
        tl_cuda_move_to(x, stage, block, tl_stage_turn_count(stage) - 1);
        TL_TRY(show_steps(x, stage, observer, argument, diag));
    }
    return TL_OK;
}

/* Shows the first round, one in the middle and the last. */
static tl_status show_rounds(tl_cuda_exec *x, const tl_stage *stage, tl_step_observer *observer,
                             void *argument, tl_diag *diag)
{
    int64_t last = tl_cuda_round_count(x, stage) - 1, done = 0;
    for (int n = 0; n < TL_INSPECTED_BLOCKS; n++) {
        int64_t round = last * n / (TL_INSPECTED_BLOCKS - 1);
        if (round < done)
            continue;
        TL_TRY(tl_cuda_queue_rounds(x, stage, done, round, diag));
        TL_TRY(tl_cuda_start_round(x, stage, round, diag));
        TL_TRY(show_steps(x, stage, observer, argument, diag));
        done = round + 1;
    }
    return TL_OK;
}

/* How tensor cores round is not documented, so the steps of a narrow type are not shown. */
tl_status tl_cuda_inspect(tl_exec *exec, tl_step_observer *observer, void *argument, tl_diag *diag)
{
    tl_cuda_exec *x = (tl_cuda_exec *)exec;
    const tl_plan *plan = &x->program.plan;
    if (tl_type_is_narrow(plan->graph->dtype))
        return TL_OK;
    TL_TRY(tl_cuda_get_ready(x, diag));
    for (const tl_stage *stage = plan->stages.items; stage < TL_END(plan->stages); stage++)
        TL_TRY((tl_cuda_fused_kernel(&x->program, stage) ? show_fused : show_rounds)(
            x, stage, observer, argument, diag));
    return TL_OK;
}
