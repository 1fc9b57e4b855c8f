#pragma once

#include "backends/cpu/schedule/nest.h"
#include "backends/cpu/target.h"

/* Adds prefetches for the reads that the hardware would not see coming. */
void tl_prefetch_plan(tl_graph *graph, const tl_cpu_target *target, tl_nest *nest);
