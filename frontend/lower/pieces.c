/* A piece is a node of its tensor's whole shape, which holds the identity of the sign where the
 * piece does not write. A subscript is inverted if it can be, and else compared with its axis:
 *
 *     Y[i + 2] = A[i]      becomes    Y[a] = IF a >= 2 THEN A[a - 2] ELSE 0
 *     Y[i / 2] max= A[i]   becomes    Y[a] = MAX i. IF a == i / 2 THEN A[i] ELSE -inf
 */
#include <math.h>

#include "frontend/lower/lowerer.h"
#include "frontend/sema/subscripts.h"

typedef struct {
    tl_lowerer *l;
    const tl_term *left;
    const tl_expr **inverses; /* by the number of an index: its position, in terms of an axis */
    tl_expr_list conditions;
} placer;

static void require(placer *p, tl_op op, const tl_variable *axis, const tl_expr *position)
{
    tl_graph *graph = p->l->graph;
    const tl_expr *condition = tl_binary(graph, op, tl_index_of(graph, axis->number), position);
    TL_PUSH(p->l->work, p->conditions, condition);
}

/* Returns the index that is to walk the axis. */
static const tl_variable *place_axis(placer *p, int axis)
{
    tl_graph *graph = p->l->graph;
    const tl_term *subscript = p->left->args.items[axis];
    const tl_variable *index = tl_shifted_index(subscript),
                      *own = tl_axis_index(p->l, p->left, axis);
    if (!index || p->inverses[index->number]) {
        require(p, TL_OP_EQ, own, tl_as_real(graph, tl_lower_subscript(p->l, subscript)));
        return own;
    }
    double first = tl_subscript_range(p->l->program, subscript).low;
    double end = first + (double)tl_dimension_size(index->dimension);
    double extent = (double)tl_dimension_size(own->dimension);
    own = first == 0 && end == extent ? index : own;
    const tl_expr *position = tl_index_of(graph, own->number);
    p->inverses[index->number] = first == 0 ? position
                                            : tl_binary(graph, first > 0 ? TL_OP_SUB : TL_OP_ADD,
                                                        position, tl_const(graph, fabs(first)));
    if (first > 0)
        require(p, TL_OP_GE, own, tl_const(graph, first));
    if (end < extent)
        require(p, TL_OP_LT, own, tl_const(graph, end));
    return own;
}

/* Under max= and min=, the indices that the left lacks are reduced over the whole right side. */
static tl_draft lower_right_side(tl_lowerer *l, const tl_statement *piece)
{
    tl_draft value = tl_lower_term(l, piece->right);
    tl_draft extreme = {.reducer = piece->sign, .span = piece->right->span};
    bool is_extreme = piece->sign == TL_REDUCE_MAX || piece->sign == TL_REDUCE_MIN;
    for (int i = 0; is_extreme && i < piece->variables.count; i++)
        if (piece->variables.items[i]->is_loose && !piece->variables.items[i]->is_member)
            TL_PUSH(l->work, extreme.bound, piece->variables.items[i]);
    if (extreme.bound.count == 0)
        return value;
    extreme.body = tl_leaf_of(l, value);
    return extreme;
}

tl_draft tl_lower_piece(tl_lowerer *l, const tl_statement *piece)
{
    tl_graph *graph = l->graph;
    tl_draft value = lower_right_side(l, piece);
    placer p = {l, piece->left, .inverses = TL_NEW(l->work, const tl_expr *, l->variables.count)};
    bool is_in_place = true;
    for (int axis = 0; axis < piece->left->args.count; axis++) {
        const tl_variable *own = place_axis(&p, axis);
        is_in_place &= own != tl_axis_index(l, piece->left, axis);
        TL_PUSH(l->work, l->axes, own->number);
    }
    if (is_in_place)
        return value;
    tl_draft placed = {.body = tl_leaf_of(l, value),
                       .reducer = piece->sign ? piece->sign : TL_REDUCE_SUM,
                       .span = piece->span};
    if (p.conditions.count > 0) {
        const tl_expr *writes = tl_apply(graph, TL_OP_MIN, p.conditions.items, p.conditions.count);
        placed.body =
            tl_if(graph, writes, placed.body, tl_const(graph, tl_reducer_identity(placed.reducer)));
    }
    placed.body = tl_expr_substitute(graph, placed.body, p.inverses);
    for (int i = 0; i < piece->axes.count; i++)
        if (!p.inverses[piece->axes.items[i]->number] && !piece->axes.items[i]->is_member)
            TL_PUSH(l->work, placed.bound, piece->axes.items[i]);
    return placed;
}
