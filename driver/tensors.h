/* Whole lists of tensors. */
#pragma once

#include "ir/tensor.h"

/* Frees the cells that the sparse ones list. A fetch lists them anew. */
void tl_tensors_drop_lists(const tl_tensors *tensors);

/* That, and fills the others with NaN, so that a cell that nothing writes cannot pass for right. */
void tl_tensors_poison(const tl_tensors *tensors);

/* Free the copy even if this fails. */
tl_status tl_tensors_copy(tl_tensors *copy, const tl_tensors *tensors, tl_diag *diag);

double tl_dense_bytes(const tl_node_list *nodes); /* if all their tensors were dense */

uint64_t tl_tensors_digest(const tl_tensors *tensors);

/* The largest difference over the largest expected magnitude, of two tensors of that node's shape.
 * Infinite where they disagree on a value that is not finite. */
double tl_tensor_error(const tl_tensor *tensor, const tl_tensor *expected, const tl_node *node);
