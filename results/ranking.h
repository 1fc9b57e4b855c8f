/* Which device is fastest over many benchmarks. */
#pragma once

#include "results/figure.h"

typedef struct {
    int64_t rank;
    const char *backend, *device;
    double slowdown; /* the geometric mean of its time over the fastest time */
    int64_t wins, benchmarks;
} tl_standing;

typedef TL_LIST(tl_standing) tl_ranking;

/* Fastest first, over the benchmarks that more than one ran. Give each series' figure once. */
tl_ranking tl_ranking_find(tl_arena *arena, tl_figures figures);
