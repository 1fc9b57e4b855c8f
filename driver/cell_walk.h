/* The cells of a tensor in row-major order, however it is stored. */
#pragma once

#include "frontend/bounds.h"
#include "ir/tensor.h"

/* Set the first three fields, and leave the rest zero. */
typedef struct {
    const tl_tensor *tensor;
    const tl_node *node;
    double skipped; /* cells of this value are passed over; NaN for none */

    int64_t positions[TL_MAX_RANK + 1]; /* with the parts of a complex tensor */
    double value;

    int64_t stored; /* the next cell of the tensor's own */
    bool has_begun;
} tl_cell_walk;

/* False after the last. Skipping a sparse tensor's background takes no time. */
bool tl_walk_next(tl_cell_walk *walk);

double tl_cell_at(const tl_tensor *tensor, const tl_node *node, const int64_t *positions);

/* How many cells hold another value. */
double tl_count_other_cells(const tl_tensor *tensor, const tl_node *node, double value);
