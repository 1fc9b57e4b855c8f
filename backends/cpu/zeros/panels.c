#include "backends/cpu/zeros/panels.h"

#include <string.h>

#include "backends/cpu/schedule/core_model.h"
#include "support/integer.h"

enum {
    PANEL_VECTORS = 8,
    PANEL_ROW_BYTES = PANEL_VECTORS * TL_PANEL_VECTOR_BYTES,
    MAX_LINE_CELLS = 2 * TL_MAX_THIN_SIDE, /* of the thin factor: a run of terms, or all rows */
    SCANNED_CELLS = 32,
};

tl_panel_layout tl_panel_layout_of(int64_t rows, int64_t columns, int64_t terms, bool is_f64,
                                   int64_t cache_bytes)
{
    int64_t cell_bytes = is_f64 ? sizeof(double) : sizeof(float), line = TL_CACHE_LINE / cell_bytes;
    int64_t longest_run = tl_clamp(cache_bytes / 2 / PANEL_ROW_BYTES, SCANNED_CELLS,
                                   MAX_LINE_CELLS * (int64_t)sizeof(float) / cell_bytes);
    tl_panel_layout l = {rows, columns, terms, .run_terms = tl_even_part(terms, longest_run)};
    /* An odd number of lines keeps the rows off each other's cache sets. */
    l.sums_stride = (tl_ceil_div(columns, line) | 1) * line;
    l.list_stride = (tl_ceil_div(2 * l.run_terms, line) | 1) * line / 2;
    l.panel_at = rows * l.sums_stride * cell_bytes;
    l.counts_at = l.panel_at + l.run_terms * PANEL_ROW_BYTES;
    l.lists_at = l.counts_at + tl_round_up(rows * (int64_t)sizeof(int), TL_CACHE_LINE);
    l.bytes = l.lists_at + rows * l.list_stride * 2 * cell_bytes;
    return l;
}

#ifdef __x86_64__
#define WIDE __attribute__((target("avx2")))
#else
#define WIDE
#endif
#define INLINE static inline __attribute__((always_inline)) WIDE
#define UNROLLED _Pragma("GCC unroll 8")

#define REAL float
#define WHOLE uint32_t
#define TYPED(name) name##_f32
#include "backends/cpu/zeros/panels.inc"

#define REAL double
#define WHOLE uint64_t
#define TYPED(name) name##_f64
#include "backends/cpu/zeros/panels.inc"
