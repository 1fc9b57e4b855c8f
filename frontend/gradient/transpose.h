/* The reverse of a load: adding up what falls on each cell of the tensor that it reads. */
#pragma once

#include "ir/graph.h"

/* A new node of that tensor's shape. Each cell is the sum of `seed` over the positions of the
 * reader's indices at which the load reads it. */
tl_node *tl_transpose_load(tl_graph *graph, const tl_node *reader, const tl_expr *load,
                           const tl_expr *seed);
