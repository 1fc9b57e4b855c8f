#include <math.h>

#include "backends/cpu/rewrite.h"
#include "ir/cost.h"
#include "ir/edit.h"

#define MATRIX_OVERHEAD 1.7 /* a plain product's cycles by the model, over those at peak */
#define COPY_CYCLES_PER_CELL 3.0

enum { LEAST_WORK = 1 << 20, SHORTEST_SIDE = 16 };

typedef struct {
    tl_index_mask batch, rows, columns, terms;
} grouping;

static void append(tl_graph *graph, tl_index_mask indices, tl_int_list *list)
{
    TL_EACH_INDEX (index, indices)
        TL_PUSH(&graph->arena, *list, index);
}

static tl_int_list list_of(tl_graph *graph, tl_index_mask first, tl_index_mask second,
                           tl_index_mask third)
{
    tl_int_list list = {0};
    append(graph, first, &list);
    append(graph, second, &list);
    append(graph, third, &list);
    return list;
}

static void regroup(tl_graph *graph, tl_node *node, grouping g, int row_side)
{
    const tl_expr *factors[2];
    for (int side = 0; side < 2; side++) {
        const tl_expr *factor = node->body->args[side];
        tl_index_mask terms = g.terms & factor->indices;
        tl_int_list axes = side == row_side ? list_of(graph, g.batch, g.rows, terms)
                                            : list_of(graph, g.batch, terms, g.columns);
        factors[side] = tl_extract_as(graph, node, factor, TL_REDUCE_NONE, axes, (tl_int_list){0});
    }
    const tl_expr *body = tl_expr_like(graph, node->body, factors);
    bool is_in_order =
        g.batch < (g.rows & -g.rows) && (g.batch | g.rows) < (g.columns & -g.columns);
    if (is_in_order) {
        tl_node_define(graph, node, node->reducer, body, node->epilogue);
        return;
    }
    const tl_expr *product =
        tl_extract_as(graph, node, body, node->reducer, list_of(graph, g.batch, g.rows, g.columns),
                      list_of(graph, g.terms, 0, 0));
    tl_node_define_trimmed(graph, node, node->reducer, product, node->epilogue);
}

/* As matrices; infinite if they would be too thin. */
static double regrouped_cycles(const tl_kernel_set *kernels, const tl_node *node, grouping g)
{
    if (tl_mask_volume(node, g.rows) < SHORTEST_SIDE ||
        tl_mask_volume(node, g.columns) < SHORTEST_SIDE)
        return INFINITY;
    const tl_expr *body = node->body;
    double lanes =
        kernels->target->vector_bytes / (double)tl_element_size(TL_REAL, kernels->graph->dtype);
    double operations = body->op == TL_OP_MUL && node->reducer == TL_REDUCE_SUM
                            ? 1
                            : 1 + tl_op_describe(body->op)->latency;
    double copied = tl_node_cells(node) + tl_mask_volume(node, body->args[0]->indices) +
                    tl_mask_volume(node, body->args[1]->indices);
    return tl_node_volume(node, 0, node->index_count) * operations / (2 * lanes) * MATRIX_OVERHEAD +
           copied * COPY_CYCLES_PER_CELL;
}

/* A copy of a factor that is more than a plain load could be far larger than what it reads. */
static bool is_candidate(const tl_node *node)
{
    const tl_expr *body = node->body;
    if (node->reducer == TL_REDUCE_NONE || node->region || node->index_count <= 3 ||
        node->index_count > TL_MAX_STEP_INDICES || body->tensor || body->count != 2 ||
        tl_node_volume(node, 0, node->index_count) < LEAST_WORK)
        return false;
    for (int side = 0; side < 2; side++)
        if (body->args[side]->op != TL_OP_LOAD || !tl_load_is_plain(body->args[side]))
            return false;
    return true;
}

void tl_regroup_awkward_contractions(tl_kernel_set *kernels, int threads)
{
    tl_graph *graph = kernels->graph;
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        if (!is_candidate(node))
            continue;
        tl_index_mask free = tl_index_bit(node->rank) - 1;
        int row_side = node->rank > 0 && tl_expr_uses_index(node->body->args[0], node->rank - 1);
        tl_index_mask a = node->body->args[row_side]->indices,
                      b = node->body->args[!row_side]->indices;
        grouping g = {free & a & b, free & a & ~b, free & ~a & b,
                      (tl_index_bit(node->index_count) - 1) & ~free};
        double cycles = regrouped_cycles(kernels, node, g);
        tl_step step;
        if (isfinite(cycles) && !(free & ~(a | b)) && tl_step_build(graph, node, &step) &&
            cycles < tl_kernel_find(kernels, &step, threads, 0, &(tl_node_list){0})->cycles)
            regroup(graph, node, g, row_side);
    }
    tl_graph_sort(graph);
}
