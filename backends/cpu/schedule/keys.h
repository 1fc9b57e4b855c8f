/* A max-min product on *keys*: integers that are ordered as their reals are. Some cores compare
 * those twice as fast, and each value is converted once, while it is packed. */
#pragma once

#include "backends/cpu/schedule/target.h"
#include "backends/plan/plan.h"

/* Leaves any other step as it is. */
void tl_compare_keys(tl_graph *graph, const tl_cpu_target *target, tl_step *step);
