/* Kernels take row-major arrays. These copy between one and a caller's array with other strides. */
#pragma once

#include <stdbool.h>

#include "tlbench/tlbench.h"

/* Whether an array with those strides, which may be NULL, lies as a kernel needs it. */
bool tl_is_row_major(const tl_array *array, const void *data, const int64_t *strides);

typedef enum { TL_GATHER, TL_SCATTER } tl_copy_direction;

/* Gathering fills `packed`, and scattering reads it. NULL strides are row-major. */
void tl_copy_strided(const tl_array *array, void *packed, void *strided, const int64_t *strides,
                     tl_copy_direction direction);
