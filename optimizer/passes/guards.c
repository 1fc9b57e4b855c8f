/* Finds the tests that decide which terms of a reduction count, and offers them to the rules of
 * guard_rules.h. A test may stand around the term, or be hidden in one of its factors:
 *
 *     (abs(t - s) <= 8) X[s]     (Word[n] == v) E[v]     H[t - s] X[s], where H is short
 */
#include <math.h>

#include "ir/cost.h"
#include "ir/join.h"
#include "ir/stages.h"
#include "optimizer/algebra/guard_rules.h"
#include "optimizer/algebra/inline.h"
#include "optimizer/algebra/product.h"
#include "optimizer/passes/passes.h"

#define MIN_TERMS_PER_CELL 8.0 /* of the factors that are searched for NaNs */

enum { MAX_INDICES = 24, MIN_TERMS = 4096 };

/* Such a node is left to `phases`, or to a back end's sorting. */
static bool is_scatter(tl_graph *graph, const tl_node *node, const tl_guarded *guarded)
{
    for (int i = 0; i < guarded->tests.count; i++)
        for (int axis = 0; axis < node->rank; axis++)
            if (tl_equation_for(tl_formula_behind(graph, node, guarded->tests.items[i]), axis))
                return true;
    return false;
}

static const tl_expr *rewrite_guarded(tl_graph *graph, const tl_node *node, tl_guarded guarded)
{
    static tl_guard_rule *const rules[] = {tl_follow_key, tl_walk_band, tl_mask_one_factor};
    const tl_expr *value = NULL;
    for (int i = 0; !value && i < TL_COUNT(rules) && !is_scatter(graph, node, &guarded); i++)
        value = rules[i](graph, node, guarded);
    return value;
}

static bool is_surely_finite(const tl_expr *factor)
{
    return factor->is_boolean || factor->is_position || tl_expr_is_kept_finite(factor) ||
           (factor->op == TL_OP_CONST && isfinite(factor->value));
}

/* The factor, as a term under the tests outside which it is 0. */
static tl_guarded unmask(tl_graph *graph, const tl_node *node, const tl_expr *factor)
{
    const tl_expr *formula = tl_formula_behind(graph, node, factor);
    bool is_choice = formula->op == TL_OP_IF && formula->args[0]->is_boolean &&
                     tl_expr_is_const(formula->args[2], 0);
    tl_guarded guarded = {.term = factor};
    if (is_choice || (formula->is_boolean && !formula->tensor)) {
        guarded.term = is_choice ? formula->args[1] : tl_const(graph, 1);
        guarded.has_nans_added = is_surely_finite(guarded.term);
        tl_guarded_add_test(graph, node, is_choice ? formula->args[0] : formula, &guarded);
    }
    for (int axis = 0; factor->tensor && axis < factor->count; axis++) {
        const tl_expr *subscript = factor->args[axis],
                      *end = tl_const(graph, (double)factor->tensor->indices[axis].extent);
        if (subscript->is_position && !tl_subscript_is_inside(node, factor, axis)) {
            TL_PUSH(&graph->arena, guarded.tests,
                    tl_binary(graph, TL_OP_GE, subscript, tl_const(graph, 0)));
            TL_PUSH(&graph->arena, guarded.tests, tl_binary(graph, TL_OP_LT, subscript, end));
        }
    }
    return guarded;
}

/* A factor of 0 hides no NaN or infinity of the others, so each is summed as `x - x`. */
static const tl_expr *add_nans(const tl_product *product, int mask, const tl_expr *value)
{
    tl_graph *graph = product->graph;
    const tl_node *node = &product->scope;
    for (int i = 0; i < product->factors.count; i++) {
        const tl_expr *factor = product->factors.items[i];
        if (i == mask || is_surely_finite(factor))
            continue;
        tl_int_list bound =
            tl_list_indices(product->arena, factor->indices & ~tl_first_indices(node->rank));
        value = tl_binary(graph, TL_OP_ADD, value,
                          tl_extract(graph, node, tl_binary(graph, TL_OP_SUB, factor, factor),
                                     TL_REDUCE_SUM, bound));
    }
    return value;
}

/* For a mask that gives its factor more indices than any tensor has, as a gradient's may. */
static const tl_expr *mask_whole_terms(tl_graph *graph, const tl_node *node, tl_guarded guarded)
{
    const tl_expr *test = tl_apply(graph, TL_OP_MIN, guarded.tests.items, guarded.tests.count);
    if (test->indices & ~tl_first_indices(node->rank))
        return tl_mask_one_factor(graph, node, guarded);
    tl_solver unmasked = tl_guarded_solver(graph, node, (tl_guarded){.term = guarded.term});
    return tl_if(graph, test, tl_extract_solved(&unmasked), tl_const(graph, 0));
}

static const tl_expr *rewrite_under_factor(const tl_product *product, int mask)
{
    tl_graph *graph = product->graph;
    const tl_node *node = &product->scope;
    tl_guarded guarded = unmask(graph, node, product->factors.items[mask]);
    tl_expr_list factors = {0};
    double searched = 0;
    for (int i = 0; i < product->factors.count; i++) {
        const tl_expr *factor = i == mask ? guarded.term : product->factors.items[i];
        searched +=
            i == mask || is_surely_finite(factor) ? 0 : tl_mask_volume(node, factor->indices);
        if (!tl_expr_is_const(factor, 1))
            TL_PUSH(product->arena, factors, factor);
    }
    if (guarded.tests.count == 0 ||
        MIN_TERMS_PER_CELL * searched > tl_node_volume(node, 0, node->index_count))
        return NULL;
    const tl_expr *factor = product->factors.items[mask];
    bool is_swollen = guarded.term->uses_tensors && guarded.term->indices != factor->indices &&
                      factor->indices == tl_first_indices(node->index_count);
    if (factors.count > 0)
        guarded.term = tl_apply(graph, TL_OP_MUL, factors.items, factors.count);
    const tl_expr *value = tl_follow_key(graph, node, guarded);
    value = value ? value : tl_walk_band(graph, node, guarded);
    value = value || searched > 0 || !is_swollen ? value : mask_whole_terms(graph, node, guarded);
    return value ? add_nans(product, mask, value) : NULL;
}

static const tl_expr *rewrite(tl_graph *graph, const tl_node *node)
{
    tl_guarded guarded;
    if (tl_guarded_of(graph, node, &guarded))
        return tl_reads_shared(node->body, node->body->indices)
                   ? NULL
                   : rewrite_guarded(graph, node, guarded);
    if (node->reducer != TL_REDUCE_SUM)
        return NULL;
    tl_product product =
        tl_product_begin(graph, tl_arena_scratch(&graph->arena), node, TL_REDUCE_SUM);
    product.opens_reductions = product.moves_scales = false;
    tl_product_gather(&product, node->body);
    const tl_expr *value = NULL;
    for (int i = 0; !value && i < product.factors.count && i < TL_FEW_FACTORS; i++)
        value = rewrite_under_factor(&product, i);
    return value;
}

tl_status tl_pass_guards(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                         tl_diag *diag)
{
    const bool *may_be_sparse = tl_find_sparse_dependents(tl_arena_scratch(&graph->arena), graph);
    for (int i = 0; i < graph->nodes.count; i++) {
        TL_TRY(tl_pass_poll(options, diag));
        tl_node *node = graph->nodes.items[i];
        if (may_be_sparse[node->id] || !tl_may_reindex(node) || node->index_count >= MAX_INDICES ||
            tl_type_is_complex(node->type) ||
            tl_node_volume(node, 0, node->index_count) < MIN_TERMS)
            continue;
        const tl_expr *value = rewrite(graph, node);
        if (!value)
            continue;
        tl_node_become(graph, node, value);
        tl_node_take_over(graph, node);
        *changed = true;
    }
    return TL_OK;
}
