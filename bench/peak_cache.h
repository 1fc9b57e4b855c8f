/* A CPU's measured peak rates, kept in a file under XDG_CACHE_HOME. */
#pragma once

#include <limits.h>

#include "backends/backend.h"

typedef struct {
    char folder[PATH_MAX], path[PATH_MAX]; /* empty if the user has no cache */
    int measurements;                      /* 0 if the peaks are not known */
    tl_cpu_peaks peaks;
} tl_peak_cache;

void tl_peak_cache_load(tl_peak_cache *cache, const char *model, const tl_context_options *options);

/* Measures the peaks, and keeps the best of each rate. */
tl_status tl_peak_cache_measure(tl_peak_cache *cache, const tl_context_options *options,
                                tl_diag *diag);

/* Peaks taken on a busy machine are too low. A result above them proves that, and has them taken
 * again: at once for the first few times, and later only after a pause. */
bool tl_peak_cache_may_measure_again(const tl_peak_cache *cache);
