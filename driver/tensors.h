/* Whole lists of tensors. */
#pragma once

#include "ir/tensor.h"

/* Fills them with NaN, so that a cell that nothing writes cannot pass for right. */
void tl_tensors_poison(const tl_tensors *tensors);

/* Free the copy even if this fails. */
tl_status tl_tensors_copy(tl_tensors *copy, const tl_tensors *tensors, tl_diag *diag);

uint64_t tl_tensors_digest(const tl_tensors *tensors);

/* The largest, over the tensors, of the largest difference over the largest expected magnitude.
 * Infinite if their sizes differ, or where they disagree on a value that is not finite. */
double tl_tensors_error(const tl_tensors *tensors, const tl_tensors *expected);
