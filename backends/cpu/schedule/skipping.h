#pragma once

#include "backends/cpu/schedule/access.h"
#include "backends/cpu/schedule/nest.h"

/* Turns what the step wants into a test on whole tiles, or into limits on its bound loops. */
void tl_skipping_plan(tl_graph *graph, tl_nest *nest);

/* The share of a sum's terms that can be skipped where this margin is negative, if it is that of a
 * short window which slides along a free index; else 0. A tile, if given, skips only the positions
 * of the window that none of its cells want. */
double tl_share_in_padding(const tl_expr *margin, const tl_index *indices, int rank,
                           const tl_tile *tile);

/* The share of a tile's turns that its windows leave, on average. */
double tl_share_of_turns(const tl_step *step, const tl_tile *tile);

/* For a step whose `wanted` is linear: sums of multiples of its region's origins, of which one is
 * negative in a block that wants nothing. */
tl_expr_list tl_block_bounds(tl_graph *graph, const tl_step *step);
bool tl_block_is_unwanted(const tl_expr_list *bounds, const int64_t *origins);
