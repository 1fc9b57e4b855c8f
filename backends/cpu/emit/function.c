/* A nest's loops, and the life of its accumulators. */
#include "backends/cpu/emit/function.h"

#include <math.h>

#include "backends/codegen/machine.h"
#include "backends/cpu/emit/writer.h"
#include "ir/edit.h"

/* Values that a loop or a branch hands on. */
typedef struct {
    LLVMValueRef *values;
    int count;
} carried;

/* The current block has just branched to this one. */
static void open_scope(tl_writer *w, LLVMBasicBlockRef block)
{
    w->scopes[w->depth].block = LLVMGetInsertBlock(w->e.builder);
    w->scopes[++w->depth].id = ++w->scopes_opened;
    LLVMPositionBuilderAtEnd(w->e.builder, block);
}

static void close_scope(tl_writer *w, LLVMBasicBlockRef next)
{
    w->depth--;
    LLVMPositionBuilderAtEnd(w->e.builder, next);
}

static LLVMValueRef start_phi(tl_writer *w, LLVMValueRef value, LLVMBasicBlockRef from)
{
    LLVMValueRef phi = LLVMBuildPhi(w->e.builder, LLVMTypeOf(value), "");
    LLVMAddIncoming(phi, &value, &from, 1);
    return phi;
}

typedef struct {
    int index;
    LLVMBasicBlockRef head;
    LLVMValueRef *phis;
} open_loop;

/* Every loop runs at least once. */
static open_loop begin_loop(tl_writer *w, tl_nest_loop spec, carried state)
{
    LLVMValueRef from =
        spec.from ? tl_write(w, spec.from, 0, TL_FORM_POSITION) : LLVMConstNull(w->integer);
    open_loop loop = {spec.index, tl_writer_new_block(w),
                      TL_NEW(w->arena, LLVMValueRef, state.count)};
    LLVMBasicBlockRef before = LLVMGetInsertBlock(w->e.builder);
    LLVMBuildBr(w->e.builder, loop.head);
    open_scope(w, loop.head);
    w->depth_of[spec.index] = w->depth;
    w->counter[spec.index] = start_phi(w, from, before);
    for (int i = 0; i < state.count; i++)
        state.values[i] = loop.phis[i] = start_phi(w, state.values[i], before);
    return loop;
}

/* The freeze costs nothing, but hides the induction from LLVM's strength reduction, which would
 * take most of the compile time to find what the cursors already do. */
static LLVMValueRef carry_on(tl_writer *w, LLVMValueRef phi, LLVMValueRef next)
{
    LLVMBasicBlockRef last = LLVMGetInsertBlock(w->e.builder);
    next = LLVMBuildFreeze(w->e.builder, next, "");
    LLVMAddIncoming(phi, &next, &last, 1);
    return next;
}

static void end_loop(tl_writer *w, open_loop loop, carried state, int64_t step, int64_t end)
{
    LLVMBuilderRef builder = w->e.builder;
    LLVMBasicBlockRef last = LLVMGetInsertBlock(builder), after = tl_writer_new_block(w);
    LLVMValueRef next =
        LLVMBuildNSWAdd(builder, w->counter[loop.index], tl_emit_integer(w->integer, step), "");
    next = carry_on(w, w->counter[loop.index], next);
    for (; w->cursors.count > 0; w->cursors.count--) {
        tl_cursor cursor = w->cursors.items[w->cursors.count - 1];
        carry_on(w, cursor.phi, tl_write_advance(w, cursor.cell, cursor.phi, cursor.stride * step));
    }
    for (int i = 0; i < state.count; i++)
        LLVMAddIncoming(loop.phis[i], &state.values[i], &last, 1);
    LLVMBuildCondBr(builder,
                    LLVMBuildICmp(builder, LLVMIntNE, next, tl_emit_integer(w->integer, end), ""),
                    loop.head, after);
    close_scope(w, after);
}

static int point_count(const tl_writer *w, tl_index_mask indices)
{
    int count = 1;
    TL_EACH_INDEX (index, indices & w->in_tile)
        count *= w->digit_count[index];
    return count;
}

static LLVMValueRef write_in_lanes(tl_writer *w, const tl_expr *expr, tl_point point)
{
    return tl_write(w, expr, point,
                    w->nest->vector == TL_NO_INDEX ? TL_FORM_VALUE : TL_FORM_WIDE_VALUE);
}

static LLVMValueRef identity(const tl_writer *w)
{
    const tl_nest *nest = w->nest;
    LLVMTypeRef type = nest->step.body->is_word ? w->word : w->real;
    if (nest->vector != TL_NO_INDEX)
        type = LLVMVectorType(type, (unsigned)nest->lanes);
    return nest->step.body->is_word ? LLVMConstNull(type)
                                    : tl_emit_real(type, tl_reducer_identity(nest->step.reducer));
}

static LLVMValueRef accumulate(tl_writer *w, LLVMValueRef so_far, tl_point point)
{
    const tl_step *step = &w->nest->step;
    if (step->reducer == TL_REDUCE_SUM && step->body->op == TL_OP_DOT2) {
        LLVMValueRef a = write_in_lanes(w, step->body->args[0], point);
        return tl_emit_add_dot2(&w->e, so_far, a, write_in_lanes(w, step->body->args[1], point));
    }
    return tl_emit_combine(&w->e, step->reducer, so_far, write_in_lanes(w, step->body, point));
}

static void write_prefetches(tl_writer *w, bool in_reduction)
{
    for (int i = 0; i < w->nest->prefetches.count; i++) {
        const tl_prefetch *prefetch = &w->nest->prefetches.items[i];
        if (in_reduction == ((prefetch->read->indices & w->nest->bound) != 0))
            tl_write_prefetch(w, prefetch, point_count(w, w->in_tile));
    }
}

static void write_turn(tl_writer *w, carried sums)
{
    bool is_along_reduction = tl_vector_is_bound(w->nest);
    for (tl_point point = 0; point < point_count(w, w->in_tile); point++) {
        int lanes = is_along_reduction ? tl_lanes_in_use(w, point) : w->nest->lanes;
        if (lanes <= 0)
            continue;
        LLVMValueRef *sum = &sums.values[point % sums.count], next = accumulate(w, *sum, point);
        *sum = lanes < w->nest->lanes
                   ? LLVMBuildSelect(w->e.builder, tl_lane_mask(w, point), next, *sum, "")
                   : next;
    }
}

/* Whole turns in a loop, then what is left under a mask. */
static void write_turns_along_lanes(tl_writer *w, carried sums)
{
    const tl_nest *nest = w->nest;
    int64_t extent = nest->step.indices[nest->vector].extent,
            step = (int64_t)nest->vectors * nest->lanes;
    int64_t whole = extent > step ? extent / step * step : 0;
    if (whole > 0) {
        w->cells_left = step;
        open_loop loop = begin_loop(w, (tl_nest_loop){.index = nest->vector}, sums);
        write_turn(w, sums);
        write_prefetches(w, true);
        end_loop(w, loop, sums, step, whole);
    }
    if (whole == extent)
        return;
    LLVMBasicBlockRef rest = tl_writer_new_block(w);
    LLVMBuildBr(w->e.builder, rest);
    open_scope(w, rest);
    w->depth_of[nest->vector] = w->depth;
    w->counter[nest->vector] = tl_emit_integer(w->integer, whole);
    w->cells_left = extent - whole;
    write_turn(w, sums);
    write_prefetches(w, true);
    close_scope(w, LLVMGetInsertBlock(w->e.builder));
}

static void write_bound_loops(tl_writer *w, int level, carried sums)
{
    const tl_nest *nest = w->nest;
    if (level == nest->loop_count) {
        write_turn(w, sums);
        write_prefetches(w, true);
    } else if (nest->loops[level].index == nest->vector) {
        write_turns_along_lanes(w, sums);
    } else {
        open_loop loop = begin_loop(w, nest->loops[level], sums);
        write_bound_loops(w, level + 1, sums);
        end_loop(w, loop, sums, 1, nest->step.indices[loop.index].extent);
    }
}

/* Under an epilogue that picks by position alone, as a causal mask does: whether any cell of the
 * tile wants the reduction. NULL under any other. */
static LLVMValueRef is_reduction_wanted(tl_writer *w, int points)
{
    const tl_expr *choice = w->nest->step.epilogue;
    if (!choice || choice->op != TL_OP_IF || w->nest->vector == TL_NO_INDEX ||
        tl_vector_is_bound(w->nest))
        return NULL;
    const tl_expr *condition = choice->args[0];
    if (!condition->is_boolean || condition->uses_tensors || condition->uses_reduced ||
        choice->args[1]->uses_reduced == choice->args[2]->uses_reduced)
        return NULL;
    LLVMBuilderRef builder = w->e.builder;
    LLVMValueRef any = NULL;
    for (tl_point point = 0; point < points; point++) {
        LLVMValueRef wants = tl_write(w, condition, point, TL_FORM_WIDE_TRUTH);
        wants = choice->args[1]->uses_reduced ? wants : LLVMBuildNot(builder, wants, "");
        any = any ? LLVMBuildOr(builder, any, wants, "") : wants;
    }
    LLVMTypeRef type = LLVMTypeOf(any);
    return tl_emit_intrinsic(&w->e, "llvm.vector.reduce.or", &type, 1, &any, 1);
}

static void write_reduction(tl_writer *w, int level, carried sums)
{
    for (int i = 0; i < sums.count; i++)
        sums.values[i] = identity(w);
    LLVMValueRef is_wanted = is_reduction_wanted(w, sums.count);
    w->hoists = true;
    if (!is_wanted) {
        write_bound_loops(w, level, sums);
        w->hoists = false;
        return;
    }
    LLVMBasicBlockRef before = LLVMGetInsertBlock(w->e.builder), work = tl_writer_new_block(w),
                      after = tl_writer_new_block(w);
    LLVMBuildCondBr(w->e.builder, is_wanted, work, after);
    open_scope(w, work);
    write_bound_loops(w, level, sums);
    w->hoists = false;
    LLVMBasicBlockRef last = LLVMGetInsertBlock(w->e.builder);
    LLVMBuildBr(w->e.builder, after);
    close_scope(w, after);
    for (int i = 0; i < sums.count; i++) {
        LLVMValueRef phi = start_phi(w, identity(w), before);
        LLVMAddIncoming(phi, &sums.values[i], &last, 1);
        sums.values[i] = phi;
    }
}

static LLVMValueRef combine_lanes(tl_writer *w, const LLVMValueRef *vectors)
{
    tl_reducer reducer = w->nest->step.reducer;
    LLVMValueRef total = vectors[0];
    for (int i = 1; i < w->nest->vectors; i++)
        total = tl_emit_combine(&w->e, reducer, total, vectors[i]);
    int *picks = TL_NEW(w->arena, int, w->nest->lanes);
    for (int lane = 0; lane < w->nest->lanes; lane++)
        picks[lane] = lane;
    for (int half = w->nest->lanes / 2; half >= 1; half /= 2) {
        LLVMValueRef low = tl_write_shuffle(w, total, NULL, picks, half);
        total = tl_emit_combine(&w->e, reducer, low,
                                tl_write_shuffle(w, total, NULL, picks + half, half));
    }
    return LLVMBuildExtractElement(w->e.builder, total, LLVMConstNull(w->word), "");
}

static LLVMValueRef final_value(tl_writer *w, tl_point point)
{
    const tl_expr *epilogue = w->nest->step.epilogue;
    if (!epilogue)
        return w->reduced[point];
    return tl_vector_is_bound(w->nest) ? tl_write(w, epilogue, point, TL_FORM_VALUE)
                                       : write_in_lanes(w, epilogue, point);
}

static void write_ending(tl_writer *w, carried sums)
{
    int step = tl_vector_is_bound(w->nest) ? w->nest->vectors : 1;
    for (tl_point point = 0; tl_vector_is_bound(w->nest) && point < sums.count; point += step)
        sums.values[point] = combine_lanes(w, &sums.values[point]);
    w->reduced = sums.values;
    tl_write_results(w, final_value, sums.count, step);
}

/* Accumulators that have seen nothing, for the first block to add to. */
static LLVMValueRef fresh_partials(tl_writer *w, int count)
{
    LLVMValueRef *values = TL_NEW(w->arena, LLVMValueRef, count);
    for (int i = 0; i < count; i++)
        values[i] = identity(w);
    LLVMValueRef all = LLVMConstArray2(LLVMTypeOf(values[0]), values, (uint64_t)count);
    LLVMValueRef global = LLVMAddGlobal(w->e.module, LLVMTypeOf(all), "");
    LLVMSetInitializer(global, all);
    LLVMSetGlobalConstant(global, true);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    return global;
}

/* Adding whole blocks' results, rather than carrying one sum on, keeps long sums accurate. */
static void write_block_ending(tl_writer *w, carried sums)
{
    const tl_nest *nest = w->nest;
    LLVMBuilderRef builder = w->e.builder;
    LLVMTypeRef type = LLVMTypeOf(sums.values[0]);
    LLVMValueRef kept = tl_write_address(w, nest->partial, 0);
    LLVMValueRef earlier = LLVMBuildSelect(builder, tl_write(w, nest->is_first, 0, TL_FORM_TRUTH),
                                           fresh_partials(w, sums.count), kept, "");
    for (int i = 0; i < sums.count; i++)
        sums.values[i] =
            tl_emit_combine(&w->e, nest->step.reducer, sums.values[i],
                            tl_write_load(w, type, tl_write_advance(w, type, earlier, i)));
    LLVMBasicBlockRef keep = tl_writer_new_block(w), finish = tl_writer_new_block(w),
                      after = tl_writer_new_block(w);
    LLVMBuildCondBr(builder, tl_write(w, nest->is_last, 0, TL_FORM_TRUTH), finish, keep);
    open_scope(w, keep);
    for (int i = 0; i < sums.count; i++)
        tl_write_store(w, sums.values[i], tl_write_advance(w, type, kept, i));
    LLVMBuildBr(builder, after);
    LLVMPositionBuilderAtEnd(builder, finish);
    write_ending(w, sums);
    LLVMBuildBr(builder, after);
    close_scope(w, after);
}

static LLVMValueRef body_value(tl_writer *w, tl_point point)
{
    return write_in_lanes(w, w->nest->step.body, point);
}

static void write_tile(tl_writer *w, int level)
{
    const tl_nest *nest = w->nest;
    write_prefetches(w, false);
    if (nest->step.reducer == TL_REDUCE_NONE) {
        w->hoists = true;
        tl_write_results(w, body_value, point_count(w, w->in_tile), 1);
        return;
    }
    carried sums = {.count = point_count(w, ~(nest->unrolled & nest->bound))};
    sums.values = TL_NEW(w->arena, LLVMValueRef, sums.count);
    int bytes =
        nest->lanes *
        tl_element_size(nest->partial ? nest->partial->tensor->element : TL_REAL, w->e.dtype);
    for (int at = 0; nest->partial && at < sums.count * bytes; at += TL_CACHE_LINE)
        tl_write_prefetch_of(w, tl_write_advance(w, LLVMInt8TypeInContext(w->e.context),
                                                 tl_write_address(w, nest->partial, 0), at));
    write_reduction(w, level, sums);
    if (nest->partial)
        write_block_ending(w, sums);
    else
        write_ending(w, sums);
}

static void write_free_loops(tl_writer *w, int level)
{
    const tl_nest *nest = w->nest;
    if (level == nest->loop_count || (nest->bound & tl_index_bit(nest->loops[level].index))) {
        write_tile(w, level);
        return;
    }
    open_loop loop = begin_loop(w, nest->loops[level], (carried){0});
    write_free_loops(w, level + 1);
    end_loop(w, loop, (carried){0}, 1, nest->step.indices[loop.index].extent);
}

static void add_digit(tl_writer *w, int index, int count)
{
    w->digit_unit[index] = point_count(w, w->in_tile);
    w->digit_count[index] = count;
    w->in_tile |= tl_index_bit(index);
}

/* The vector counts fastest and the bound indices slowest, so a point's accumulator is its number
 * modulo how many there are. */
static void number_points(tl_writer *w)
{
    const tl_nest *nest = w->nest;
    w->tile = (tl_tile){.vector = nest->vector, .lanes = nest->lanes, .unrolled = nest->unrolled};
    if (nest->vector != TL_NO_INDEX) {
        w->cells_left = nest->step.indices[nest->vector].extent;
        w->tile.cells[nest->vector] = (int)fmin((double)w->cells_left, nest->vectors * nest->lanes);
        add_digit(w, nest->vector, nest->vectors);
    }
    for (int is_bound = 0; is_bound < 2; is_bound++)
        for (int index = nest->step.index_count - 1; index >= 0; index--)
            if (nest->unrolled & (is_bound ? nest->bound : ~nest->bound) & tl_index_bit(index)) {
                w->tile.cells[index] = (int)nest->step.indices[index].extent;
                add_digit(w, index, w->tile.cells[index]);
            }
}

/* Whether some position that differs across the lanes may not fit 32 bits. */
static bool needs_long_lanes(const tl_writer *w, const tl_expr *expr, bool is_position)
{
    if (!expr)
        return false;
    if (is_position || expr->is_position) {
        tl_range range = tl_position_range(expr, w->nest->step.indices);
        if (range.low < INT32_MIN || range.high > INT32_MAX)
            return true;
    }
    for (int i = 0; tl_spans_lanes(w, expr) && i < expr->count; i++)
        if (needs_long_lanes(w, expr->args[i], expr->op == TL_OP_READ && i == 0))
            return true;
    return false;
}

LLVMValueRef tl_write_function(const tl_emitter *e, tl_arena *arena, const tl_nest *nest,
                               const char *name)
{
    tl_writer w = {.e = *e, .arena = arena, .nest = nest};
    w.real = e->dtype == TL_F64 ? LLVMDoubleTypeInContext(e->context)
                                : LLVMFloatTypeInContext(e->context);
    w.word = LLVMInt32TypeInContext(e->context);
    w.integer = LLVMInt64TypeInContext(e->context);
    bool is_long = needs_long_lanes(&w, nest->step.body, false) ||
                   needs_long_lanes(&w, nest->step.epilogue, false) ||
                   needs_long_lanes(&w, nest->result, false);
    w.lane_integer = is_long ? w.integer : w.word;
    number_points(&w);

    LLVMTypeRef pointer = LLVMPointerTypeInContext(e->context, 0),
                parameters[] = {pointer, pointer};
    w.function = LLVMAddFunction(
        e->module, name, LLVMFunctionType(LLVMVoidTypeInContext(e->context), parameters, 2, false));
    tl_llvm_add_attribute(w.function, LLVMAttributeFunctionIndex, "nounwind", 0);
    LLVMPositionBuilderAtEnd(e->builder, tl_writer_new_block(&w));
    write_free_loops(&w, 0);
    if (nest->is_streamed) /* or other threads could see later stores first */
        tl_emit_intrinsic(e, "llvm.x86.sse.sfence", NULL, 0, NULL, 0);
    LLVMBuildRetVoid(e->builder);
    return w.function;
}
