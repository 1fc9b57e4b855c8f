/* Cuts a tiled step into blocks that fit the cache and go round the threads. */
#pragma once

#include "backends/cpu/schedule/tiling.h"

typedef struct {
    int loop_count;
    int order[TL_MAX_STEP_INDICES];     /* the indices that are loops, outermost first */
    int64_t tiles[TL_MAX_STEP_INDICES]; /* along each index */
    int64_t block[TL_MAX_STEP_INDICES]; /* of those, how many are in one block */
    tl_index_mask reusing;              /* tasks that differ only in these share what is packed */
    uint64_t ahead;     /* a bit for each of the reads that is fetched a block early */
    int threads;        /* that are worth waking */
    double cycles;      /* of all of them together, traffic included */
    double miss_cycles; /* on top of those; see misses.h */
} tl_blocking;

/* All of the step as one block, with no prices; and what the misses of that cost. */
tl_blocking tl_blocking_whole(const tl_problem *problem, const tl_tiling *tiling);
double tl_uncut_miss_cycles(const tl_problem *problem, const tl_tiling *tiling);

tl_blocking tl_blocking_choose(const tl_problem *problem, const tl_tiling *tiling, int threads);

/* A tile is chosen before its traffic is known. Where that turns out to take most of the time, this
 * tries another index across the lanes. */
void tl_reconsider_lanes(const tl_problem *problem, int threads, tl_tiling *tiling,
                         tl_blocking *blocking);
