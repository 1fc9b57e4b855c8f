/* A kernel splits an index that is read as `x / 2` in two, and gathers if the groups are not whole.
 * So the last group is filled up, and a second step copies the cells that were asked for:
 *
 *     Y[x] = X[x / 2], of 55 cells     becomes     P[x] = X[x / 2], of 56;  Y[x] = P[x]
 */
#include "backends/cpu/rewrite/passes.h"
#include "ir/edit.h"
#include "support/integer.h"

/* The size of the groups in which it reads that index, or else 1. */
static int64_t group_size(const tl_expr *expr, int index)
{
    if (!tl_expr_uses_index(expr, index))
        return 1;
    if ((expr->op == TL_OP_FLOOR_DIV || expr->op == TL_OP_MOD) && expr->args[0]->op == TL_OP_INDEX)
        return (int64_t)expr->args[1]->value;
    int64_t size = 1;
    for (int i = 0; i < expr->count && size == 1; i++)
        size = group_size(expr->args[i], index);
    return size;
}

static int64_t whole_extent(const tl_node *node, int axis)
{
    const tl_index *index = &node->indices[axis];
    int64_t size = group_size(node->body, axis);
    return index->loop || size >= index->extent ? index->extent : tl_round_up(index->extent, size);
}

static bool pad_if_faster(tl_cpu_program *program, tl_graph *graph, tl_node *node)
{
    bool has_part_of_group = false;
    for (int axis = 0; axis < node->rank; axis++)
        has_part_of_group |= whole_extent(node, axis) != node->indices[axis].extent;
    if (!has_part_of_group)
        return false;
    tl_node *padded = tl_node_duplicate(graph, node), written = *node;
    padded->region = node->region;
    padded->is_local = node->region != NULL;
    for (int axis = 0; axis < node->rank; axis++) {
        padded->indices[axis].extent = whole_extent(node, axis);
        padded->indices[axis].loop = node->indices[axis].loop;
    }
    double cycles = tl_cpu_node_cycles(program, node);
    tl_node_become(graph, node, tl_load_at(graph, padded, NULL));
    if (tl_cpu_node_cycles(program, padded) + tl_cpu_node_cycles(program, node) < cycles)
        return true;
    *node = written;
    return false;
}

tl_status tl_pass_whole_groups(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                               tl_diag *diag)
{
    (void)diag;
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        if (!node->recurrence && !node->wanted && !node->sorting &&
            node->type == tl_real_type(graph) && node->index_count < TL_MAX_STEP_INDICES / 2)
            *changed |= pad_if_faster(options->backend_state, graph, node);
    }
    return TL_OK;
}
