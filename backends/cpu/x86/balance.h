/* For a core whose adders, which also take minima and maxima, are apart from its multipliers. */
#pragma once

#include "backends/cpu/x86/function.h"

/* In a loop that keeps only the adders busy, makes some a + b into a + 1 * b, which is the same to
 * the last bit. */
void tl_x86_balance_units(tl_x86_function *f);
