/* The part of `layout` for recurrences that step along their last axis. */
#pragma once

#include "ir/graph.h"

/* Whether the node is small enough to be transposed whole. */
bool tl_is_cheap_to_transpose(const tl_graph *graph, const tl_node *node);

/* Whether the load has rows, and that index of its reader goes along them. */
static inline bool tl_walks_rows(const tl_expr *load, int index)
{
    return load->count > 1 && tl_expr_uses_index(load->args[load->count - 1], index);
}

/* The graph must be sorted, and is so afterwards. True if it changed. */
bool tl_put_steps_first(tl_graph *graph);
