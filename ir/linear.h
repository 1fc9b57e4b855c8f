/* Subscripts and flat offsets as linear forms. */
#pragma once

#include "ir/graph.h"

/* Whether an offset moves by a fixed stride, perhaps 0, with each step of that index. */
bool tl_offset_stride(const tl_expr *offset, int index, int64_t *stride);

/* Whether it is a position that has such a stride for each of its indices. */
bool tl_position_is_linear(const tl_expr *position);

/* An offset in its normal form: a constant plus multiples of distinct terms. */
const tl_expr *tl_offset_normalize(tl_graph *graph, const tl_expr *offset);

/* `base + stride * position`, not normalized. */
const tl_expr *tl_offset_add(tl_graph *graph, const tl_expr *base, const tl_expr *position,
                             int64_t stride);

/* `position + amount`, normalized. */
const tl_expr *tl_offset_shift(tl_graph *graph, const tl_expr *position, int64_t amount);

/* Normalizes the positions in an expression over these indices, and folds the quotients, remainders
 * and comparisons that their ranges decide: (2 g + r) / 2 is g, if r is below 2. */
const tl_expr *tl_fold_positions(tl_graph *graph, const tl_expr *expr, const tl_index *indices);

/* A position's value in the block with these origins, with every index taken as 0. */
int64_t tl_position_at_start(const tl_expr *position, const int64_t *origins);
