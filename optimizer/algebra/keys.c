/* A test that equates an index with a tensor's cell, as a one-hot row does, is a look-up:
 *
 *     Y[n] = SUM v. IF Word[n] == v THEN E[v] ELSE 0    becomes   Y[n] = E[Word[n]]
 *     Y[v] = SUM n. IF Word[n] == v THEN X[n] ELSE 0    becomes   Y[Word[n]] += X[n]
 */
#include "ir/cost.h"
#include "optimizer/algebra/guard_rules.h"
#include "optimizer/algebra/inline.h"

enum { MIN_KEYS = 48, MIN_MATRICES = 4 };

static const tl_expr *look_up_of(tl_graph *graph, const tl_node *node, const tl_expr *key)
{
    if (key->op == TL_OP_CAST && key->args[0]->type == TL_I64 && key->args[0]->tensor)
        return key->args[0];
    return tl_extract(graph, node, tl_unary(graph, TL_OP_POSITION, key), TL_REDUCE_NONE,
                      (tl_int_list){0});
}

/* `guarded` lacks the equation. */
static const tl_expr *follow(tl_graph *graph, const tl_node *node, tl_guarded guarded, int index,
                             const tl_expr *key)
{
    tl_solver s = tl_guarded_solver(graph, node, guarded);
    if (index >= node->rank) {
        if (tl_uses_index_as_value(tl_guarded_body(graph, node, &guarded), index))
            return NULL;
        tl_solver_assign(&s, index, look_up_of(graph, node, key));
    } else {
        if (!(key->indices & s.unknowns))
            return NULL;
        const tl_expr *place = tl_cast(graph, look_up_of(graph, node, key), tl_real_type(graph));
        TL_PUSH(&graph->arena, s.conditions,
                tl_binary(graph, TL_OP_EQ, tl_index_of(graph, index), place));
    }
    return tl_extract_solved(&s);
}

/* Few keys are tried as quickly by a product, unless each picks a whole matrix, as an expert's. */
static bool has_enough_keys(const tl_node *node, int index)
{
    int64_t keys = node->indices[index].extent;
    bool picks_matrix =
        index >= node->rank &&
        tl_node_volume(node, node->rank, node->index_count) >= (double)(keys * MIN_KEYS);
    return keys >= (picks_matrix ? MIN_MATRICES : MIN_KEYS) && keys <= TL_EXACT_POSITIONS;
}

const tl_expr *tl_follow_key(tl_graph *graph, const tl_node *node, tl_guarded guarded)
{
    for (int i = 0; i < 2 * guarded.tests.count; i++) {
        const tl_expr *test = tl_formula_behind(graph, node, guarded.tests.items[i / 2]);
        if (test->op != TL_OP_EQ || test->args[i % 2]->op != TL_OP_INDEX)
            continue;
        int index = test->args[i % 2]->index;
        const tl_expr *key = test->args[1 - i % 2];
        if (!key->uses_tensors || key->uses_complex || tl_expr_uses_index(key, index) ||
            !has_enough_keys(node, index))
            continue;
        tl_guarded rest = {.term = tl_open_formulas(graph, node, guarded.term, test->indices),
                           .has_nans_added = guarded.has_nans_added};
        for (int k = 0; k < guarded.tests.count; k++)
            if (k != i / 2)
                TL_PUSH(&graph->arena, rest.tests, guarded.tests.items[k]);
        if (!tl_reads_computed(rest.term, test->indices))
            return follow(graph, node, rest, index, key);
    }
    return NULL;
}
