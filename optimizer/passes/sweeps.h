/* A *vast* tensor is much larger than the cache and than what it is made from, like attention's
 * scores. Its *sinks* are the other nodes that read it. A *sweep* is a region that computes some
 * sinks, and each vast tensor behind them, one block at a time. */
#pragma once

#include "optimizer/passes/block_group.h"

typedef struct {
    tl_group group;
    tl_blocks blocks;
    bool is_cut; /* its blocks fit the cache */
} tl_block_sweep;

typedef struct {
    TL_LIST(tl_block_sweep *) sweeps;
    bool *is_vast; /* by id */
} tl_block_sweeps;

/* By id. */
bool *tl_find_vast(tl_arena *arena, const tl_graph *graph);

/* Puts every sink in a sweep, and in as few as their loops allow. Changes nothing. A vast tensor
 * may be a member of several; any other node, of one. */
tl_block_sweeps tl_plan_sweeps(tl_arena *arena, tl_graph *graph, int threads);

enum { TL_VAST_IN_CACHES = 4 };
