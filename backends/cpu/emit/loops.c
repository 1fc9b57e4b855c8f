/* Scopes, and loops that carry values from turn to turn. */
#include "backends/cpu/emit/writer.h"

void tl_open_scope(tl_writer *w, LLVMBasicBlockRef block)
{
    w->scopes[w->depth].block = LLVMGetInsertBlock(w->e.builder);
    w->scopes[++w->depth].id = ++w->scopes_opened;
    LLVMPositionBuilderAtEnd(w->e.builder, block);
}

void tl_close_scope(tl_writer *w, LLVMBasicBlockRef next)
{
    w->depth--;
    LLVMPositionBuilderAtEnd(w->e.builder, next);
}

LLVMValueRef tl_start_phi(tl_writer *w, LLVMValueRef value, LLVMBasicBlockRef from)
{
    LLVMValueRef phi = LLVMBuildPhi(w->e.builder, LLVMTypeOf(value), "");
    LLVMAddIncoming(phi, &value, &from, 1);
    return phi;
}

/* Where a run of turns that starts here stops for a flush, or for good. */
static LLVMValueRef stop_after(tl_writer *w, const tl_open_loop *loop, LLVMValueRef start)
{
    LLVMValueRef ends[] = {
        LLVMBuildAdd(w->e.builder, start,
                     tl_emit_integer(w->integer, w->nest->flush.turns * loop->step), ""),
        loop->end};
    return tl_emit_intrinsic(&w->e, "llvm.smin", &w->integer, 1, ends, 2);
}

/* Where the turn starts that has that position, kept within those two. */
static LLVMValueRef turn_of(tl_writer *w, const tl_expr *position, int64_t step, LLVMValueRef first,
                            LLVMValueRef last)
{
    LLVMValueRef pair[] = {tl_write(w, position, 0, TL_FORM_POSITION), first};
    pair[0] = tl_emit_intrinsic(&w->e, "llvm.smax", &w->integer, 1, pair, 2);
    pair[1] = last;
    LLVMValueRef kept = tl_emit_intrinsic(&w->e, "llvm.smin", &w->integer, 1, pair, 2);
    return LLVMBuildSub(w->e.builder, kept,
                        LLVMBuildURem(w->e.builder, kept, tl_emit_integer(w->integer, step), ""),
                        "");
}

tl_open_loop tl_begin_loop(tl_writer *w, tl_nest_loop spec, int64_t step, int64_t end,
                           tl_carried state)
{
    LLVMValueRef from =
        spec.from ? tl_write(w, spec.from, 0, TL_FORM_POSITION) : LLVMConstNull(w->integer);
    LLVMValueRef last = tl_emit_integer(w->integer, end - step);
    if (spec.first_wanted)
        from = turn_of(w, spec.first_wanted, step, from, last);
    if (spec.last_wanted)
        last = turn_of(w, spec.last_wanted, step, from, last);
    tl_open_loop loop = {
        .index = spec.index,
        .step = step,
        .end = LLVMBuildAdd(w->e.builder, last, tl_emit_integer(w->integer, step), ""),
        .head = tl_writer_new_block(w),
        .state = state,
        .phis = TL_NEW(w->arena, LLVMValueRef, state.count)};
    bool flushes = w->nest->flush.turns > 0 && w->nest->flush.index == spec.index;
    LLVMValueRef stop = flushes ? stop_after(w, &loop, from) : NULL;
    LLVMBasicBlockRef before = LLVMGetInsertBlock(w->e.builder);
    LLVMBuildBr(w->e.builder, loop.head);
    tl_open_scope(w, loop.head);
    w->depth_of[spec.index] = w->depth;
    w->counter[spec.index] = tl_start_phi(w, from, before);
    loop.stop = stop ? tl_start_phi(w, stop, before) : NULL;
    for (int i = 0; i < state.count; i++)
        state.values[i] = loop.phis[i] = tl_start_phi(w, state.values[i], before);
    return loop;
}

/* The blocks that go round again: the loop's last, and the one that flushes, if any. */
typedef struct {
    LLVMBasicBlockRef blocks[2];
    unsigned count;
} latches;

static void carry(LLVMValueRef phi, latches from, LLVMValueRef usually, LLVMValueRef after_flush)
{
    LLVMAddIncoming(phi, (LLVMValueRef[]){usually, after_flush}, from.blocks, from.count);
}

/* The freeze costs nothing, but hides the induction from LLVM's strength reduction, which would
 * take most of the compile time to find what the cursors already do. */
static LLVMValueRef carry_position(tl_writer *w, LLVMValueRef phi, latches from, LLVMValueRef next)
{
    next = LLVMBuildFreeze(w->e.builder, next, "");
    carry(phi, from, next, next);
    return next;
}

static void branch_until(tl_writer *w, LLVMValueRef counter, LLVMValueRef end,
                         LLVMBasicBlockRef again, LLVMBasicBlockRef after)
{
    LLVMBuildCondBr(w->e.builder, LLVMBuildICmp(w->e.builder, LLVMIntNE, counter, end, ""), again,
                    after);
}

void tl_end_loop(tl_writer *w, const tl_open_loop *loop)
{
    LLVMBuilderRef builder = w->e.builder;
    latches from = {{LLVMGetInsertBlock(builder)}, 1};
    if (loop->stop)
        from.blocks[from.count++] = tl_writer_new_block(w);
    LLVMValueRef counter = w->counter[loop->index];
    LLVMValueRef next = carry_position(
        w, counter, from,
        LLVMBuildNSWAdd(builder, counter, tl_emit_integer(w->integer, loop->step), ""));
    for (; w->cursors.count > 0; w->cursors.count--) {
        tl_cursor cursor = w->cursors.items[w->cursors.count - 1];
        carry_position(w, cursor.phi, from,
                       tl_write_advance(w, cursor.cell, cursor.phi, cursor.stride * loop->step));
    }
    for (int i = 0; i < loop->state.count; i++)
        carry(loop->phis[i], from, loop->state.values[i], LLVMConstNull(LLVMTypeOf(loop->phis[i])));
    LLVMBasicBlockRef after = tl_writer_new_block(w);
    LLVMValueRef end = loop->end;
    branch_until(w, next, loop->stop ? loop->stop : end, loop->head, after);
    if (loop->stop) {
        LLVMPositionBuilderAtEnd(builder, after);
        after = tl_writer_new_block(w);
        branch_until(w, next, end, from.blocks[1], after);
        LLVMPositionBuilderAtEnd(builder, from.blocks[1]);
        tl_flush_sums(w, loop->state);
        carry(loop->stop, from, loop->stop, stop_after(w, loop, next));
        LLVMBuildBr(builder, loop->head);
    }
    tl_close_scope(w, after);
}
