/* How a vector of cells lies in memory, which decides how it is moved and what that costs. */
#pragma once

#include "backends/cpu/schedule/nest.h"

typedef enum {
    TL_ACCESS_SCALAR,     /* one cell for all lanes */
    TL_ACCESS_CONTIGUOUS, /* one vector */
    TL_ACCESS_FOLDED,     /* several short rows, from vectors that the whole tile shares */
    TL_ACCESS_SPREAD,     /* a few vectors, shuffled; to write, an unrolled index fills the gaps */
    TL_ACCESS_TRANSPOSED, /* 16 bytes for each lane, along an unrolled index */
    TL_ACCESS_SCATTERED,  /* cell by cell */
} tl_access_kind;

typedef struct {
    tl_access_kind kind;
    int64_t stride; /* between lanes, unless scattered */
    int across;     /* the unrolled index of a transposition or a spread write */
} tl_access;

/* A register tile: how many cells of each index it spans. */
typedef struct {
    int vector, lanes;
    int cells[TL_MAX_STEP_INDICES];
    tl_index_mask unrolled; /* the other indices of which it spans several */
    bool is_folded;         /* see folding.c */
} tl_tile;

enum { TL_TRANSPOSED_BYTES = 16, TL_WIDEST_SPREAD = 8 };

tl_access tl_access_classify(const tl_expr *read, const tl_tile *tile, int cell_bytes,
                             bool is_write);

/* How far that lane's cell is from the first lane's, where the index is folded. */
int64_t tl_folded_place(const tl_expr *offset, int index, int64_t lane);

/* The cells from the first lane's to the furthest, among that many lanes. */
int64_t tl_folded_span(const tl_expr *offset, int index, int lanes);

/* About how many cells one step of the index moves the offset; never negative. */
double tl_access_stride(const tl_expr *offset, int index);

/* Two indices that move a read alike, as in X[y + i]. Where both are written out, the points with
 * the same sum share one load. */
typedef struct {
    int row, window; /* free and bound; both TL_NO_INDEX if there are none */
} tl_sliding;

tl_sliding tl_sliding_of(const tl_expr *read, tl_index_mask rows, tl_index_mask windows);
