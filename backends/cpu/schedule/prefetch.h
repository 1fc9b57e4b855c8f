#pragma once

#include "backends/cpu/schedule/nest.h"
#include "backends/cpu/schedule/problem.h"

/* Adds prefetches for the reads that the hardware would not see coming. */
void tl_prefetch_plan(const tl_problem *problem, tl_nest *nest);
