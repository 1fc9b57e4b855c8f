/* What a tile's loads and stores cost, by how their cells lie in memory and in the caches. */
#pragma once

#include "backends/cpu/schedule/tile_cost.h"
#include "support/integer.h"

typedef struct {
    double operations, load_cycles;
    double held; /* registers of values that do not change in the reduction */
} tl_demand;

/* One candidate being priced. */
typedef struct {
    const tl_problem *problem;
    const tl_core_model *core;
    tl_tiling tiling;
    tl_index_mask looped; /* the bound indices that are loops */
    double turns;         /* of those loops, for one tile */
    tl_demand loop_start; /* to make the held values anew, before each run of the innermost */
} tl_priced_tile;

static inline int64_t tl_priced_extent(const tl_priced_tile *m, int index)
{
    return m->problem->step.indices[index].extent;
}

static inline double tl_tiles_along(const tl_priced_tile *m, tl_index_mask indices)
{
    double tiles = 1;
    TL_EACH_INDEX (index, indices)
        tiles *= (double)tl_ceil_div(tl_priced_extent(m, index), m->tiling.tile.cells[index]);
    return tiles;
}

static inline bool tl_tile_spans(const tl_tile *tile, tl_index_mask indices)
{
    return indices & tl_index_bit(tile->vector);
}

static inline tl_access tl_priced_access(const tl_priced_tile *m, const tl_expr *read)
{
    return tl_access_classify(read, &m->tiling.tile, tl_value_bytes(m->problem->graph, read),
                              read == m->problem->result);
}

/* Whether the reduction walks a read's memory in order, or so little of it that it stays in L1 for
 * the next tile. */
bool tl_is_compact(const tl_priced_tile *m, const tl_expr *read);

/* Adds that many loads or stores. */
void tl_add_access(const tl_priced_tile *m, const tl_expr *read, double count, tl_demand *d);
