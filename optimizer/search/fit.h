/* Making a contraction fit in memory. */
#pragma once

#include <stdint.h>

#include "optimizer/search/search.h"

/* A tree, and perhaps indices that it takes a block at a time. The steps above a tensor with such
 * an index run once for each combination of blocks; the others run once, beforehand. The blocks of
 * the closed indices each give a partial result. A few of those are kept until the end; many are
 * dealt to *chains*, each of which folds its own into a running result. */
typedef struct {
    tl_pair *tree;
    int64_t *blocks; /* NULL, or by index: 0 if it is whole; a closed one's divides its extent */
} tl_slicing;

/* The network of one block. */
tl_network tl_slicing_block(tl_arena *arena, const tl_network *network, const int64_t *blocks);

/* About how many chains that many partial results get. With one each, none is folded. */
double tl_slicing_chains(const tl_network *network, double partial_count);

/* The most cells that intermediates and partial results hold at once, if the steps run depth first.
 * Swaps the operands of a step where that lowers it. */
double tl_slicing_peak(tl_arena *arena, const tl_network *network, const tl_prices *prices,
                       tl_slicing slicing);

/* What tl_search_fit goes by. A peak past the limit is its `oversize`. */
tl_score tl_slicing_score(tl_arena *arena, const tl_network *network,
                          const tl_search_options *options, tl_slicing slicing, double cell_limit);

/* Something whose peak is within `cell_limit` cells: another tree if there is one nearly as cheap
 * as slicing, else slices. If nothing fits, the tree as it was given. */
tl_slicing tl_search_fit(tl_arena *arena, const tl_network *network, const int64_t *extents,
                         const tl_search_options *options, tl_pair *tree, double cell_limit);
