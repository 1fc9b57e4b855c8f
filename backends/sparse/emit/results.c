/* Where a join's values go: into registers while only bound indices change, and then into a dense
 * cell or the sparse row being gathered. */
#include "backends/codegen/shorthand.h"
#include "backends/sparse/emit/writer.h"
#include "ir/cost.h"

enum { TERMS_PER_PART = 128 }; /* of a sum in vectors, to keep it accurate in f32 */
enum {
    CHEAP_LATENCY = 4
}; /* of a value that is better computed for nothing than branched around */

static bool is_extreme(tl_reducer reducer)
{
    return reducer == TL_REDUCE_MAX || reducer == TL_REDUCE_MIN;
}

static bool has_bound_lanes(const tl_join_nest *nest)
{
    return nest->lanes >= nest->node->rank;
}

/* Then one point decides a cell. */
static bool asks_existence(const tl_join_nest *nest)
{
    return is_extreme(nest->reducer) && nest->value->op == TL_OP_CONST;
}

static bool counts_points(const tl_join_nest *nest)
{
    return nest->reducer == TL_REDUCE_SUM && nest->value->op == TL_OP_CONST;
}

bool tl_join_avoids_branches(const tl_join_nest *nest)
{
    if (nest->depth == 0 || nest->lanes >= 0)
        return false;
    if (nest->cell_level < nest->depth)
        return !asks_existence(nest) && tl_expr_latency(nest->value) <= CHEAP_LATENCY;
    return nest->target->is_sparse && nest->row_level < nest->depth &&
           tl_node_is_pattern(nest->target);
}

static tl_accumulator open_accumulator(const tl_join_writer *w, LLVMValueRef start)
{
    tl_accumulator a = {.reducer = w->nest->reducer, .type = LLVMTypeOf(start)};
    a.so_far = tl_join_variable(w, a.type, start);
    if (a.reducer == TL_REDUCE_SUM && a.type != element_type(a.type)) {
        a.total = tl_join_variable(w, a.type, start);
        a.terms = tl_join_variable(w, w->integer, tl_join_integer(w, TERMS_PER_PART));
    }
    return a;
}

static LLVMValueRef read_accumulator(const tl_join_writer *w, const tl_accumulator *a)
{
    LLVMValueRef so_far = tl_join_load(w, a->type, a->so_far);
    return a->total ? plus(w->e, tl_join_load(w, a->type, a->total), so_far) : so_far;
}

static void accumulate(const tl_join_writer *w, const tl_accumulator *a, LLVMValueRef value,
                       LLVMValueRef holds)
{
    value = LLVMBuildFPCast(w->builder, value, a->type, "");
    if (holds)
        value = choose(w->e, holds, value, tl_emit_real(a->type, tl_reducer_identity(a->reducer)));
    tl_join_store(w, tl_emit_combine(w->e, a->reducer, tl_join_load(w, a->type, a->so_far), value),
                  a->so_far);
    if (!a->total)
        return;
    LLVMValueRef left = bitwise(w->e, tl_join_load(w, w->integer, a->terms), LLVMSub, 1);
    tl_join_store(w, left, a->terms);
    LLVMBasicBlockRef after = tl_join_if(w, LLVMBuildIsNull(w->builder, left, ""));
    /* Volatile, so that this stays a branch, and the total stays out of the registers. */
    LLVMSetVolatile(LLVMBuildStore(w->builder, read_accumulator(w, a), a->total), true);
    tl_join_store(w, LLVMConstNull(a->type), a->so_far);
    tl_join_store(w, tl_join_integer(w, TERMS_PER_PART), a->terms);
    tl_join_go_on(w, after);
}

static LLVMValueRef is_better(const tl_join_writer *w, LLVMValueRef value, LLVMValueRef old)
{
    return tl_emit_compare(w->e, w->nest->reducer == TL_REDUCE_MAX ? TL_OP_GT : TL_OP_LT, value,
                           old);
}

/* Appends the key where `is_new`, without a branch. */
static void list_key(const tl_join_writer *w, LLVMValueRef key, LLVMValueRef is_new)
{
    LLVMValueRef count = tl_join_load(w, w->integer, w->count);
    LLVMValueRef step =
        is_new ? LLVMBuildZExt(w->builder, is_new, w->integer, "") : tl_join_integer(w, 1);
    tl_join_store_key(w, key, tl_join_element(w, w->key, w->keys, count));
    tl_join_store(w, LLVMBuildAdd(w->builder, count, step, ""), w->count);
}

/* Likewise, where it holds and the key is not seen yet. Gives whether it was not. */
static LLVMValueRef list_key_once(const tl_join_writer *w, LLVMValueRef key, LLVMValueRef holds)
{
    LLVMValueRef address = tl_join_element(w, w->byte, w->seen, key);
    LLVMValueRef seen = tl_join_load(w, w->byte, address);
    LLVMValueRef is_unseen = LLVMBuildIsNull(w->builder, seen, "");
    tl_join_store(
        w,
        holds ? LLVMBuildOr(w->builder, seen, LLVMBuildZExt(w->builder, holds, w->byte, ""), "")
              : tl_emit_integer(w->byte, 1),
        address);
    list_key(w, key, tl_join_both(w, holds, is_unseen));
    return is_unseen;
}

static void store_dense(const tl_join_writer *w, LLVMValueRef value)
{
    const tl_join_nest *nest = w->nest;
    LLVMValueRef offset = tl_join_integer(w, 0);
    for (int axis = 0; axis < nest->target->rank; axis++)
        offset = LLVMBuildAdd(w->builder,
                              bitwise(w->e, offset, LLVMMul, nest->target->indices[axis].extent),
                              w->indices[axis], "");
    LLVMTypeRef cell = nest->has_wide_cells ? w->wide : w->real;
    LLVMValueRef address = tl_join_element(w, cell, w->cells, offset);
    LLVMTypeRef type = tl_emit_type_like(LLVMTypeOf(value), cell);
    value = LLVMBuildFPCast(w->builder, value, type, "");
    if (nest->writes_every_cell || !nest->reducer) {
        tl_join_store(w, value, address);
        return;
    }
    LLVMValueRef old = tl_join_load(w, type, address);
    tl_join_store(w, tl_emit_combine(w->e, nest->reducer, old, value), address);
    if (nest->target->recursion && tl_node_is_pattern(nest->target))
        list_key(w, offset, is_better(w, value, old));
    else if (nest->target->recursion)
        list_key_once(w, offset, is_better(w, value, old));
}

static void gather(const tl_join_writer *w, LLVMValueRef value, LLVMValueRef holds)
{
    const tl_join_nest *nest = w->nest;
    LLVMValueRef key = w->indices[nest->target->rank - 1];
    LLVMValueRef background = real_like(value, nest->target->background);
    holds = tl_join_both(w, holds,
                         is_extreme(nest->reducer)
                             ? is_better(w, value, background)
                             : tl_emit_compare(w->e, TL_OP_NE, value, background));
    if (tl_node_is_pattern(nest->target)) {
        if (nest->has_distinct_keys)
            list_key(w, key, holds);
        else
            list_key_once(w, key, holds);
        return;
    }
    LLVMBasicBlockRef after = tl_join_if(w, holds);
    value = LLVMBuildFPCast(w->builder, value, w->wide, "");
    LLVMValueRef address =
        tl_join_element(w, w->wide, w->values,
                        nest->has_distinct_keys ? tl_join_load(w, w->integer, w->count) : key);
    if (nest->has_distinct_keys) {
        list_key(w, key, NULL);
    } else {
        LLVMValueRef both =
            tl_emit_combine(w->e, nest->reducer, tl_join_load(w, w->wide, address), value);
        value = choose(w->e, list_key_once(w, key, NULL), value, both);
    }
    tl_join_store(w, value, address);
    tl_join_go_on(w, after);
}

static void store_cell(const tl_join_writer *w, LLVMValueRef value, LLVMValueRef holds)
{
    if (w->nest->target->is_sparse)
        gather(w, value, holds);
    else
        store_dense(w, value);
}

void tl_join_open_cell(tl_join_writer *w)
{
    const tl_join_nest *nest = w->nest;
    LLVMTypeRef type = w->lanes                    ? LLVMVectorType(w->real, w->lanes)
                       : is_extreme(nest->reducer) ? w->real
                                                   : w->wide;
    w->cell =
        open_accumulator(w, counts_points(nest) ? tl_join_integer(w, 0)
                                                : tl_emit_real(type, nest->target->background));
    w->cell_is_done = tl_join_block(w);
}

void tl_join_close_cell(tl_join_writer *w)
{
    tl_join_go_on(w, w->cell_is_done);
    LLVMValueRef value = read_accumulator(w, &w->cell);
    if (counts_points(w->nest)) {
        LLVMValueRef sum =
            scaled(w->e, LLVMBuildSIToFP(w->builder, value, w->wide, ""), w->nest->value->value);
        value = tl_join_spread(
            w, choose(w->e, LLVMBuildIsNull(w->builder, value, ""), LLVMConstNull(w->wide), sum));
    }
    store_cell(w, value, NULL);
}

void tl_join_open_lanes(tl_join_writer *w)
{
    if (has_bound_lanes(w->nest))
        w->lane_cell = open_accumulator(w, tl_emit_real(LLVMVectorType(w->real, w->lanes),
                                                        tl_reducer_identity(w->nest->reducer)));
}

/* Halves a vector for as long as it can, and takes what is left lane by lane. */
static LLVMValueRef reduce_lanes(const tl_join_writer *w, LLVMValueRef vector)
{
    tl_reducer reducer = w->nest->reducer;
    unsigned count = lane_count(LLVMTypeOf(vector));
    LLVMValueRef *lanes = TL_NEW(w->arena, LLVMValueRef, count);
    for (unsigned i = 0; i < count; i++)
        lanes[i] = tl_emit_integer(w->key, i);
    for (; count % 2 == 0; count /= 2)
        vector = tl_emit_combine(
            w->e, reducer,
            LLVMBuildShuffleVector(w->builder, vector, vector, LLVMConstVector(lanes, count / 2),
                                   ""),
            LLVMBuildShuffleVector(w->builder, vector, vector,
                                   LLVMConstVector(lanes + count / 2, count / 2), ""));
    LLVMValueRef result = LLVMBuildExtractElement(w->builder, vector, lanes[0], "");
    for (unsigned i = 1; i < count; i++)
        result = tl_emit_combine(w->e, reducer, result,
                                 LLVMBuildExtractElement(w->builder, vector, lanes[i], ""));
    return result;
}

void tl_join_close_lanes(tl_join_writer *w)
{
    if (has_bound_lanes(w->nest))
        accumulate(w, &w->cell, reduce_lanes(w, read_accumulator(w, &w->lane_cell)), NULL);
}

void tl_join_open_row(tl_join_writer *w)
{
    tl_join_store(w, tl_join_integer(w, 0), w->count);
}

void tl_join_close_row(tl_join_writer *w)
{
    LLVMValueRef count = tl_join_load(w, w->integer, w->count);
    LLVMValueRef has_keys = LLVMBuildIsNotNull(w->builder, count, "");
    if (w->nest->copies_rows) {
        LLVMValueRef has_bits =
            tl_join_load(w, w->byte, tl_join_field(w, w->worker, offsetof(tl_worker, has_bits)));
        has_keys =
            LLVMBuildOr(w->builder, has_keys, LLVMBuildIsNotNull(w->builder, has_bits, ""), "");
    }
    LLVMBasicBlockRef after = tl_join_if(w, has_keys);
    for (int axis = 0; axis < w->nest->target->rank - 1; axis++)
        tl_join_store_key(
            w, w->indices[axis],
            tl_join_field(w, w->worker,
                          offsetof(tl_worker, prefix) + (size_t)axis * sizeof(int32_t)));
    LLVMValueRef args[] = {w->worker, LLVMBuildTrunc(w->builder, count, w->key, "")};
    tl_join_call(w, offsetof(tl_worker_calls, store), NULL, args, TL_COUNT(args));
    tl_join_go_on(w, after);
}

void tl_join_add_value(tl_join_writer *w, LLVMValueRef holds)
{
    const tl_join_nest *nest = w->nest;
    LLVMValueRef value = tl_join_spread(w, tl_join_expr(w, nest->value, TL_AS_VALUE));
    if (nest->cell_level == nest->depth) {
        store_cell(w, value, holds);
    } else if (counts_points(nest)) {
        LLVMValueRef step =
            holds ? LLVMBuildZExt(w->builder, holds, w->integer, "") : tl_join_integer(w, 1);
        tl_join_store(
            w, LLVMBuildAdd(w->builder, tl_join_load(w, w->integer, w->cell.so_far), step, ""),
            w->cell.so_far);
    } else {
        accumulate(w, has_bound_lanes(nest) ? &w->lane_cell : &w->cell, value, holds);
    }
    if (nest->cell_level < nest->depth && asks_existence(nest)) {
        LLVMBuildBr(w->builder, w->cell_is_done);
        LLVMPositionBuilderAtEnd(w->builder, tl_join_block(w));
    }
}
