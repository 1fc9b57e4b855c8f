/* Each subscript is an equation for the tensor's axis, which is solved for one of the reader's
 * indices where it can be. What is left over is a condition, as in a piece:
 *
 *     X[x + dx]    gives   dX[a] = SUM dx. seed at x = a - dx
 *     K[h / 4]     gives   dK[a] = SUM r. seed at h = 4 a + r
 *     E[word[n]]   gives   dE[a] = SUM n. IF a == word[n] THEN seed ELSE 0
 */
#include "frontend/gradient/transpose.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "ir/linear.h"
#include "ir/recurrence.h"

typedef struct {
    tl_graph *graph;
    tl_node host;  /* the reader's indices, then the tensor's axes, then any that solving adds */
    int own_count; /* of the reader's */
    bool *is_solved;
    const tl_expr *seed;
    tl_expr_list subscripts, conditions;
} solver;

static const tl_expr *number(const solver *s, double value)
{
    return tl_const(s->graph, value);
}

static void require(solver *s, tl_op op, const tl_expr *a, const tl_expr *b)
{
    TL_PUSH(&s->graph->arena, s->conditions, tl_binary(s->graph, op, a, b));
}

static void substitute(solver *s, int index, const tl_expr *position)
{
    tl_graph *graph = s->graph;
    const tl_expr *old = tl_index_of(graph, index);
    tl_expr_list *lists[] = {&s->subscripts, &s->conditions};
    for (int list = 0; list < TL_COUNT(lists); list++)
        for (int i = 0; i < lists[list]->count; i++)
            lists[list]->items[i] = tl_expr_replace(graph, lists[list]->items[i], old, position);
    s->seed = tl_expr_replace(graph, s->seed, old, position);
    s->is_solved[index] = true;
}

/* Whether a factor of 0 is enough to make it 0: the other is a tensor's cell, or is kept finite. */
static bool is_plain_product(const tl_expr *seed)
{
    const tl_expr *slope = seed->op == TL_OP_MUL ? seed->args[1] : NULL;
    return slope && seed->args[0]->tensor &&
           (slope->op == TL_OP_IF ? slope->args[1] : slope)->tensor;
}

/* Whether the seed is 0 outside that index's extent, since a factor reads 0 there. */
static bool vanishes_outside(const solver *s, const tl_expr *seed, int index)
{
    if (is_plain_product(seed))
        return vanishes_outside(s, seed->args[0], index) ||
               vanishes_outside(s, seed->args[1], index);
    for (int axis = 0; seed->tensor && axis < seed->count; axis++)
        if (seed->args[axis] == tl_index_of(s->graph, index) &&
            seed->tensor->indices[axis].extent == s->host.indices[index].extent)
            return true;
    return false;
}

static void assign(solver *s, int index, const tl_expr *position)
{
    tl_range range = tl_position_range(position, s->host.indices);
    double extent = (double)s->host.indices[index].extent;
    bool needs_bounds = !vanishes_outside(s, s->seed, index);
    const tl_expr *real =
        position->tensor ? tl_cast(s->graph, position, tl_real_type(s->graph)) : position;
    substitute(s, index, position);
    if (needs_bounds && range.low < 0)
        require(s, TL_OP_GE, real, number(s, 0));
    if (needs_bounds && range.high >= extent)
        require(s, TL_OP_LT, real, number(s, extent));
}

/* The longest of the reader's indices with which a position moves evenly. */
static int choose_unknown(const solver *s, const tl_expr *position, int64_t *stride)
{
    int best = TL_NO_INDEX;
    TL_EACH_INDEX (index, position->indices & (tl_index_bit(s->own_count) - 1)) {
        int64_t own;
        if (tl_offset_stride(position, index, &own) && own != 0 &&
            (best == TL_NO_INDEX || s->host.indices[index].extent > s->host.indices[best].extent)) {
            best = index;
            *stride = own;
        }
    }
    return best;
}

static const tl_expr *difference(const solver *s, const tl_expr *a, const tl_expr *b, int64_t sign)
{
    return tl_offset_normalize(
        s->graph,
        tl_offset_add(s->graph, tl_offset_add(s->graph, number(s, 0), a, sign), b, -sign));
}

static const tl_expr *new_index(solver *s, double extent, const char *name)
{
    tl_index index = {.extent = (int64_t)extent, .name = name};
    return tl_index_of(s->graph, tl_node_add_index(s->graph, &s->host, index));
}

/* The index with the largest stride, if all the rest stays under that stride, as in a reshape. */
static int leading_digit(const solver *s, const tl_expr *position, int64_t *stride)
{
    TL_EACH_INDEX (index, position->indices & (tl_index_bit(s->own_count) - 1)) {
        tl_range rest = tl_position_range_from(position, s->host.indices, index);
        if (tl_offset_stride(position, index, stride) && *stride > 1 &&
            rest.high - rest.low < (double)*stride)
            return index;
    }
    return TL_NO_INDEX;
}

/* position = target */
static void solve(solver *s, const tl_expr *position, const tl_expr *target)
{
    tl_graph *graph = s->graph;
    int64_t stride = 0;
    int digit = position->is_position ? leading_digit(s, position, &stride) : TL_NO_INDEX;
    int index = digit != TL_NO_INDEX || !position->is_position
                    ? digit
                    : choose_unknown(s, position, &stride);
    bool has_unknown = position->indices & (tl_index_bit(s->own_count) - 1);
    if (index != TL_NO_INDEX) {
        const tl_expr *rest = tl_offset_normalize(
            graph, tl_expr_replace(graph, position, tl_index_of(graph, index), number(s, 0)));
        const tl_expr *low = number(s, tl_position_range(rest, s->host.indices).low),
                      *size = number(s, (double)llabs(stride));
        const tl_expr *steps =
            difference(s, target, index == digit ? low : rest, stride > 0 ? 1 : -1);
        const tl_expr *left = tl_binary(graph, TL_OP_MOD, steps, size);
        assign(s, index,
               llabs(stride) == 1 ? steps : tl_binary(graph, TL_OP_FLOOR_DIV, steps, size));
        if (index == digit)
            solve(s, difference(s, rest, low, 1), left);
        else if (llabs(stride) > 1)
            require(s, TL_OP_EQ, left, number(s, 0));
    } else if (position->op == TL_OP_FLOOR_DIV && has_unknown) {
        double size = position->args[1]->value;
        solve(s, position->args[0],
              tl_offset_add(graph, new_index(s, size, "within"), target, (int64_t)size));
    } else if (position->op == TL_OP_MOD && has_unknown) {
        double size = position->args[1]->value;
        tl_range range = tl_position_range(position->args[0], s->host.indices);
        double first = floor(range.low / size);
        const tl_expr *turn = tl_offset_shift(
            graph, new_index(s, floor(range.high / size) - first + 1, "turn"), (int64_t)first);
        if (tl_position_range(target, s->host.indices).high >= size)
            require(s, TL_OP_LT, target, position->args[1]);
        solve(s, position->args[0], tl_offset_add(graph, target, turn, (int64_t)size));
    } else {
        require(s, TL_OP_EQ, target,
                position->tensor ? tl_cast(graph, position, tl_real_type(graph)) : position);
    }
}

static const tl_expr *axis_index(const solver *s, int axis)
{
    return tl_index_of(s->graph, s->own_count + axis);
}

/* The adjoints of a recurrence must step along the same axes. */
static void solve_for_step(solver *s, int axis)
{
    const tl_expr *subscript = s->subscripts.items[axis];
    for (int index = 0; index < s->own_count; index++)
        if (s->host.indices[index].loop && tl_follows_index(subscript, index)) {
            const tl_expr *rest =
                tl_expr_replace(s->graph, subscript, tl_index_of(s->graph, index), number(s, 0));
            assign(s, index, difference(s, axis_index(s, axis), rest, 1));
            s->subscripts.items[axis] = axis_index(s, axis);
            return;
        }
}

static bool is_used_as_value(const tl_expr *expr, int index)
{
    for (int i = 0; i < expr->count; i++)
        if (!(expr->tensor && expr->args[i]->op == TL_OP_INDEX) &&
            is_used_as_value(expr->args[i], index))
            return true;
    return expr->op == TL_OP_INDEX && expr->index == index;
}

/* A look-up can take the place only of a bare subscript. `skipped` is the condition that has it. */
static bool is_only_subscript(const solver *s, int index, int skipped)
{
    for (int i = 0; i < s->conditions.count; i++)
        if (i != skipped && is_used_as_value(s->conditions.items[i], index))
            return false;
    return !is_used_as_value(s->seed, index);
}

/* A piece that writes through `a == position` is read back from there, with no sum over a. */
static void follow_writes(solver *s, const tl_node *reader)
{
    const tl_expr *seed = s->seed;
    if (!reader->reducer || seed->op != TL_OP_IF || reader->body->op != TL_OP_IF ||
        seed->args[0] != reader->body->args[0] || !tl_expr_is_const(seed->args[2], 0))
        return;
    const tl_expr *writes = seed->args[0];
    int count = writes->op == TL_OP_MIN ? writes->count : 1;
    s->seed = seed->args[1];
    for (int i = 0; i < count; i++)
        TL_PUSH(&s->graph->arena, s->conditions,
                writes->op == TL_OP_MIN ? writes->args[i] : writes);
    for (int i = count - 1; i >= 0; i--) {
        const tl_expr *test = s->conditions.items[i];
        if (test->op != TL_OP_EQ || test->args[0]->op != TL_OP_INDEX)
            continue;
        int axis = test->args[0]->index;
        const tl_expr *position =
            test->args[1]->op == TL_OP_CAST ? test->args[1]->args[0] : test->args[1];
        bool is_read = false;
        for (int k = 0; k < s->subscripts.count; k++)
            is_read |= tl_expr_uses_index(s->subscripts.items[k], axis);
        if (is_read || position->type != TL_I64 || tl_expr_uses_index(position, axis) ||
            (position->tensor && !is_only_subscript(s, axis, i)))
            continue;
        s->conditions.items[i] = s->conditions.items[--s->conditions.count];
        assign(s, axis, position);
    }
}

/* On one factor alone if that has all their indices, so that a product of matrices stays one. */
static const tl_expr *apply_conditions(const solver *s)
{
    tl_graph *graph = s->graph;
    if (s->conditions.count == 0)
        return s->seed;
    const tl_expr *holds = tl_apply(graph, TL_OP_MIN, s->conditions.items, s->conditions.count);
    const tl_expr *seed = s->seed;
    if (is_plain_product(seed) && !holds->uses_tensors &&
        !(holds->indices & ~seed->args[0]->indices))
        return tl_binary(graph, TL_OP_MUL, tl_if(graph, holds, seed->args[0], number(s, 0)),
                         seed->args[1]);
    return tl_if(graph, holds, seed, number(s, 0));
}

tl_node *tl_transpose_load(tl_graph *graph, const tl_node *reader, const tl_expr *load,
                           const tl_expr *seed)
{
    solver s = {.graph = graph,
                .host = *reader,
                .own_count = reader->index_count,
                .is_solved = TL_NEW(&graph->arena, bool, reader->index_count),
                .seed = seed};
    s.host.fixpoint = NULL;
    tl_int_list axes = {0}, bound = {0};
    for (int axis = 0; axis < load->count; axis++) {
        TL_PUSH(&graph->arena, axes,
                tl_node_add_index(graph, &s.host, load->tensor->indices[axis]));
        TL_PUSH(&graph->arena, s.subscripts, load->args[axis]);
    }
    follow_writes(&s, reader);
    for (int axis = 0; axis < load->count; axis++)
        if (load->tensor->indices[axis].loop)
            solve_for_step(&s, axis);
    for (int turn = 0; turn < 2 * load->count; turn++) { /* bare indices first */
        int axis = turn % load->count;
        assert(axis < s.subscripts.count);
        const tl_expr *subscript = s.subscripts.items[axis];
        if (subscript->op == TL_OP_INDEX && subscript->index < s.own_count)
            assign(&s, subscript->index, axis_index(&s, axis));
        else if (turn >= load->count && subscript != axis_index(&s, axis))
            solve(&s, subscript, axis_index(&s, axis));
    }
    for (int i = 0; i < s.host.index_count; i++)
        if (i < s.own_count ? !s.is_solved[i] : i >= s.own_count + load->count)
            TL_PUSH(&graph->arena, bound, i);
    return tl_extract_as(graph, &s.host, apply_conditions(&s), TL_REDUCE_SUM, axes, bound)->tensor;
}
