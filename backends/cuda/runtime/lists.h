/* The lists of a step's terms (schedule/lists.h), in the device's memory. */
#pragma once

#include "backends/cuda/runtime/device.h"
#include "backends/cuda/schedule/lists.h"

/* One allocation, at `starts`. `spare` is the sort's second buffer, or a sparse input's values. */
typedef struct {
    tl_cu_address starts, entries, spare;
    int64_t capacity; /* in entries */
} tl_device_lists;

/* Makes room for a scatter's lists, or uploads those of the sparse input, which is then given. */
tl_status tl_lists_bind(const tl_cuda_context *context, const tl_cuda_kernel *kernel,
                        const tl_tensor *sparse, tl_device_lists *lists, tl_diag *diag);

typedef struct {
    int64_t parameters[TL_LIST_PARAMETERS], blocks;
} tl_list_launch;

/* One launch of a scatter's sort. The last merge leaves the entries in `entries`. */
tl_list_launch tl_sort_launch(const tl_term_lists *form, const tl_device_lists *lists, int number);
