/* A region of folds as one kernel. A team of threads takes one block of the region through all its
 * steps, and keeps the local tensors in shared memory. */
#include "backends/cuda/emit/builder.h"
#include "backends/cuda/schedule/fused.h"
#include "ir/cost.h"
#include "support/integer.h"

static void place_locals(tl_kernel_builder *k, LLVMValueRef team)
{
    const tl_cuda_kernel *kernel = k->kernel;
    for (int i = 0; i < kernel->result_count; i++) {
        const tl_node *node = kernel->tensors.items[i];
        if (!node->is_local)
            continue;
        int64_t pitch = tl_local_pitch(node);
        LLVMTypeRef cell = tl_emit_type(k->e, node->type);
        tl_gpu_array all =
            tl_shared_array(k, cell, (int)pitch * kernel->threads / kernel->team_size);
        k->tensors[i] =
            tl_gpu_array_from(k, all, tl_counter_join(k, team, pitch, tl_counter(k, 0)));
    }
}

static void emit_member(const tl_kernel_builder *whole, const tl_cuda_kernel *member)
{
    tl_kernel_builder k = *whole;
    k.kernel = member;
    tl_gpu_loop turns = tl_loop_begin(&k, tl_counter(&k, member->blocks), NULL, 0);
    k.block = turns.trip;
    tl_emit_fold(&k);
    if (member->blocks > 1 && member->team_size > 1)
        tl_emit_barrier(&k); /* before the next turn overwrites the partial results */
    tl_loop_end(&k, &turns);
}

static void show_local(const tl_kernel_builder *k, int slot)
{
    const tl_node *node = k->kernel->tensors.items[slot];
    int64_t cells = (int64_t)tl_node_bytes(node) / tl_type_size(node->type);
    tl_gpu_array stored = {LLVMGetParam(k->function, (unsigned)slot),
                           .type = k->tensors[slot].type};
    int team = k->kernel->team_size;
    tl_gpu_loop loop = tl_loop_begin(k, tl_counter(k, tl_ceil_div(cells, team)), NULL, 0);
    LLVMValueRef cell =
        tl_counter_at_most(k, tl_counter_join(k, loop.trip, team, k->place), cells - 1);
    tl_gpu_array_store(k, stored, cell, tl_gpu_array_load(k, k->tensors[slot], cell, 1));
    tl_loop_end(k, &loop);
}

void tl_emit_rows(tl_kernel_builder *k)
{
    const tl_cuda_kernel *kernel = k->kernel;
    LLVMValueRef team = tl_counter_quotient(k, k->thread, kernel->team_size);
    LLVMValueRef block = tl_counter_at_most(
        k, tl_counter_join(k, k->block, kernel->threads / kernel->team_size, team),
        kernel->stage->block_count - 1);
    k->place = tl_counter_remainder(k, k->thread, kernel->team_size);
    int lanes = 0;
    for (int i = 0; i < kernel->stage->step_count; i++)
        if (kernel->members[i].team_size > 1)
            lanes = (int)tl_max(lanes, kernel->members[i].columns.lanes);
    if (kernel->team_size > TL_WARP && lanes > 0)
        k->partials = tl_shared_array(k, k->real, kernel->threads * lanes);
    tl_enter_block(k, block);
    place_locals(k, team);
    for (int i = 0; i < kernel->stage->step_count; i++) {
        if (i > 0)
            tl_emit_barrier(k);
        emit_member(k, &kernel->members[i]);
    }
    tl_gpu_branch shown = tl_when_begin(k, tl_block_is_shown(k, block), NULL, 0);
    for (int i = 0; i < kernel->result_count; i++)
        if (kernel->tensors.items[i]->is_local)
            show_local(k, i);
    tl_when_end(k, &shown);
}
