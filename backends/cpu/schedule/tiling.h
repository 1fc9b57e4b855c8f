/* Searches for a step's cheapest register tile. */
#pragma once

#include "backends/cpu/schedule/tile_cost.h"

/* Choice 0 is the best by the model; each further one is the best of another shape. */
tl_tiling tl_tiling_choose(const tl_problem *problem, int choice);

/* The same for a step whose rows share the lanes along that index; see folding.c. */
tl_tiling tl_tiling_choose_folded(const tl_problem *problem, int vector);

/* Where tile number `tile` starts. The last one moves back to end at the extent, so that every tile
 * is whole; the cells that it shares with the one before get the same value twice. */
const tl_expr *tl_tile_start(tl_graph *graph, const tl_expr *tile, int64_t cells, int64_t extent);
