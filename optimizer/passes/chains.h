/* The part of `block` that makes regions of recurrences. */
#pragma once

#include "ir/graph.h"

/* The graph must be sorted, and is so afterwards. True if it changed. */
bool tl_block_recurrences(tl_graph *graph, int threads);
