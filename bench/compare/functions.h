/* A caller's own functions, as the variants of a comparison. */
#pragma once

#include "bench/function.h"
#include "results/comparison.h"

typedef struct {
    tl_timed_function timed;
    double difference; /* of its result from the first one's; NaN if that is not known */
    bool agrees;
} tl_compared_function;

/* Reads the settings' first back end, timing and monitor. The comparison is as tl_compare's.
 * `samples`, for the caller to free, gets the first one's. */
tl_status tl_compare_functions(const tl_settings *settings, const char *name,
                               const tl_compared_function *functions, int count, tl_arena *arena,
                               tl_comparison **comparison, tl_samples *samples, tl_diag *diag);
