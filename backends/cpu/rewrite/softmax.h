/* Finds a softmax in a region: a maximum over *keys*, and sums over them whose terms are all in
 * proportion to exp(-maximum). Such sums can be taken before the maximum is known. */
#pragma once

#include "ir/graph.h"

typedef struct {
    tl_node *peak;
    int64_t keys;
    /* By id */
    int *key_index;         /* TL_NO_INDEX for a node that is no member or does not walk the keys */
    const tl_expr **scales; /* the load of the peak that a member is in proportion to, or NULL */
} tl_softmax;

/* False unless the peak's region is such a softmax, and whatever else walks the keys is local. */
bool tl_softmax_find(tl_graph *graph, tl_node *peak, tl_softmax *found);

/* Whether the member has a cell for each key, rather than a term or nothing. */
static inline bool tl_has_key_axis(const tl_softmax *softmax, const tl_node *member)
{
    int index = softmax->key_index[member->id];
    return index != TL_NO_INDEX && index < member->rank;
}
