/* Stores the factors of bf16 contractions two to a word, for the dot-product instruction. */
#include "backends/cpu/rewrite/passes.h"
#include "backends/plan/plan.h"
#include "ir/cost.h"
#include "ir/edit.h"
#include "support/integer.h"

enum { PAIRING_REUSE = 16 }; /* of each factor's cells, for a copy to be worth making */

/* The longest bound index that both factors use, or -1. */
static int choose_paired_index(const tl_node *node)
{
    const tl_expr *body = node->body;
    if (node->reducer != TL_REDUCE_SUM || body->op != TL_OP_MUL || node->region)
        return -1;
    for (int side = 0; side < 2; side++)
        if (!tl_expr_is_rounding(body->args[side]) ||
            tl_mask_volume(node, body->args[side]->indices) * PAIRING_REUSE >
                tl_node_volume(node, 0, node->index_count))
            return -1;
    int best = -1;
    for (int i = node->rank; i < node->index_count; i++)
        if (tl_expr_uses_index(body->args[0], i) && tl_expr_uses_index(body->args[1], i) &&
            (best < 0 || node->indices[i].extent > node->indices[best].extent))
            best = i;
    return best;
}

static const tl_expr *pair_factor(tl_graph *graph, const tl_node *node, const tl_expr *factor,
                                  int index, int64_t extent)
{
    const tl_expr *halves[2];
    for (int half = 0; half < 2; half++) {
        const tl_expr *position =
            tl_offset_add(graph, tl_const(graph, half), tl_index_of(graph, index), 2);
        halves[half] = tl_expr_replace(graph, factor->args[0], tl_index_of(graph, index), position);
        if (half == 1 && extent % 2 == 1)
            halves[half] =
                tl_if(graph, tl_binary(graph, TL_OP_LT, position, tl_const(graph, (double)extent)),
                      halves[half], tl_const(graph, 0));
    }
    return tl_extract(graph, node, tl_apply(graph, TL_OP_PAIR, halves, 2), TL_REDUCE_NONE,
                      (tl_int_list){0});
}

tl_status tl_pass_bf16_pairs(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                             tl_diag *diag)
{
    (void)diag;
    const tl_cpu_program *program = options->backend_state;
    if (graph->dtype != TL_BF16 || !program->target.has_bf16_dot)
        return TL_OK;
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        int index = choose_paired_index(node);
        if (index < 0)
            continue;
        int64_t extent = node->indices[index].extent;
        node->indices[index].extent = tl_ceil_div(extent, 2);
        const tl_expr *a = pair_factor(graph, node, node->body->args[0], index, extent);
        const tl_expr *b = pair_factor(graph, node, node->body->args[1], index, extent);
        tl_node_define(graph, node, TL_REDUCE_SUM, tl_binary(graph, TL_OP_DOT2, a, b),
                       node->epilogue);
        *changed = true;
    }
    return TL_OK;
}
