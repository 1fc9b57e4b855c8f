/* What a tile's rows cost in the caches, given the loop that moves it on, and how long it waits
 * for L2. */
#pragma once

#include "backends/cpu/schedule/traffic.h"

/* For the whole step, beyond what it takes to move each operand once. */
double tl_miss_cycles(const tl_traffic *m, const tl_blocking *b);
