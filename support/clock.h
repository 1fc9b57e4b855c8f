/* Time, and the request to stop early. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>

/* Seconds since some fixed moment. */
static inline double tl_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Long work polls a flag that its caller may set, and then ends with TL_INTERRUPTED. */
static inline bool tl_cancelled(const atomic_bool *cancel)
{
    return cancel && atomic_load_explicit(cancel, memory_order_relaxed);
}
