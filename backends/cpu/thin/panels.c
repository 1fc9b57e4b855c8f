#include "backends/cpu/thin/panels.h"

#include <math.h>
#include <string.h>

#include "backends/cpu/schedule/core_model.h"
#include "support/arena.h"
#include "support/integer.h"

enum {
    PANEL_ROW_BYTES = 4 * TL_CACHE_LINE,
    MAX_LINE_CELLS = 4 * TL_MAX_THIN_SIDE, /* of the thin factor: a run of terms, or all rows */
    SCANNED_CELLS = 32,
};

#define FIRST_ROOTS 3.2 /* the terms that a tropical row takes at first, in square roots of all */

tl_panel_layout tl_panel_layout_of(tl_thin_arithmetic arithmetic, int64_t rows, int64_t columns,
                                   int64_t terms, int64_t cache_bytes)
{
    int64_t cell_bytes = arithmetic.is_f64 ? sizeof(double) : sizeof(float),
            line = TL_CACHE_LINE / cell_bytes;
    int64_t longest_run = tl_clamp(cache_bytes / 2 / PANEL_ROW_BYTES, SCANNED_CELLS,
                                   MAX_LINE_CELLS * (int64_t)sizeof(float) / cell_bytes);
    tl_panel_layout l = {arithmetic, rows, columns, terms,
                         .run_terms = tl_even_part(terms, longest_run)};
    /* An odd number of lines keeps the rows off each other's cache sets. */
    l.results_stride = (tl_ceil_div(columns, line) | 1) * line;
    l.list_stride = (tl_ceil_div(2 * l.run_terms, line) | 1) * line / 2;
    if (arithmetic.kind != TL_SUM_OF_PRODUCTS)
        l.copy_stride = tl_round_up(l.run_terms, SCANNED_CELLS);
    l.panel_at = rows * l.results_stride * cell_bytes;
    l.counts_at = l.panel_at + l.run_terms * PANEL_ROW_BYTES;
    l.lists_at = l.counts_at + tl_round_up(rows * (int64_t)sizeof(int), TL_CACHE_LINE);
    l.copies_at = l.lists_at + rows * l.list_stride * 2 * cell_bytes;
    l.cutoffs_at = l.copies_at + rows * l.copy_stride * cell_bytes;
    l.bytes = l.cutoffs_at + tl_round_up(rows * cell_bytes, TL_CACHE_LINE);
    return l;
}

#ifdef __x86_64__

#include <float.h>
#include <immintrin.h>

#define INLINE static inline __attribute__((always_inline, target(FEATURES)))
#define UNROLLED _Pragma("GCC unroll 8")
#define PASTED(a, b, c, d, e) a##b##c##d##e
#define JOINED(...) PASTED(__VA_ARGS__)

#define FEATURES "avx2"
#define VECTOR_BITS 256
#include "backends/cpu/thin/types.inc"

#define FEATURES "avx512f,avx512dq"
#define VECTOR_BITS 512
#include "backends/cpu/thin/types.inc"

double tl_multiply_thin(const tl_panel_layout *layout, tl_strided thin, tl_strided other,
                        char *scratch)
{
    bool is_f64 = layout->arithmetic.is_f64;
    if (layout->arithmetic.has_avx512)
        return (is_f64 ? multiply_double_512 : multiply_float_512)(layout, thin, other, scratch);
    return (is_f64 ? multiply_double_256 : multiply_float_256)(layout, thin, other, scratch);
}

#else

double tl_multiply_thin(const tl_panel_layout *layout, tl_strided thin, tl_strided other,
                        char *scratch)
{
    (void)layout, (void)thin, (void)other, (void)scratch;
    return INFINITY;
}

#endif
