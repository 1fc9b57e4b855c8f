#pragma once

#include "backends/cpu/schedule/tile_cost.h"

/* How many vectors the last tile along the lanes leaves to the one before it. 0 where a second
 * form of the tile would not repay compiling it; `cycles` are those of all tiles, were they whole.
 */
int tl_spared_vectors(const tl_problem *problem, const tl_tile *tile, double cycles);

/* Gives a finished nest a last tile without that many vectors. `position` is what stands for the
 * problem's index across the lanes. */
void tl_last_tile_plan(tl_graph *graph, tl_nest *nest, int spared, const tl_expr *position,
                       int64_t extent);
