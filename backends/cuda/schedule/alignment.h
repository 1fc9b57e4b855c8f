/* What is known of an address before a run: wide loads and cuBLAS's algorithms depend on it. */
#pragma once

#include "backends/plan/plan.h"

enum {
    TL_BUFFER_ALIGNMENT = 256, /* bytes, of every tensor */
    TL_VECTOR_BYTES = 16,      /* the widest access of one thread */
};

/* The largest power of two, up to TL_BUFFER_ALIGNMENT, that divides an offset in every block of the
 * region (which may be NULL), with every index at 0. */
int64_t tl_start_alignment(const tl_expr *offset, const tl_region *region);

/* Whether `lanes` neighbouring positions of that index, from a multiple of `lanes` on, are always
 * neighbouring cells from such a multiple on. */
bool tl_offset_is_vector(const tl_expr *offset, const tl_region *region, int index, int lanes);

/* Likewise for a READ, whose guard must also be the same for them all. */
bool tl_read_is_vector(const tl_expr *read, const tl_region *region, int index, int lanes);
