/* How many positions of an axis each chain of a recurrence takes. */
#pragma once

#include "ir/graph.h"

typedef struct {
    tl_graph *graph;
    const tl_recurrence *loop;
    const bool *is_member; /* by id */
    const int *axes;       /* by id: 1 + a member's axis that is to be cut */
    int threads;
    double chains; /* that the cuts along other axes have made */
} tl_chain_cut;

int64_t tl_chain_block(const tl_chain_cut *cut, int64_t extent);
