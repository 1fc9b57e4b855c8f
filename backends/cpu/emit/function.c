/* A nest's loops, and the life of its accumulators. */
#include "backends/cpu/emit/function.h"

#include "backends/codegen/machine.h"
#include "backends/cpu/emit/writer.h"

LLVMValueRef tl_write_in_lanes(tl_writer *w, const tl_expr *expr, tl_point point, tl_form form)
{
    return (w->nest->vector == TL_NO_INDEX ? tl_write : tl_write_vector)(w, expr, point, form);
}

static LLVMValueRef write_in_lanes(tl_writer *w, const tl_expr *expr, tl_point point)
{
    return tl_write_in_lanes(w, expr, point,
                             tl_expr_is_whole(expr) ? TL_FORM_POSITION : TL_FORM_VALUE);
}

static bool finds_position(const tl_writer *w)
{
    return tl_reducer_finds_position(w->nest->step.reducer);
}

static LLVMValueRef identity(const tl_writer *w)
{
    const tl_nest *nest = w->nest;
    LLVMTypeRef type = tl_type_is_word(nest->step.body->type) ? w->word
                       : nest->has_wide_accumulators ? LLVMDoubleTypeInContext(w->e.context)
                                                     : w->real;
    if (nest->vector != TL_NO_INDEX)
        type = LLVMVectorType(type, (unsigned)nest->lanes);
    return tl_reducer_start(w, type);
}

static LLVMValueRef accumulate(tl_writer *w, LLVMValueRef so_far, tl_point point)
{
    const tl_step *step = &w->nest->step;
    if (step->reducer == TL_REDUCE_SUM && step->body->op == TL_OP_DOT2) {
        LLVMValueRef a = write_in_lanes(w, step->body->args[0], point);
        return tl_emit_add_dot2(&w->e, so_far, a, write_in_lanes(w, step->body->args[1], point));
    }
    LLVMValueRef term = tl_convert(w, write_in_lanes(w, step->body, point), LLVMTypeOf(so_far));
    return tl_emit_combine(&w->e, step->reducer, so_far, term);
}

static void write_prefetches(tl_writer *w, bool in_reduction)
{
    for (int i = 0; i < w->nest->prefetches.count; i++) {
        const tl_prefetch *prefetch = &w->nest->prefetches.items[i];
        if (in_reduction == ((prefetch->read->indices & w->nest->bound) != 0))
            tl_write_prefetch(w, prefetch, tl_point_count(w, w->in_tile));
    }
}

static void write_points(tl_writer *w, tl_carried sums, int count)
{
    bool is_along_reduction = tl_vector_is_bound(w->nest);
    for (int i = 0; i < count * tl_sliding_row_count(w); i++) {
        tl_point point = i % count;
        int lanes = is_along_reduction ? tl_lanes_in_use(w, point) : w->nest->lanes;
        if (lanes <= 0 || !tl_share_sliding_row(w, point, i / count))
            continue;
        if (finds_position(w)) {
            tl_offer_position(w, sums, point, lanes);
            continue;
        }
        LLVMValueRef *sum = &sums.values[point % sums.count], next = accumulate(w, *sum, point);
        *sum = lanes < w->nest->lanes
                   ? LLVMBuildSelect(w->e.builder, tl_lane_mask(w, point), next, *sum, "")
                   : next;
    }
}

static void write_turn(tl_writer *w, tl_carried sums)
{
    write_points(w, sums, tl_point_count(w, w->in_tile));
    write_prefetches(w, true);
}

static void write_unrolled_turns(tl_writer *w, tl_nest_loop spec, tl_carried sums)
{
    const tl_unrolling *unrolling = &w->nest->unrolling;
    if (unrolling->lead_end > 0) {
        tl_open_loop lead = tl_begin_loop(w, unrolling->lead, 1, unrolling->lead_end, sums);
        write_points(w, sums, sums.count);
        tl_end_loop(w, &lead);
    }
    tl_open_loop loop =
        tl_begin_loop(w, spec, unrolling->terms, w->nest->step.indices[spec.index].extent, sums);
    write_turn(w, sums);
    tl_end_loop(w, &loop);
}

/* Whole turns in a loop, then what is left under a mask. */
static void write_turns_along_lanes(tl_writer *w, tl_nest_loop spec, tl_carried sums)
{
    const tl_nest *nest = w->nest;
    int64_t extent = nest->step.indices[nest->vector].extent,
            step = (int64_t)nest->vectors * nest->lanes;
    int64_t whole = extent > step ? extent / step * step : 0;
    if (whole > 0) {
        w->cells_left = step;
        tl_open_loop loop = tl_begin_loop(w, spec, step, whole, sums);
        write_turn(w, sums);
        tl_end_loop(w, &loop);
    }
    if (whole == extent)
        return;
    LLVMBasicBlockRef rest = tl_writer_new_block(w);
    LLVMBuildBr(w->e.builder, rest);
    tl_open_scope(w, rest);
    w->depth_of[nest->vector] = w->depth;
    w->counter[nest->vector] = tl_emit_integer(w->integer, whole);
    w->cells_left = extent - whole;
    write_turn(w, sums);
    tl_close_scope(w, LLVMGetInsertBlock(w->e.builder));
}

static tl_open_loop begin_level(tl_writer *w, int level, tl_carried state)
{
    tl_nest_loop spec = w->nest->loops[level];
    return tl_begin_loop(w, spec, 1, w->nest->step.indices[spec.index].extent, state);
}

static void write_bound_loops(tl_writer *w, int level, tl_carried sums)
{
    const tl_nest *nest = w->nest;
    if (level == nest->loop_count) {
        write_turn(w, sums);
    } else if (nest->loops[level].index == nest->vector) {
        write_turns_along_lanes(w, nest->loops[level], sums);
    } else if (nest->unrolling.terms && level == nest->loop_count - 1) {
        write_unrolled_turns(w, nest->loops[level], sums);
    } else {
        tl_open_loop loop = begin_level(w, level, sums);
        write_bound_loops(w, level + 1, sums);
        tl_end_loop(w, &loop);
    }
}

/* Under an epilogue that picks by position alone, as a causal mask does: whether any cell of the
 * tile wants the reduction. NULL under any other. */
static LLVMValueRef is_reduction_wanted(tl_writer *w, int points)
{
    const tl_expr *choice = w->nest->step.epilogue;
    if (!choice || choice->op != TL_OP_IF || w->nest->is_wanted || w->nest->vector == TL_NO_INDEX ||
        tl_vector_is_bound(w->nest))
        return NULL;
    const tl_expr *condition = choice->args[0];
    if (!condition->is_boolean || condition->uses_tensors || condition->uses_reduced ||
        choice->args[1]->uses_reduced == choice->args[2]->uses_reduced)
        return NULL;
    LLVMBuilderRef builder = w->e.builder;
    LLVMValueRef any = NULL;
    for (tl_point point = 0; point < points; point++) {
        LLVMValueRef wants = tl_write_vector(w, condition, point, TL_FORM_TRUTH);
        wants = choice->args[1]->uses_reduced ? wants : LLVMBuildNot(builder, wants, "");
        any = any ? LLVMBuildOr(builder, any, wants, "") : wants;
    }
    LLVMTypeRef type = LLVMTypeOf(any);
    return tl_emit_intrinsic(&w->e, "llvm.vector.reduce.or", &type, 1, &any, 1);
}

static void write_reduction(tl_writer *w, int level, tl_carried sums)
{
    for (int i = 0; i < sums.count; i++)
        sums.values[i] = identity(w);
    if (finds_position(w))
        tl_start_positions(w, sums);
    if (w->nest->flush.turns)
        tl_clear_totals(w, sums);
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
    tl_open_scope(w, work);
    write_bound_loops(w, level, sums);
    w->hoists = false;
    LLVMBasicBlockRef last = LLVMGetInsertBlock(w->e.builder);
    LLVMBuildBr(w->e.builder, after);
    tl_close_scope(w, after);
    for (int i = 0; i < sums.count; i++) {
        LLVMValueRef phi = tl_start_phi(w, identity(w), before);
        LLVMAddIncoming(phi, &sums.values[i], &last, 1);
        sums.values[i] = phi;
    }
}

static LLVMValueRef final_value(tl_writer *w, tl_point point)
{
    const tl_expr *epilogue = w->nest->step.epilogue;
    if (!epilogue)
        return w->reduced[point];
    return tl_vector_is_bound(w->nest) ? tl_write(w, epilogue, point, TL_FORM_VALUE)
                                       : write_in_lanes(w, epilogue, point);
}

/* The epilogue and the stores take a row of results as one vector, as they do in other nests. */
static void write_rows_of_results(tl_writer *w, tl_carried sums)
{
    int row = w->nest->row_of_results;
    tl_nest nest = *w->nest;
    nest.vector = row;
    nest.vectors = 1;
    while (nest.lanes / 2 >= w->digit_count[row])
        nest.lanes /= 2;
    nest.unrolled &= ~(nest.bound | tl_index_bit(row));
    tl_writer across = *w;
    across.nest = &nest;
    across.made = (tl_map){0};
    tl_number_points(&across);
    int count = tl_point_count(&across, across.in_tile);
    LLVMValueRef *rows = TL_NEW(w->arena, LLVMValueRef, count);
    for (tl_point point = 0; point < count; point++) {
        tl_point first = 0;
        TL_EACH_INDEX (index, nest.unrolled)
            first = tl_with_digit(w, first, index, tl_digit(&across, point, index));
        rows[point] = tl_combine_rows(w, sums.values + first, nest.lanes);
    }
    across.reduced = rows;
    tl_write_results(&across, final_value, count, 1);
}

static void write_ending(tl_writer *w, tl_carried sums)
{
    if (w->nest->row_of_results != TL_NO_INDEX) {
        write_rows_of_results(w, sums);
        return;
    }
    int step = tl_vector_is_bound(w->nest) ? w->nest->vectors : 1;
    if (finds_position(w)) {
        tl_settle_positions(w, sums);
        sums.count /= 2;
    } else if (tl_vector_is_bound(w->nest)) {
        for (tl_point point = 0; point < sums.count; point += step)
            sums.values[point] = tl_combine_lanes(w, w->nest->step.reducer, &sums.values[point]);
    }
    for (tl_point point = 0; w->nest->has_wide_accumulators && point < sums.count; point += step)
        sums.values[point] = tl_convert(w, sums.values[point],
                                        tl_emit_type_like(LLVMTypeOf(sums.values[point]), w->real));
    w->reduced = sums.values;
    tl_write_results(w, final_value, sums.count, step);
}

static void write_block_ending(tl_writer *w, tl_carried sums)
{
    LLVMBasicBlockRef after = tl_keep_partials(w, sums);
    write_ending(w, sums);
    LLVMBuildBr(w->e.builder, after);
    tl_close_scope(w, after);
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
        tl_write_results(w, body_value, tl_point_count(w, w->in_tile), 1);
        return;
    }
    tl_carried sums = {.count = tl_point_count(w, ~(nest->unrolled & nest->bound)) *
                                (1 + finds_position(w))};
    sums.values = TL_NEW(w->arena, LLVMValueRef, sums.count);
    int bytes = nest->lanes * (1 + nest->has_wide_partials) *
                (nest->partial ? tl_type_size(nest->partial->type) : 0);
    for (int at = 0; nest->partial && at < sums.count * bytes; at += TL_CACHE_LINE)
        tl_write_prefetch_of(w,
                             tl_write_advance(w, LLVMInt8TypeInContext(w->e.context),
                                              tl_write_address(w, nest->partial, 0), at),
                             true);
    write_reduction(w, level, sums);
    if (nest->flush.turns)
        tl_add_totals(w, sums);
    if (nest->partial)
        write_block_ending(w, sums);
    else
        write_ending(w, sums);
}

static LLVMValueRef unwanted_value(tl_writer *w, tl_point point)
{
    const tl_expr *value = w->nest->step.unwanted;
    return tl_vector_is_bound(w->nest) ? tl_write(w, value, point, TL_FORM_VALUE)
                                       : write_in_lanes(w, value, point);
}

static void write_tile_if_wanted(tl_writer *w, int level)
{
    const tl_nest *nest = w->nest;
    LLVMBuilderRef builder = w->e.builder;
    LLVMValueRef is_wanted = tl_write(w, nest->is_wanted, 0, TL_FORM_TRUTH);
    LLVMBasicBlockRef before = LLVMGetInsertBlock(builder), work = tl_writer_new_block(w),
                      skip = tl_writer_new_block(w), after = tl_writer_new_block(w);
    LLVMBuildCondBr(builder, is_wanted, work, skip);
    tl_open_scope(w, work);
    w->tile_depth = w->depth;
    write_tile(w, level);
    LLVMBuildBr(builder, after);
    tl_close_scope(w, before);
    tl_open_scope(w, skip);
    w->hoists = false;
    tl_write_results(w, unwanted_value, tl_point_count(w, ~(nest->unrolled & nest->bound)),
                     tl_vector_is_bound(nest) ? nest->vectors : 1);
    LLVMBuildBr(builder, after);
    tl_close_scope(w, after);
}

static void write_either_tile(tl_writer *w, int level)
{
    LLVMBuilderRef builder = w->e.builder;
    LLVMValueRef is_last = tl_write(w, w->nest->is_last_tile, 0, TL_FORM_TRUTH);
    LLVMBasicBlockRef before = LLVMGetInsertBlock(builder);
    LLVMBasicBlockRef ways[] = {tl_writer_new_block(w), tl_writer_new_block(w)},
                      after = tl_writer_new_block(w);
    LLVMBuildCondBr(builder, is_last, ways[1], ways[0]);
    tl_writer last = *w;
    last.nest = w->nest->last_tile;
    last.made = (tl_map){0};
    tl_number_points(&last);
    tl_find_sliding_read(&last);
    for (int way = 0; way < TL_COUNT(ways); way++) {
        tl_writer *writer = way ? &last : w;
        LLVMPositionBuilderAtEnd(builder, before);
        tl_open_scope(writer, ways[way]);
        writer->tile_depth = writer->depth;
        write_tile(writer, level);
        LLVMBuildBr(builder, after);
        tl_close_scope(writer, after);
    }
}

static void write_free_loops(tl_writer *w, int level)
{
    const tl_nest *nest = w->nest;
    if (level == nest->loop_count || (nest->bound & tl_index_bit(nest->loops[level].index))) {
        (nest->is_wanted   ? write_tile_if_wanted
         : nest->last_tile ? write_either_tile
                           : write_tile)(w, level);
        return;
    }
    tl_open_loop loop = begin_level(w, level, (tl_carried){0});
    write_free_loops(w, level + 1);
    tl_end_loop(w, &loop);
}

LLVMValueRef tl_write_function(const tl_emitter *e, tl_arena *arena, const tl_nest *nest,
                               const char *name)
{
    tl_writer w = {.e = *e, .arena = arena, .nest = nest};
    w.real = tl_emit_type(e, tl_widened(e->dtype));
    w.word = LLVMInt32TypeInContext(e->context);
    w.integer = LLVMInt64TypeInContext(e->context);
    tl_number_points(&w);
    tl_find_sliding_read(&w);

    LLVMTypeRef pointer = LLVMPointerTypeInContext(e->context, 0),
                parameters[] = {pointer, pointer};
    w.function = LLVMAddFunction(
        e->module, name, LLVMFunctionType(LLVMVoidTypeInContext(e->context), parameters, 2, false));
    tl_llvm_add_attribute(w.function, LLVMAttributeFunctionIndex, "nounwind", 0);
    LLVMPositionBuilderAtEnd(e->builder, tl_writer_new_block(&w));
    write_free_loops(&w, 0);
    LLVMBuildRetVoid(e->builder);
    return w.function;
}
