/* What the order of its tensors' axes makes a node cost. */
#pragma once

#include "ir/graph.h"

/* In vector operations, to be compared only with the same node's under another order. With
 * `tensor`, it is as if that one had its axis `last` moved to the end. It is 0 for a node with too
 * many indices to tell. Allocates in the graph's scratch arena. */
double tl_order_cost(tl_graph *graph, tl_node *node, const tl_node *tensor, int last);
