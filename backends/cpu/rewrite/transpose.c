/* Makes a result in the order of its largest operand, and transposes it afterwards, where that
 * moves less than transposing the operand would:
 *
 *     Y[j, b, a] = X[a, k, b] W[j, k]     becomes     P[a, j, b] = X[a, k, b] W[j, k]
 *                                                     Y[j, b, a] = P[a, j, b]
 */
#include "backends/cpu/rewrite/passes.h"
#include "ir/cost.h"
#include "ir/edit.h"

static void keep_largest(const tl_expr *load, void *context)
{
    const tl_expr **largest = context;
    if (!*largest || tl_node_cells(load->tensor) > tl_node_cells((*largest)->tensor))
        *largest = load;
}

/* The free indices that it lacks take the place of its first bound one. */
static tl_int_list order_of(tl_graph *graph, const tl_node *node, const tl_expr *load)
{
    tl_index_mask lacking = tl_first_indices(node->rank) & ~load->indices;
    tl_int_list order = {0};
    for (int axis = 0; axis < load->count; axis++) {
        int index = load->args[axis]->index;
        if (index < node->rank) {
            TL_PUSH(&graph->arena, order, index);
            continue;
        }
        TL_EACH_INDEX (other, lacking)
            TL_PUSH(&graph->arena, order, other);
        lacking = 0;
    }
    return order;
}

/* Gives the node that holds the reduction. */
static tl_node *transpose_later(tl_graph *graph, tl_node *node, tl_int_list order)
{
    tl_index_mask bound = tl_first_indices(node->index_count) & ~tl_first_indices(node->rank);
    const tl_expr *reduced = tl_extract_as(graph, node, node->body, node->reducer, order,
                                           tl_list_indices(&graph->arena, bound));
    tl_node_define_trimmed(graph, node, node->reducer, reduced, node->epilogue);
    return reduced->tensor;
}

static bool transpose_if_faster(tl_cpu_program *program, tl_graph *graph, tl_node *node)
{
    const tl_expr *load = NULL;
    tl_expr_visit_loads(node->body, keep_largest, &load);
    if (!load || !tl_load_is_plain(load) || !(load->indices & ~tl_first_indices(node->rank)) ||
        load->args[load->count - 1]->index >= node->rank - 1 ||
        tl_node_cells(load->tensor) < tl_node_cells(node))
        return false;
    const tl_core_model *core = program->target.core;
    double cycles = tl_cpu_node_cycles(program, node);
    if (cycles < core->min_transposed_cycles)
        return false;
    tl_int_list order = order_of(graph, node, load);
    tl_node *copy = tl_node_duplicate(graph, node),
            *reduction = transpose_later(graph, copy, order);
    double share = core->max_transposed_share[program->target.vector_bytes >= TL_CACHE_LINE];
    if (tl_cpu_node_cycles(program, reduction) + tl_cpu_node_cycles(program, copy) >=
        share * cycles)
        return false;
    transpose_later(graph, node, order);
    return true;
}

tl_status tl_pass_transpose(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                            tl_diag *diag)
{
    (void)diag;
    tl_cpu_program *program = options->backend_state;
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        if (tl_reducer_is_plain(node->reducer) && !node->region && !node->wanted &&
            node->type != TL_I64 && node->index_count <= TL_MAX_STEP_INDICES &&
            tl_node_volume(node, 0, node->index_count) >= program->target.core->min_regrouped_work)
            *changed |= transpose_if_faster(program, graph, node);
    }
    return TL_OK;
}
