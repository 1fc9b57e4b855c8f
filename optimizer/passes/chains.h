/* The part of `block` that makes regions of recurrences. */
#pragma once

#include "ir/graph.h"

/* The graph must be sorted, and is so afterwards. True if it changed. */
bool tl_block_recurrences(tl_graph *graph, int threads);

/* If that axis of the first member runs through them all, and each cell reads only its own position
 * there, gives it to that loop in every member. */
bool tl_mark_chain_axis(tl_graph *graph, const tl_recurrence *recurrence, int axis, int loop);
