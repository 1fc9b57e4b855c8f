/* One number for each slice of a product. Its digits are the blocks of the sliced indices. */
#pragma once

#include "ir/graph.h"

typedef struct {
    const tl_expr *value;
    int64_t slices;
    int64_t stride; /* of the next digit; 1 at first */
} tl_slice_number;

/* The position of an index that has `count` blocks and takes the next digit. `within` is the
 * position in a block, or NULL where that has only one. */
const tl_expr *tl_slice_take_position(tl_graph *graph, tl_slice_number *number, int64_t count,
                                      int64_t block, const tl_expr *within);
