/* Changes the order of the axes of an intermediate or a carry. */
#pragma once

#include "ir/graph.h"

/* Axis i becomes what axis order[i] was, in the node and in all that may read it. Allocates in the
 * graph's scratch arena. */
void tl_node_permute(tl_graph *graph, tl_node *node, const int *order, tl_node_list readers);
