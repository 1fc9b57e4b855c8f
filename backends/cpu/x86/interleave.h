/* An exponential is a chain of twenty instructions that each wait for the one before, and a core
 * looks too few instructions ahead to find enough such chains by itself. */
#pragma once

#include "backends/cpu/x86/function.h"

/* Makes the chains in each loop of a reduction take turns, as far as the registers allow. */
void tl_x86_interleave(tl_x86_function *f);
