/* A test around a product costs an instruction for each term. On one factor it costs nothing, but
 * then hides no NaN of the other. So those are taken out, and put back in the rows that meet one:
 *
 *     Y[t, e] = SUM s. IF s <= t THEN A[t, s] V[s, e] ELSE 0
 *     becomes   Z[t, e] = SUM s. (IF s <= t THEN A[t, s] ELSE 0) (V[s, e] if it is finite, else 0)
 *               Y[t, e] = IF (the first s at which V[s, e] is not finite) <= t THEN nan ELSE Z[t,
 * e]
 */
#include <math.h>

#include "ir/cost.h"
#include "ir/limits.h"
#include "ir/linear.h"
#include "optimizer/algebra/guard_rules.h"
#include "optimizer/algebra/product.h"

enum { MIN_SIDE = 96, MIN_COLUMNS = 16 }; /* of a product that repays the extra steps */

/* Whether some term with a column that is not finite lies within the limit. */
static const tl_expr *meets_non_finite(tl_graph *graph, const tl_node *node, const tl_expr *margin,
                                       int source, const tl_expr *is_finite)
{
    int64_t stride;
    tl_offset_stride(margin, source, &stride);
    const tl_expr *zero = tl_const(graph, 0), *position = tl_index_of(graph, source);
    const tl_expr *own = tl_offset_normalize(graph, tl_offset_add(graph, zero, position, stride)),
                  *rest = tl_offset_normalize(graph, tl_offset_add(graph, own, margin, -1));
    const tl_expr *furthest = tl_extract(
        graph, node, tl_if(graph, is_finite, tl_const(graph, -INFINITY), own), TL_REDUCE_MAX,
        tl_list_indices(&graph->arena, is_finite->indices & ~tl_first_indices(node->rank)));
    return tl_binary(graph, TL_OP_GE, furthest, rest);
}

const tl_expr *tl_mask_one_factor(tl_graph *graph, const tl_node *node, tl_guarded guarded)
{
    const tl_expr *test = tl_apply(graph, TL_OP_MIN, guarded.tests.items, guarded.tests.count);
    tl_limits limits = tl_limits_of(graph, node, test, true);
    if (node->reducer != TL_REDUCE_SUM || tl_type_is_narrow(graph->dtype) || limits.count != 1 ||
        limits.is_loose)
        return NULL;
    const tl_expr *margin = limits.margins[0];
    tl_index_mask free = tl_first_indices(node->rank), rows = margin->indices & free,
                  source = margin->indices & ~free;
    tl_range range = tl_position_range(margin, node->indices);
    if (__builtin_popcountll(source) != 1 || tl_mask_volume(node, source) < MIN_SIDE ||
        tl_mask_volume(node, rows) < MIN_SIDE || range.high - range.low > TL_EXACT_POSITIONS)
        return NULL;

    tl_product product = tl_product_begin(graph, &graph->arena, node, TL_REDUCE_SUM);
    product.opens_reductions = product.moves_scales = false;
    tl_product_gather(&product, guarded.term);
    tl_expr_list sides[2] = {0}; /* the factors that are masked, and the columns */
    for (int i = 0; i < product.factors.count; i++) {
        const tl_expr *factor = product.factors.items[i];
        TL_PUSH(&graph->arena, sides[(factor->indices & source) && !(factor->indices & rows)],
                factor);
    }
    if (sides[0].count == 0 || sides[1].count == 0)
        return NULL;
    const tl_expr *masked = tl_apply(graph, TL_OP_MUL, sides[0].items, sides[0].count),
                  *columns = tl_apply(graph, TL_OP_MUL, sides[1].items, sides[1].count);
    if (tl_mask_volume(node, columns->indices & free & ~masked->indices) < MIN_COLUMNS)
        return NULL;

    const tl_expr *zero = tl_const(graph, 0), *is_finite = tl_is_finite(graph, columns);
    tl_int_list none = {0};
    masked = tl_extract(graph, node, tl_if(graph, test, masked, zero), TL_REDUCE_NONE, none);
    columns = tl_extract(graph, node, tl_if(graph, is_finite, columns, zero), TL_REDUCE_NONE, none);
    tl_solver whole = tl_guarded_solver(
        graph, node, (tl_guarded){.term = tl_binary(graph, TL_OP_MUL, masked, columns)});
    const tl_expr *sum = tl_extract_solved(&whole);
    return tl_if(
        graph, meets_non_finite(graph, node, margin, tl_next_index(source, TL_NO_INDEX), is_finite),
        tl_const(graph, NAN), sum);
}
