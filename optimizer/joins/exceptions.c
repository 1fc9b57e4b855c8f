/* Weights are nearly always between 0 and 1, but the optimizer never sees them. So a case that only
 * other weights could bring about gets a test of its own, ahead of its loops:
 *
 *     MAX y. min(W[x, y], W[y, z])    runs over all z only where W[x, y] is negative */
#include "ir/edit.h"
#include "optimizer/algebra/product.h"
#include "optimizer/joins/unions.h"

static const tl_expr *is_outside(tl_graph *graph, const tl_expr *value, double low, double high)
{
    if (low == high)
        return tl_binary(graph, TL_OP_NE, value, tl_const(graph, low));
    return tl_not(graph, tl_binary(graph, TL_OP_MUL,
                                   tl_binary(graph, TL_OP_GE, value, tl_const(graph, low)),
                                   tl_binary(graph, TL_OP_LE, value, tl_const(graph, high))));
}

/* An atom of a new tensor, taken to be all but empty, that lists where the truth holds. */
static const tl_expr *list_exceptions(tl_join_maker *j, const tl_node *formula,
                                      const tl_expr *truth, double *seconds)
{
    tl_graph *graph = j->graph;
    const tl_expr *load = tl_extract(graph, formula, truth, TL_REDUCE_NONE, (tl_int_list){0});
    load->tensor->span = formula->span;
    tl_node *listed = tl_join_formula(j, load->tensor, seconds);
    double *distinct = TL_NEW(j->arena, double, listed->rank);
    for (int axis = 0; axis < listed->rank; axis++)
        distinct[axis] = 1;
    tl_node_set_spread(graph, listed, 1, distinct);
    const tl_expr *cell = tl_load(graph, listed, load->args);
    return tl_node_can_be_listed(listed) && listed->background == 0 ? tl_atom(graph, cell) : cell;
}

tl_cases tl_guarded_cases(tl_join_maker *j, const tl_node *formula, const tl_expr *expr, double low,
                          double high, double *seconds)
{
    tl_analysis a = tl_analysis_of(j, formula);
    tl_cases cases = tl_split_cases(&a, expr, low, high);
    for (tl_join *c = cases.items; c < TL_END(cases); c++) {
        tl_index_mask indices = c->value->indices;
        if (!indices || indices == tl_first_indices(formula->index_count) ||
            !tl_is_usually_within(&a, c->value, low, high))
            continue;
        const tl_expr *truth = is_outside(j->graph, c->value, low, high);
        for (int i = 0; i < c->guards.count; i++)
            if (!(c->guards.items[i]->indices & ~indices))
                truth = tl_binary(j->graph, TL_OP_MUL, c->guards.items[i], truth);
        if (!tl_fixpoint_read_by(truth, formula->fixpoint))
            tl_add_guard(&a, &c->guards, list_exceptions(j, formula, truth, seconds));
    }
    return cases;
}
