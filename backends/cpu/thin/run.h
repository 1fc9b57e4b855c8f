/* Looks at a product's factors, and leaves out needless terms if there are enough of them. */
#pragma once

#include "backends/cpu/memory.h"

/* False if the step is still to be run in the plain way. `origins` are those of its stage. */
bool tl_try_thin_products(const tl_cpu_run *run, int stage, int step, int thread,
                          const int64_t *origins);
