/* Looks at a product's factors, and skips the zeros of one if it has enough of them. */
#pragma once

#include "backends/cpu/memory.h"

/* False if the step is still to be run in the plain way. `origins` are those of its stage. */
bool tl_try_skipping_zeros(const tl_cpu_run *run, int stage, int step, int thread,
                           const int64_t *origins);
