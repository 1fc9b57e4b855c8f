/* Multiplies one block of a mostly-zero matrix by a dense one, in a thread's scratch. The dense one
 * is packed into *panels* of a few vectors by a run of terms, which stay in the core's cache. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { TL_PANEL_VECTOR_BYTES = 32, TL_MAX_THIN_SIDE = 512 };

/* The scratch starts with the sums. */
typedef struct {
    int64_t rows, columns, terms, run_terms;
    int64_t sums_stride, list_stride; /* from row to row, in their items */
    int64_t panel_at, counts_at, lists_at, bytes;
} tl_panel_layout;

tl_panel_layout tl_panel_layout_of(int64_t rows, int64_t columns, int64_t terms, bool is_f64,
                                   int64_t cache_bytes);

typedef struct {
    const void *cells;
    int64_t row_stride, column_stride;
} tl_strided;

/* False if `other` holds an infinity or a NaN, which a zero must not hide. On x86-64 these need
 * AVX2. */
bool tl_multiply_thin_f32(const tl_panel_layout *layout, tl_strided thin, tl_strided other,
                          char *scratch);
bool tl_multiply_thin_f64(const tl_panel_layout *layout, tl_strided thin, tl_strided other,
                          char *scratch);
