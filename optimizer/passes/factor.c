/* Rewrites reductions by the laws of their semirings. The rules are in algebra/; this file tries
 * them on each node in running order, and again on each smaller reduction that a rule leaves. */
#include "optimizer/algebra/factoring.h"
#include "optimizer/algebra/inline.h"
#include "optimizer/algebra/product.h"
#include "optimizer/passes/passes.h"

enum { STEPS_PER_NODE = 96 };

static bool is_polynomial_op(tl_op op)
{
    return tl_op_describe(op)->associative || op == TL_OP_SUB || op == TL_OP_NEG ||
           op == TL_OP_EITHER || op == TL_OP_DIV;
}

int tl_traits_of(const tl_factoring *f, const tl_expr *expr)
{
    if (expr->op == TL_OP_LOAD) {
        const tl_node *tensor = expr->tensor;
        int traits = tensor->id < f->known_ids ? f->traits[tensor->id] : 0;
        if (tensor->reducer != TL_REDUCE_NONE)
            traits = TL_CONTRACTS;
        return tl_node_is_exclusive(tensor) ? traits : traits & TL_JOINS;
    }
    if (!is_polynomial_op(expr->op))
        return 0;
    int traits = 0;
    bool joins = true;
    for (int i = 0; i < expr->count; i++) {
        traits |= tl_traits_of(f, expr->args[i]);
        joins &= expr->args[i]->indices != expr->indices;
    }
    return traits | (joins ? TL_JOINS : 0);
}

const tl_expr *tl_extract_reduction(tl_graph *graph, tl_arena *arena, const tl_node *host,
                                    tl_reduction reduction)
{
    tl_int_list bound = tl_list_indices(arena, reduction.bound);
    if (bound.count == 0 && reduction.body->size == 1)
        return reduction.body;
    return tl_extract(graph, host, reduction.body, reduction.reducer, bound);
}

static const tl_expr *try_rules(tl_factoring *f, tl_reduction reduction)
{
    if (!reduction.bound || f->steps_left-- <= 0)
        return NULL;
    const tl_expr *result = tl_hoist(f, reduction);
    if (!result)
        result = tl_distribute(f, reduction);
    if (!result)
        result = tl_reduce_inside(f, reduction);
    if (!result)
        result = tl_share_repeats(f, reduction);
    return result ? result : tl_separate_windows(f, reduction);
}

const tl_expr *tl_reduce(tl_factoring *f, tl_reduction reduction)
{
    const tl_expr *result = try_rules(f, reduction);
    return result ? result : tl_extract_reduction(f->graph, f->arena, f->host, reduction);
}

static bool factor_node(tl_factoring *f, tl_node *node)
{
    if (node->region || node->type == TL_I64 || tl_type_is_complex(node->type) ||
        tl_type_is_word(node->body->type) || node->index_count > TL_DISTINCT_INDICES ||
        (tl_is_product(node->body) && node->body->count > TL_FEW_FACTORS) ||
        tl_node_volume(node, 0, node->index_count) == 0)
        return false;
    f->host = node;
    f->steps_left = STEPS_PER_NODE;
    f->scale_bits = 0;
    tl_index_mask bound = tl_first_indices(node->index_count) & ~tl_first_indices(node->rank);
    const tl_expr *result =
        bound ? try_rules(f, (tl_reduction){node->reducer, bound, node->body}) : tl_collect(f);
    if (!result || result->size > TL_EXPR_SIZE_LIMIT)
        return false;
    if (node->epilogue)
        result = tl_extract_reduction(f->graph, f->arena, node, (tl_reduction){.body = result});
    node->index_count = node->rank;
    tl_node_define(f->graph, node, node->reducer, result, node->epilogue);
    tl_node_take_over(f->graph, node);
    return true;
}

tl_status tl_pass_factor(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                         tl_diag *diag)
{
    tl_arena *arena = tl_arena_scratch(&graph->arena);
    unsigned char *traits = TL_NEW(arena, unsigned char, graph->id_count);
    tl_factoring f = {.graph = graph,
                      .arena = tl_arena_scratch(arena),
                      .traits = traits,
                      .known_ids = graph->id_count};
    for (int i = 0; i < graph->nodes.count; i++) {
        TL_TRY(tl_pass_poll(options, diag));
        tl_node *node = graph->nodes.items[i];
        *changed |= factor_node(&f, node);
        if (tl_node_is_elementwise(node))
            traits[node->id] = (unsigned char)tl_traits_of(&f, node->body);
        tl_arena_release(f.arena);
    }
    return TL_OK;
}
