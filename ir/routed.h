/* A *routed* product is one whose rows each look up their own weights, as in a mixture of experts:
 *
 *     Y[n, f] = SUM d. X[n, d] W[key[n], f, d]
 */
#pragma once

#include "ir/graph.h"

typedef struct {
    const tl_expr *weights, *values, *key;
    int64_t key_count;
    double rows_per_key;
    tl_index_mask own; /* the indices of one key's weights */
} tl_routed;

/* False if the node is none. */
bool tl_routed_of(tl_graph *graph, const tl_node *node, tl_routed *product);
