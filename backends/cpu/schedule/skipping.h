#pragma once

#include "backends/cpu/schedule/nest.h"

/* Turns what the step wants into a test on whole tiles, or into limits on its bound loops. */
void tl_skipping_plan(tl_graph *graph, tl_nest *nest);

/* For a step whose `wanted` is linear: sums of multiples of its region's origins, of which one is
 * negative in a block that wants nothing. */
tl_expr_list tl_block_bounds(tl_graph *graph, const tl_step *step);
bool tl_block_is_unwanted(const tl_expr_list *bounds, const int64_t *origins);
