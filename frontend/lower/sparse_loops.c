/* Joins do not run inside a loop. So a recurrence that reads a large sparse tensor, such as a power
 * iteration on a graph, is written out. */
#include "frontend/lower/recurrences.h"
#include "ir/recurrence.h"
#include "ir/unroll.h"

#define LARGE_CELLS 0x1p22

/* By id: whether it has many cells, and comes of a sparse input through such tensors alone. */
static const bool *find_large_and_sparse(tl_graph *graph)
{
    bool *is_so = TL_NEW(&graph->arena, bool, graph->id_count);
    for (int i = 0; i < graph->inputs.count; i++) {
        const tl_node *input = graph->inputs.items[i];
        is_so[input->id] = input->is_sparse && tl_node_cells(input) >= LARGE_CELLS;
    }
    for (int i = 0; i < graph->nodes.count; i++) {
        const tl_node *node = graph->nodes.items[i];
        for (int k = 0; k < node->operands.count; k++) {
            const tl_node *operand = node->operands.items[k];
            is_so[node->id] |= is_so[operand->id] && !operand->recurrence &&
                               (node->recurrence || tl_node_cells(node) >= tl_node_cells(operand) ||
                                (node->is_boolean && tl_node_cells(node) >= LARGE_CELLS));
        }
        is_so[node->id] |= node->fixpoint && node->is_boolean && tl_node_cells(node) >= LARGE_CELLS;
    }
    return is_so;
}

static bool reads_sparse(const tl_graph *graph, const tl_recurrence *recurrence,
                         const void *context)
{
    (void)graph;
    const bool *is_large_and_sparse = context;
    for (int i = 0; i < recurrence->members.count; i++)
        if (is_large_and_sparse[recurrence->members.items[i]->id])
            return true;
    return false;
}

void tl_unroll_sparse_recurrences(tl_graph *graph)
{
    tl_isolate_carries(graph);
    tl_unroll_recurrences(graph, reads_sparse, find_large_and_sparse(graph));
}
