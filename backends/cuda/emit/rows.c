/* A region of folds as one kernel. A team of threads takes one block of the region through all its
 * steps, and keeps the local tensors in shared memory. A block of a recurrence is a chain, whose
 * team does that once for each turn. */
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
    if (member->blocks > 1 && tl_team_spans_warps(member))
        tl_emit_barrier(&k); /* before the next turn overwrites the partial results */
    tl_loop_end(&k, &turns);
}

static void wait_for_team(const tl_kernel_builder *k)
{
    if (k->kernel->team_size > 1)
        tl_emit_barrier(k);
}

/* NULL if it runs in every turn. */
static LLVMValueRef is_due(const tl_kernel_builder *k, const tl_node *node)
{
    if (!node->recurrence)
        return NULL;
    tl_due_steps due = tl_due_steps_of(node);
    if (due.end - due.first == tl_stage_turn_count(k->kernel->stage))
        return NULL;
    LLVMValueRef now = k->origins[node->region->loop_count - 1];
    return LLVMBuildAnd(k->e->builder,
                        tl_emit_compare(k->e, TL_OP_GE, now, tl_counter(k, due.first)),
                        tl_emit_compare(k->e, TL_OP_LT, now, tl_counter(k, due.end)), "");
}

static void emit_members(const tl_kernel_builder *k)
{
    const tl_cuda_kernel *kernel = k->kernel;
    for (int i = 0; i < kernel->stage->step_count; i++) {
        if (i > 0 || kernel->kind == TL_KERNEL_CHAIN)
            wait_for_team(k);
        tl_gpu_branch due = tl_when_begin(k, is_due(k, kernel->members[i].step.node), NULL, 0);
        emit_member(k, &kernel->members[i]);
        tl_when_end(k, &due);
    }
}

/* The team stores a local tensor's cells there, or zeros if `from` is NULL. */
static void fill(const tl_kernel_builder *k, const tl_node *local, tl_gpu_array to,
                 const tl_gpu_array *from)
{
    int64_t cells = (int64_t)tl_node_bytes(local) / tl_type_size(local->type);
    int team = k->kernel->team_size;
    tl_gpu_loop loop = tl_loop_begin(k, tl_counter(k, tl_ceil_div(cells, team)), NULL, 0);
    LLVMValueRef cell = tl_counter_join(k, loop.trip, team, k->place);
    tl_gpu_branch inside =
        tl_when_begin(k, tl_emit_compare(k->e, TL_OP_LT, cell, tl_counter(k, cells)), NULL, 0);
    tl_gpu_array_store(k, to, cell,
                       from ? tl_gpu_array_load(k, *from, cell, 1) : LLVMConstNull(to.type));
    tl_when_end(k, &inside);
    tl_loop_end(k, &loop);
}

/* That many trips of `unroll` turns each. */
static void emit_turns(const tl_kernel_builder *k, int64_t first, int64_t trips, int unroll)
{
    const tl_stage *stage = k->kernel->stage;
    LLVMValueRef last = tl_counter(k, tl_stage_turn_count(stage) - 1);
    if (trips == 0)
        return;
    tl_gpu_loop loop = tl_loop_begin(k, tl_counter(k, trips), NULL, 0);
    for (int i = 0; i < unroll; i++) {
        LLVMValueRef turn = tl_counter_join(k, loop.trip, unroll, tl_counter(k, first + i));
        k->origins[stage->region->loop_count - 1] =
            stage->region->is_backward ? LLVMBuildNSWSub(k->e->builder, last, turn, "") : turn;
        emit_members(k);
    }
    tl_loop_end(k, &loop);
}

static void emit_chain(const tl_kernel_builder *k)
{
    const tl_cuda_kernel *kernel = k->kernel;
    for (int i = 0; i < kernel->result_count; i++)
        if (kernel->tensors.items[i]->steps.history > 0)
            fill(k, kernel->tensors.items[i], k->tensors[i], NULL);
    int64_t turns = tl_stage_turn_count(kernel->stage), rest = turns % kernel->unroll;
    emit_turns(k, 0, turns / kernel->unroll, kernel->unroll);
    emit_turns(k, turns - rest, rest, 1);
}

static void show_locals(const tl_kernel_builder *k, LLVMValueRef block)
{
    const tl_cuda_kernel *kernel = k->kernel;
    if (kernel->kind == TL_KERNEL_CHAIN)
        wait_for_team(k);
    tl_gpu_branch shown = tl_when_begin(k, tl_block_is_shown(k, block), NULL, 0);
    for (int i = 0; i < kernel->result_count; i++) {
        tl_gpu_array stored = {LLVMGetParam(k->function, (unsigned)i), .type = k->tensors[i].type};
        if (kernel->tensors.items[i]->is_local)
            fill(k, kernel->tensors.items[i], stored, &k->tensors[i]);
    }
    tl_when_end(k, &shown);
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
        k->partials = tl_partials_array(k, lanes);
    tl_enter_block(k, block);
    place_locals(k, team);
    if (kernel->kind == TL_KERNEL_CHAIN)
        emit_chain(k);
    else
        emit_members(k);
    show_locals(k, block);
}
