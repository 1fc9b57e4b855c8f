/* Rewrites that spare every code generator the same special cases. */
#include <math.h>

#include "backends/plan/plan.h"
#include "ir/cost.h"
#include "ir/edit.h"
#include "support/integer.h"

static void fold_empty_reduction(tl_graph *graph, tl_node *node)
{
    const tl_expr *identity = tl_const(graph, tl_reducer_identity(node->reducer));
    if (node->reducer == TL_REDUCE_BIT_OR)
        identity = tl_binary(graph, TL_OP_BIT, identity, identity);
    node->index_count = node->rank;
    tl_node_define(graph, node, node->reducer, identity, node->epilogue);
}

/* LOGSUMEXP x = m + log SUM exp(x - m), where m is the maximum if that is finite. */
static void expand_logsumexp(tl_graph *graph, tl_node *node)
{
    tl_node *shift = tl_graph_add_node(graph, NULL, node->indices, node->rank, node->index_count);
    shift->span = node->span;
    shift->region = node->region;
    const tl_expr *largest = tl_reduced(graph, TL_REDUCE_MAX);
    const tl_expr *is_finite =
        tl_binary(graph, TL_OP_LT, tl_unary(graph, TL_OP_ABS, largest), tl_const(graph, INFINITY));
    tl_node_define(graph, shift, TL_REDUCE_MAX, node->body,
                   tl_if(graph, is_finite, largest, tl_const(graph, 0)));

    const tl_expr *m = tl_load_at(graph, shift, NULL), *sum = tl_reduced(graph, TL_REDUCE_SUM);
    const tl_expr *term = tl_unary(graph, TL_OP_EXP, tl_binary(graph, TL_OP_SUB, node->body, m));
    const tl_expr *result = tl_binary(graph, TL_OP_ADD, m, tl_unary(graph, TL_OP_LOG, sum));
    if (node->epilogue)
        result = tl_expr_replace(graph, node->epilogue, sum, result);
    tl_node_define(graph, node, TL_REDUCE_SUM, term, result);
}

static void round_factors(tl_graph *graph, tl_node *node)
{
    const tl_expr *body = node->body;
    if (node->reducer != TL_REDUCE_SUM || body->op != TL_OP_MUL || !body->args[0]->uses_tensors ||
        !body->args[1]->uses_tensors)
        return;
    body = tl_binary(graph, TL_OP_MUL, tl_unary(graph, TL_OP_ROUND, body->args[0]),
                     tl_unary(graph, TL_OP_ROUND, body->args[1]));
    tl_node_define(graph, node, TL_REDUCE_SUM, body, node->epilogue);
}

void tl_plan_prepare(tl_graph *graph)
{
    tl_graph_pair_factors(graph);
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        if (tl_node_volume(node, node->rank, node->index_count) == 0)
            fold_empty_reduction(graph, node);
        else if (node->reducer == TL_REDUCE_LOGSUMEXP)
            expand_logsumexp(graph, node);
        else if (tl_dtype_is_narrow(graph->dtype))
            round_factors(graph, node);
    }
    tl_graph_sort(graph);
}

static double local_bytes(const tl_region *region, tl_dtype dtype)
{
    double bytes = 0;
    for (int i = 0; i < region->members.count; i++)
        if (region->members.items[i]->is_local)
            bytes += tl_node_bytes(region->members.items[i], dtype);
    return bytes;
}

static void widen(tl_region *region, tl_dtype dtype, double bytes)
{
    for (int i = region->loop_count - 1; i >= 0; i--) {
        tl_loop *loop = &region->loops[i];
        while (loop->block < loop->extent) {
            int64_t fits = loop->block;
            loop->block = tl_even_part(loop->extent, 2 * fits);
            if (loop->block == fits || local_bytes(region, dtype) > bytes) {
                loop->block = fits;
                break;
            }
        }
    }
}

void tl_plan_widen_regions(tl_graph *graph, double bytes)
{
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        if (node->region && node->region->members.items[0] == node)
            widen(node->region, graph->dtype, bytes);
    }
}

bool tl_plan_is_possible(const tl_graph *graph)
{
    double bytes = 0;
    for (int i = 0; i < graph->inputs.count; i++)
        bytes += tl_node_bytes(graph->inputs.items[i], graph->dtype);
    for (int i = 0; i < graph->nodes.count; i++) {
        const tl_node *node = graph->nodes.items[i];
        bytes += tl_node_bytes(node, graph->dtype);
        if (tl_node_volume(node, 0, node->index_count) > 0x1p52)
            return false;
    }
    return bytes <= 0x1p52;
}
