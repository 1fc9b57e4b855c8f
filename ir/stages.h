/* A graph with fixpoints or joins runs in *stages*. A dense stage is a run of plain nodes that the
 * dense passes and back ends can take for a whole graph. Any other node is a stage by itself. */
#pragma once

#include "ir/graph.h"

/* Whether it is one dense stage, with no sparse input. */
bool tl_graph_is_dense(const tl_graph *graph);

/* By id: whether a tensor comes from a sparse input or a fixpoint, and so may yet become a join. */
const bool *tl_find_sparse_dependents(tl_arena *arena, const tl_graph *graph);

static inline bool tl_node_is_dense_step(const tl_node *node)
{
    return node->role == TL_PLAIN && !node->recursion;
}

typedef struct {
    tl_node_list nodes;
    tl_node_list inputs, outputs; /* of a dense one: what it reads of others, and others of it */
    tl_node_list unused;
} tl_graph_stage;

typedef TL_LIST(tl_graph_stage) tl_graph_stages;

/* Of a sorted graph whose carries are isolated (ir/recurrence.h), in running order. */
tl_graph_stages tl_graph_list_stages(tl_arena *arena, const tl_graph *graph);

/* Calls `work` while the graph is nothing but that dense stage, sorted. It may change the stage as
 * a pass would. The graph needs sorting afterwards, but its other stages stay as they were listed.
 */
tl_status tl_graph_narrow_to(tl_graph *graph, const tl_graph_stage *stage, tl_guarded_fn *work,
                             void *context, tl_diag *diag);
