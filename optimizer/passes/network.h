/* Between a node that holds a flat product and the plain hypergraphs that search/ works on. Tensor
 * t of the network is factor t, and the indices keep their numbers. */
#pragma once

#include "ir/graph.h"
#include "optimizer/search/fit.h"

tl_network tl_product_network(tl_arena *arena, const tl_node *node);

/* Turns the node into the tree's steps, of which it stays the last. Sliced steps form a region.
 * False if it already was just that. */
bool tl_product_rewrite(tl_graph *graph, tl_arena *arena, tl_node *node, const tl_network *network,
                        const tl_prices *prices, tl_slicing slicing);
