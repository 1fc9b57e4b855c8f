/* Prices a register tile by a model of the core. */
#pragma once

#include "backends/cpu/schedule/problem.h"

/* A part of the body that is worked out ahead, into a buffer laid out for the tile. */
typedef struct {
    const tl_expr *part;
    double cycles; /* to do so once for the whole step */
} tl_packing;

enum { TL_MAX_PACKS = 6 };

typedef struct {
    tl_tile tile;
    int innermost;      /* the innermost loop of the reduction, if there is one */
    const tl_expr *run; /* NULL, or a read in whose order the reduction's loops become one, since
                           all else is packed */
    int pack_count;
    tl_packing packs[TL_MAX_PACKS];
    double cycles;      /* with everything in cache, packing apart */
    double tile_cycles; /* to start and finish the reductions of all tiles once */
    double price;       /* the cycles, with packing's and a little for code size */
} tl_tiling;

/* How many values, scalar or vector, a tile has of something that uses these indices. */
double tl_tile_copies(const tl_tile *tile, tl_index_mask indices);

/* The bound indices that the tile does not write out whole. */
tl_index_mask tl_looped_indices(const tl_step *step, const tl_tile *tile);

/* See tl_nest. */
int tl_row_of_results(const tl_problem *problem, const tl_tile *tile);

/* The cheapest way to run that tile. Its price is infinite if it does not fit the registers. */
tl_tiling tl_tiling_of(const tl_problem *problem, const tl_tile *tile);
