/* A scatter is a reduction whose terms each go to one position of an axis:
 *
 *     Y[e, d] = SUM n. if(e == key[n], X[n, d], 0)
 */
#pragma once

#include "ir/graph.h"

typedef struct {
    int axis;
    const tl_expr *key, *equation; /* the key is a position or a look-up */
    tl_index_mask rows;            /* the bound indices of the key */
} tl_scatter;

/* Along the longest axis that it could be. False if the node is none. */
bool tl_scatter_of(const tl_node *node, tl_scatter *scatter);
