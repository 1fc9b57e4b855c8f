/* Kernels take look-ups as int64_t. These convert the ones that the caller holds otherwise. */
#pragma once

#include "ir/tensor.h"
#include "tlbench/tlbench.h"

static inline bool tl_array_is_converted(const tl_array *array)
{
    return array->is_look_up && !(array->is_whole && array->cell_size == sizeof(int64_t));
}

/* From the array's data into the tensor's. */
tl_status tl_look_up_convert(const tl_array *array, const tl_tensor *whole, tl_diag *diag);

/* Writes the tensor's values as reals. False if those cannot hold them all. */
bool tl_look_up_as_reals(const tl_tensor *whole, const tl_tensor *reals);
