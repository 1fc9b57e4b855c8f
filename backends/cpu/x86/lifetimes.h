/* Which values are needed, and for how long. */
#pragma once

#include "backends/cpu/x86/function.h"

void tl_x86_drop_needless(const tl_x86_function *f);

/* Sets every position and frequency. */
void tl_x86_find_lifetimes(tl_x86_function *f);

/* The most values made in that loop that need a register of the bank at once. */
int tl_x86_loop_pressure(const tl_x86_function *f, const tl_x86_block *head, tl_x86_bank bank);

/* How often the loop uses the value. */
double tl_x86_loop_uses(const tl_x86_function *f, const tl_x86_block *head,
                        const tl_x86_value *value);

static inline bool tl_x86_lives_into(const tl_x86_value *value, const tl_x86_block *block)
{
    return value->first < block->first && value->last >= block->first;
}
