/* The time and memory that an evaluation may take, since neither is known beforehand. */
#pragma once

#include "support/clock.h"

/* Time is counted in nanoseconds of a nominal core, so that it runs out alike on every machine. */
typedef struct {
    double nanoseconds, bytes; /* that are left */
    const atomic_bool *cancel;
    bool is_spent; /* from then on, work stops as soon as it can, and its results mean nothing */
} tl_allowance;

/* False if the work must stop. */
static inline bool tl_allowance_spend(tl_allowance *allowance, double nanoseconds)
{
    allowance->nanoseconds -= nanoseconds;
    allowance->is_spent |= allowance->nanoseconds < 0 || tl_cancelled(allowance->cancel);
    return !allowance->is_spent;
}

/* Likewise. A negative number gives memory back. */
static inline bool tl_allowance_take(tl_allowance *allowance, double bytes)
{
    allowance->bytes -= bytes;
    allowance->is_spent |= allowance->bytes < 0;
    return !allowance->is_spent;
}
