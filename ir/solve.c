#include "ir/solve.h"

#include <math.h>
#include <stdlib.h>

#include "ir/linear.h"

static const tl_expr *number(const tl_solver *s, double value)
{
    return tl_const(s->graph, value);
}

static void require(tl_solver *s, tl_op op, const tl_expr *a, const tl_expr *b)
{
    TL_PUSH(&s->graph->arena, s->conditions, tl_binary(s->graph, op, a, b));
}

void tl_solver_substitute(tl_solver *s, int index, const tl_expr *position)
{
    tl_graph *graph = s->graph;
    const tl_expr *old = tl_index_of(graph, index);
    tl_expr_list *lists[] = {&s->positions, &s->conditions};
    for (int list = 0; list < TL_COUNT(lists); list++)
        for (int i = 0; i < lists[list]->count; i++)
            lists[list]->items[i] = tl_expr_replace(graph, lists[list]->items[i], old, position);
    s->term = tl_expr_replace(graph, s->term, old, position);
    s->is_solved[index] = true;
}

bool tl_is_plain_product(const tl_expr *term)
{
    const tl_expr *slope = term->op == TL_OP_MUL ? term->args[1] : NULL;
    return slope && term->args[0]->tensor &&
           (slope->op == TL_OP_IF ? slope->args[1] : slope)->tensor;
}

/* Whether the term is 0 outside that index's extent, since a factor reads 0 there. */
static bool vanishes_outside(const tl_solver *s, const tl_expr *term, int index)
{
    if (s->vanishing == TL_VANISHES_AS_FACTOR && tl_is_plain_product(term))
        return vanishes_outside(s, term->args[0], index) ||
               vanishes_outside(s, term->args[1], index);
    if (s->vanishing == TL_VANISHES_WITH_NANS && term->op == TL_OP_MUL) {
        bool vanishes = tl_expr_uses_index(term, index);
        for (int i = 0; i < term->count; i++)
            vanishes &= !tl_expr_uses_index(term->args[i], index) ||
                        vanishes_outside(s, term->args[i], index);
        return vanishes;
    }
    for (int axis = 0; term->tensor && axis < term->count; axis++)
        if (term->args[axis] == tl_index_of(s->graph, index) &&
            term->tensor->indices[axis].extent == s->host.indices[index].extent)
            return true;
    return false;
}

void tl_solver_assign(tl_solver *s, int index, const tl_expr *position)
{
    tl_range range = tl_position_range(position, s->host.indices);
    double extent = (double)s->host.indices[index].extent;
    bool needs_bounds = s->vanishing == TL_VANISHES_NEVER || !vanishes_outside(s, s->term, index);
    const tl_expr *real =
        position->tensor ? tl_cast(s->graph, position, tl_real_type(s->graph)) : position;
    tl_solver_substitute(s, index, position);
    if (needs_bounds && range.low < 0)
        require(s, TL_OP_GE, real, number(s, 0));
    if (needs_bounds && range.high >= extent)
        require(s, TL_OP_LT, real, number(s, extent));
}

static bool walks_rows(const tl_expr *term, int index)
{
    return term->tensor && term->count > 0 &&
           tl_expr_uses_index(term->args[term->count - 1], index);
}

/* The unknown with which a position moves evenly and furthest, since that leaves the fewest terms.
 * One that walks the term's rows counts double: the result's rows will then follow them. */
static int choose_unknown(const tl_solver *s, const tl_expr *position, int64_t *stride)
{
    int best = TL_NO_INDEX;
    double furthest = 0;
    TL_EACH_INDEX (index, position->indices & s->unknowns) {
        int64_t own;
        if (!tl_offset_stride(position, index, &own) || own == 0)
            continue;
        double reach = (double)s->host.indices[index].extent * (double)llabs(own) *
                       (walks_rows(s->term, index) ? 2 : 1);
        if (best == TL_NO_INDEX || reach > furthest) {
            best = index;
            furthest = reach;
            *stride = own;
        }
    }
    return best;
}

static const tl_expr *difference(const tl_solver *s, const tl_expr *a, const tl_expr *b,
                                 int64_t sign)
{
    return tl_offset_normalize(
        s->graph,
        tl_offset_add(s->graph, tl_offset_add(s->graph, number(s, 0), a, sign), b, -sign));
}

static const tl_expr *new_index(tl_solver *s, double extent, const char *name)
{
    tl_index index = {.extent = (int64_t)extent, .name = name};
    return tl_index_of(s->graph, tl_node_add_index(s->graph, &s->host, index));
}

/* The index with the largest stride, if all the rest stays under that stride, as in a reshape. */
static int leading_digit(const tl_solver *s, const tl_expr *position, int64_t *stride)
{
    TL_EACH_INDEX (index, position->indices & s->unknowns) {
        tl_range rest = tl_position_range_from(position, s->host.indices, index);
        if (tl_offset_stride(position, index, stride) && *stride > 1 &&
            rest.high - rest.low < (double)*stride)
            return index;
    }
    return TL_NO_INDEX;
}

/* A multiple of the size if the range allows, since kernels split `a / 2` and not `(a - 1) / 2`. */
static double group_start(tl_range range, double size)
{
    double multiple = floor(range.low / size) * size;
    return range.high < multiple + size ? multiple : range.low;
}

void tl_solve(tl_solver *s, const tl_expr *position, const tl_expr *target)
{
    tl_graph *graph = s->graph;
    int64_t stride = 0;
    int digit = position->is_position ? leading_digit(s, position, &stride) : TL_NO_INDEX;
    int index = digit != TL_NO_INDEX || !position->is_position
                    ? digit
                    : choose_unknown(s, position, &stride);
    bool has_unknown = position->indices & s->unknowns;
    if (index != TL_NO_INDEX) {
        const tl_expr *rest = tl_offset_normalize(
            graph, tl_expr_replace(graph, position, tl_index_of(graph, index), number(s, 0)));
        const tl_expr *size = number(s, (double)llabs(stride)),
                      *low = number(
                          s, group_start(tl_position_range(rest, s->host.indices), size->value));
        const tl_expr *steps =
            difference(s, target, index == digit ? low : rest, stride > 0 ? 1 : -1);
        const tl_expr *left = tl_binary(graph, TL_OP_MOD, steps, size);
        tl_solver_assign(
            s, index, llabs(stride) == 1 ? steps : tl_binary(graph, TL_OP_FLOOR_DIV, steps, size));
        if (index == digit)
            tl_solve(s, difference(s, rest, low, 1), left);
        else if (llabs(stride) > 1)
            require(s, TL_OP_EQ, left, number(s, 0));
    } else if (position->op == TL_OP_FLOOR_DIV && has_unknown) {
        double size = position->args[1]->value;
        tl_solve(s, position->args[0],
                 tl_offset_add(graph, new_index(s, size, "within"), target, (int64_t)size));
    } else if (position->op == TL_OP_MOD && has_unknown) {
        double size = position->args[1]->value;
        tl_range range = tl_position_range(position->args[0], s->host.indices);
        double first = floor(range.low / size);
        const tl_expr *turn = tl_offset_shift(
            graph, new_index(s, floor(range.high / size) - first + 1, "turn"), (int64_t)first);
        if (tl_position_range(target, s->host.indices).high >= size)
            require(s, TL_OP_LT, target, position->args[1]);
        tl_solve(s, position->args[0], tl_offset_add(graph, target, turn, (int64_t)size));
    } else {
        require(s, TL_OP_EQ, target,
                position->tensor ? tl_cast(graph, position, tl_real_type(graph)) : position);
    }
}

bool tl_is_stride_test(const tl_expr *condition)
{
    if (condition->op != TL_OP_EQ || !tl_expr_is_const(condition->args[1], 0))
        return false;
    const tl_expr *left = condition->args[0];
    return (left->op == TL_OP_MOD || left->op == TL_OP_REMAINDER) &&
           tl_position_is_linear(left->args[0]) && left->args[1]->op == TL_OP_CONST &&
           left->args[1]->is_position && left->args[1]->value > 1;
}
