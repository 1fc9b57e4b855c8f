/* Multiplies one block of a matrix in which few cells matter by a dense one, in a thread's scratch.
 * The dense one is packed into *panels* of a few vectors by a run of terms, which stay in the
 * core's cache. All this needs AVX2 or AVX-512, and gives up elsewhere. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { TL_MAX_THIN_SIDE = 512 };

/* All but the first are *tropical*. Changes of sign make each of those a minimum of terms that grow
 * with both factors. */
typedef enum {
    TL_SUM_OF_PRODUCTS,
    TL_MIN_OF_SUMS,
    TL_MIN_OF_MAXIMA,
    TL_MAX_OF_PRODUCTS, /* of factors that are not negative */
} tl_thin_kind;

typedef struct {
    tl_thin_kind kind;
    bool is_f64, has_avx512, negates_thin, negates_other, negates_result;
} tl_thin_arithmetic;

/* The scratch starts with the results. */
typedef struct {
    tl_thin_arithmetic arithmetic;
    int64_t rows, columns, terms, run_terms;
    int64_t results_stride, list_stride, copy_stride; /* from row to row, in their items */
    int64_t panel_at, counts_at, lists_at, copies_at, cutoffs_at, bytes;
} tl_panel_layout;

tl_panel_layout tl_panel_layout_of(tl_thin_arithmetic arithmetic, int64_t rows, int64_t columns,
                                   int64_t terms, int64_t cache_bytes);

typedef struct {
    const void *cells;
    int64_t row_stride, column_stride;
} tl_strided;

/* Gives the share of the terms that it took. That is infinite, and there is no result, if a value
 * forbids leaving terms out: a zero must not hide an infinity or a NaN, for example. */
double tl_multiply_thin(const tl_panel_layout *layout, tl_strided thin, tl_strided other,
                        char *scratch);
