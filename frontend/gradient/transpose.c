/* Each subscript is an equation for the tensor's axis, which is solved for one of the reader's
 * indices where it can be. What is left over is a condition, as in a piece:
 *
 *     X[x + dx]    gives   dX[a] = SUM dx. seed at x = a - dx
 *     K[h / 4]     gives   dK[a] = SUM r. seed at h = 4 a + r
 *     E[word[n]]   gives   dE[a] = SUM n. IF a == word[n] THEN seed ELSE 0
 */
#include "frontend/gradient/transpose.h"

#include <assert.h>

#include "ir/linear.h"
#include "ir/recurrence.h"
#include "ir/solve.h"

/* The adjoints of a recurrence must step along the same axes. */
static void solve_for_step(tl_solver *s, int own_count, int axis)
{
    const tl_expr *subscript = s->positions.items[axis],
                  *target = tl_index_of(s->graph, own_count + axis);
    for (int index = 0; index < own_count; index++)
        if (s->host.indices[index].loop && tl_follows_index(subscript, index)) {
            const tl_expr *rest = tl_expr_replace(s->graph, subscript, tl_index_of(s->graph, index),
                                                  tl_const(s->graph, 0));
            tl_solver_assign(
                s, index, tl_offset_normalize(s->graph, tl_offset_add(s->graph, target, rest, -1)));
            s->positions.items[axis] = target;
            return;
        }
}

/* A look-up can take the place only of a bare subscript. `skipped` is the condition that has it. */
static bool is_only_subscript(const tl_solver *s, int index, int skipped)
{
    for (int i = 0; i < s->conditions.count; i++)
        if (i != skipped && tl_uses_index_as_value(s->conditions.items[i], index))
            return false;
    return !tl_uses_index_as_value(s->term, index);
}

/* A piece that writes through `a == position` is read back from there, with no sum over a. */
static void follow_writes(tl_solver *s, const tl_node *reader)
{
    const tl_expr *seed = s->term;
    if (!reader->reducer || seed->op != TL_OP_IF || reader->body->op != TL_OP_IF ||
        seed->args[0] != reader->body->args[0] || !tl_expr_is_const(seed->args[2], 0))
        return;
    const tl_expr *writes = seed->args[0];
    int count = writes->op == TL_OP_MIN ? writes->count : 1;
    s->term = seed->args[1];
    for (int i = 0; i < count; i++)
        TL_PUSH(&s->graph->arena, s->conditions,
                writes->op == TL_OP_MIN ? writes->args[i] : writes);
    for (int i = s->conditions.count - 1; i >= 0; i--) {
        const tl_expr *test = s->conditions.items[i];
        if (test->op != TL_OP_EQ || test->args[0]->op != TL_OP_INDEX)
            continue;
        int axis = test->args[0]->index;
        const tl_expr *position =
            test->args[1]->op == TL_OP_CAST ? test->args[1]->args[0] : test->args[1];
        bool is_read = false;
        for (int k = 0; k < s->positions.count; k++)
            is_read |= tl_expr_uses_index(s->positions.items[k], axis);
        if (is_read || position->type != TL_I64 || tl_expr_uses_index(position, axis) ||
            (position->tensor && !is_only_subscript(s, axis, i)))
            continue;
        s->conditions.items[i] = s->conditions.items[--s->conditions.count];
        tl_solver_assign(s, axis, position);
    }
}

/* On one factor alone if that has all their indices, so that a product of matrices stays one. The
 * pass `phases` makes products of a strided one, and needs the whole term to vanish. */
static const tl_expr *apply_conditions(const tl_solver *s)
{
    tl_graph *graph = s->graph;
    if (s->conditions.count == 0)
        return s->term;
    const tl_expr *holds = tl_apply(graph, TL_OP_MIN, s->conditions.items, s->conditions.count);
    const tl_expr *seed = s->term;
    bool is_strided = false;
    for (int i = 0; i < s->conditions.count; i++)
        is_strided |= tl_is_stride_test(s->conditions.items[i]);
    if (tl_is_plain_product(seed) && !is_strided && !holds->uses_tensors &&
        !(holds->indices & ~seed->args[0]->indices))
        return tl_binary(graph, TL_OP_MUL,
                         tl_if(graph, holds, seed->args[0], tl_const(s->graph, 0)), seed->args[1]);
    return tl_if(graph, holds, seed, tl_const(s->graph, 0));
}

tl_node *tl_transpose_load(tl_graph *graph, const tl_node *reader, const tl_expr *load,
                           const tl_expr *seed)
{
    int own_count = reader->index_count; /* the tensor's axes come after those */
    tl_solver s = {.graph = graph,
                   .host = *reader,
                   .unknowns = tl_index_bit(own_count) - 1,
                   .is_solved = TL_NEW(&graph->arena, bool, own_count),
                   .vanishing = TL_VANISHES_AS_FACTOR,
                   .term = seed};
    s.host.fixpoint = NULL;
    tl_int_list axes = {0}, bound = {0};
    for (int axis = 0; axis < load->count; axis++) {
        TL_PUSH(&graph->arena, axes,
                tl_node_add_index(graph, &s.host, load->tensor->indices[axis]));
        TL_PUSH(&graph->arena, s.positions, load->args[axis]);
    }
    follow_writes(&s, reader);
    for (int axis = 0; axis < load->count; axis++)
        if (load->tensor->indices[axis].loop)
            solve_for_step(&s, own_count, axis);
    for (int turn = 0; turn < 2 * load->count; turn++) { /* bare indices first */
        int axis = turn % load->count;
        assert(axis < s.positions.count);
        const tl_expr *subscript = s.positions.items[axis],
                      *target = tl_index_of(graph, own_count + axis);
        if (subscript->op == TL_OP_INDEX && subscript->index < own_count)
            tl_solver_assign(&s, subscript->index, target);
        else if (turn >= load->count && subscript != target)
            tl_solve(&s, subscript, target);
    }
    for (int i = 0; i < s.host.index_count; i++)
        if (i < own_count ? !s.is_solved[i] : i >= own_count + load->count)
            TL_PUSH(&graph->arena, bound, i);
    return tl_extract_as(graph, &s.host, apply_conditions(&s), TL_REDUCE_SUM, axes, bound)->tensor;
}
