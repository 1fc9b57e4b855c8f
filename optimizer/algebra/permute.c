#include "optimizer/algebra/permute.h"

#include "ir/edit.h"

typedef struct {
    tl_node *node;
    const int *order;
} permutation;

static const tl_expr *permute_load(tl_graph *graph, const tl_expr *expr, void *context)
{
    const permutation *p = context;
    if (expr->tensor != p->node)
        return expr;
    for (int axis = 0; axis < expr->count; axis++)
        tl_push_argument(graph, expr->args[p->order[axis]]);
    return tl_load(graph, p->node, tl_pop_arguments(graph, expr->count));
}

void tl_node_permute(tl_graph *graph, tl_node *node, const int *order, tl_node_list readers)
{
    tl_arena *arena = tl_arena_scratch(&graph->arena);
    const tl_index *old = tl_arena_copy(arena, node->indices, (size_t)node->rank, sizeof *old);
    const tl_expr **renamed = TL_NEW(arena, const tl_expr *, node->index_count);
    for (int axis = 0; axis < node->rank; axis++) {
        node->indices[axis] = old[order[axis]];
        renamed[order[axis]] = tl_index_of(graph, axis);
    }
    if (node->body)
        tl_node_define(graph, node, node->reducer, tl_expr_substitute(graph, node->body, renamed),
                       tl_expr_substitute(graph, node->epilogue, renamed));
    for (int i = 0; i < readers.count; i++)
        tl_node_rewrite(graph, readers.items[i], permute_load, &(permutation){node, order});
}
