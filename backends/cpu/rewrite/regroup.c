/* Copies the factors of a contraction into matrices, and its result back, where its own kernel
 * would be slower: when every axis is far shorter than a vector and there is much to sum, say,
 * or when both factors would be packed again and again.
 *
 *     T[a, f, b] = A[j, a, k, b] B[f, k, j]
 *     becomes   P[a, b, f] = A'[a, b, j, k] B'[j, k, f], with copies A', B' and T
 */
#include <math.h>

#include "backends/cpu/rewrite/passes.h"
#include "backends/plan/roles.h"
#include "ir/cost.h"
#include "ir/edit.h"

typedef struct {
    tl_index_mask batch, rows, columns, terms;
} grouping;

static bool has_axes(const tl_node *node, const tl_expr *load, tl_int_list axes)
{
    bool is_alike = load->count == axes.count;
    for (int i = 0; is_alike && i < axes.count; i++)
        is_alike = load->args[i]->index == axes.items[i] &&
                   load->tensor->indices[i].extent == node->indices[axes.items[i]].extent;
    return is_alike;
}

/* Gives the node that holds the product. */
static tl_node *regroup(tl_graph *graph, tl_node *node, grouping g, int row_side)
{
    const tl_expr *factors[2];
    for (int side = 0; side < 2; side++) {
        const tl_expr *factor = node->body->args[side];
        tl_index_mask terms = g.terms & factor->indices;
        tl_int_list axes = side == row_side ? TL_IN_ORDER(graph, g.batch, g.rows, terms)
                                            : TL_IN_ORDER(graph, g.batch, terms, g.columns);
        factors[side] =
            has_axes(node, factor, axes)
                ? factor
                : tl_extract_as(graph, node, factor, TL_REDUCE_NONE, axes, (tl_int_list){0});
    }
    const tl_expr *body = tl_expr_like(graph, node->body, factors);
    bool is_in_order =
        g.batch < (g.rows & -g.rows) && (g.batch | g.rows) < (g.columns & -g.columns);
    if (is_in_order) {
        tl_node_define(graph, node, node->reducer, body, node->epilogue);
        return node;
    }
    const tl_expr *product =
        tl_extract_as(graph, node, body, node->reducer,
                      TL_IN_ORDER(graph, g.batch, g.rows, g.columns), TL_IN_ORDER(graph, g.terms));
    tl_node_define_trimmed(graph, node, node->reducer, product, node->epilogue);
    return product->tensor;
}

static double copying_cycles(const tl_core_model *core, const tl_node *node)
{
    return core->copy_cycles *
           (tl_node_cells(node) + tl_mask_volume(node, node->body->args[0]->indices) +
            tl_mask_volume(node, node->body->args[1]->indices));
}

/* A copy of a factor that is more than a plain load could be far larger than what it reads. */
static bool is_candidate(const tl_core_model *core, const tl_node *node)
{
    const tl_expr *body = node->body;
    if (node->reducer == TL_REDUCE_NONE || node->region || node->wanted || node->type == TL_I64 ||
        node->index_count < 3 || node->index_count > TL_MAX_STEP_INDICES || body->tensor ||
        body->count != 2 || tl_node_volume(node, 0, node->index_count) < core->min_regrouped_work)
        return false;
    for (int side = 0; side < 2; side++)
        if (body->args[side]->op != TL_OP_LOAD || !tl_load_is_plain(body->args[side]))
            return false;
    return true;
}

static bool regroup_if_faster(tl_cpu_program *program, tl_graph *graph, tl_node *node)
{
    int row_side = node->rank > 0 && tl_expr_uses_index(node->body->args[0], node->rank - 1);
    const tl_expr *a = node->body->args[row_side], *b = node->body->args[!row_side];
    grouping g = {tl_free_with_role(TL_ROLE_BATCH, node->rank, a, b),
                  tl_free_with_role(TL_ROLE_ROW, node->rank, a, b),
                  tl_free_with_role(TL_ROLE_COLUMN, node->rank, a, b),
                  tl_index_bit(node->index_count) - tl_index_bit(node->rank)};
    const tl_core_model *core = program->target.core;
    if (fmin(tl_mask_volume(node, g.rows), tl_mask_volume(node, g.columns)) <
            core->min_regrouped_side ||
        tl_free_with_role(TL_ROLE_UNUSED, node->rank, a, b))
        return false;
    double slowdown = node->index_count > 3 ? core->awkward_slowdown : 1;
    double room = tl_cpu_node_cycles(program, node) * slowdown - copying_cycles(core, node);
    if (room <= 0 ||
        room <= tl_cpu_node_cycles(program,
                                   regroup(graph, tl_node_duplicate(graph, node), g, row_side)))
        return false;
    regroup(graph, node, g, row_side);
    return true;
}

tl_status tl_pass_regroup(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                          tl_diag *diag)
{
    (void)diag;
    tl_cpu_program *program = options->backend_state;
    for (int i = 0; i < graph->nodes.count; i++)
        if (is_candidate(program->target.core, graph->nodes.items[i]))
            *changed |= regroup_if_faster(program, graph, graph->nodes.items[i]);
    return TL_OK;
}
