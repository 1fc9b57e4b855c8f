#pragma once

#include "backends/cpu/schedule/nest.h"

/* Adds prefetches for the reads that the hardware would not see coming. */
void tl_prefetch_plan(tl_graph *graph, tl_nest *nest);
