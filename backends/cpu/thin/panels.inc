/* The part of panels.c for one width of vector and one REAL. WHOLE is an integer of its size. */

#define TYPED(name) JOINED(name, _, REAL, _, VECTOR_BITS)
#define AVX(name) JOINED(_mm, VECTOR_BITS, _##name, _, SUFFIX)
#define VECTOR_BYTES (VECTOR_BITS / 8)
#define LANES (VECTOR_BYTES / (int)sizeof(REAL))
#define PANEL_VECTORS (PANEL_ROW_BYTES / VECTOR_BYTES)
#define TRUTHS TYPED(truths)
#define VECTOR TYPED(vector)
#define CELL TYPED(cell)
#define BLOCK TYPED(block)
#define RANGE TYPED(range)

typedef REAL VECTOR __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));
typedef WHOLE TRUTHS __attribute__((vector_size(VECTOR_BYTES)));

typedef struct {
    REAL value;
    WHOLE term;
} CELL;

typedef struct {
    tl_thin_arithmetic arithmetic;
    int64_t rows, columns, results_stride, list_stride, copy_stride;
    VECTOR *panel;
    CELL *lists;
    int *counts;
    REAL *copies, *cutoffs;
    int64_t terms; /* of this run */
    bool is_first_run, is_last_run;
} BLOCK;

/* A bit for each lane in which a and b have that relation. */
#if VECTOR_BITS == 512
#define COMPARED(a, relation, b) ((unsigned)JOINED(_mm512_cmp_, SUFFIX, _mask, , )(a, b, relation))
#else
#define COMPARED(a, relation, b) ((unsigned)AVX(movemask)(AVX(cmp)(a, b, relation)))
#endif

/* A true lane has every bit set, which makes it a NaN. */
INLINE bool TYPED(is_any)(VECTOR truths)
{
    return COMPARED(truths, _CMP_UNORD_Q, truths) != 0;
}

#include "backends/cpu/thin/lists.inc"

/* One vector of each term, cell by cell. Lanes past the last column repeat it. */
INLINE void TYPED(gather)(const BLOCK *b, const REAL *cells, tl_strided from, int64_t columns,
                          int v, int vectors)
{
    int64_t offsets[LANES];
    for (int lane = 0; lane < LANES; lane++)
        offsets[lane] = tl_min(v * LANES + lane, columns - 1) * from.column_stride;
    for (int64_t term = 0; term < b->terms; term++, cells += from.row_stride) {
        VECTOR packed;
        UNROLLED
        for (int lane = 0; lane < LANES; lane++)
            packed[lane] = cells[offsets[lane]];
        b->panel[term * vectors + v] = packed;
    }
}

INLINE void TYPED(pack)(const BLOCK *b, const REAL *cells, tl_strided from, int64_t columns,
                        int vectors)
{
    enum { TERMS_AHEAD = 8 };
    int whole = from.column_stride == 1 ? (int)tl_min(vectors, columns / LANES) : 0;
    for (int64_t term = 0; whole > 0 && term < b->terms; term++) {
        const VECTOR *row = (const VECTOR *)(cells + term * from.row_stride);
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            __builtin_prefetch((const REAL *)(row + v) + TERMS_AHEAD * from.row_stride);
            if (v < whole)
                b->panel[term * vectors + v] = row[v];
        }
    }
    for (int v = whole; v < vectors; v++)
        TYPED(gather)(b, cells, from, columns, v, vectors);
}

#include "backends/cpu/thin/sums.inc"
#include "backends/cpu/thin/tropical.inc"

/* Gives how many terms the rows took in all, or infinity. */
INLINE double TYPED(multiply_panel)(const BLOCK *b, const REAL *cells, tl_strided from,
                                    int64_t columns, REAL *results, int vectors)
{
    TYPED(pack)(b, cells, from, columns, vectors);
    switch (b->arithmetic.kind) {
    case TL_SUM_OF_PRODUCTS:
        return TYPED(add_terms)(b, results, vectors);
    case TL_MIN_OF_SUMS:
        return TYPED(minimize)(b, TL_MIN_OF_SUMS, results, vectors);
    case TL_MIN_OF_MAXIMA:
        return TYPED(minimize)(b, TL_MIN_OF_MAXIMA, results, vectors);
    default:
        return TYPED(minimize)(b, TL_MAX_OF_PRODUCTS, results, vectors);
    }
}

/* Each width of panel is compiled by itself, so that its results stay in registers. */
INLINE double TYPED(multiply_run)(const BLOCK *b, const REAL *cells, tl_strided from, REAL *results)
{
    const int64_t width = (int64_t)PANEL_VECTORS * LANES;
    const int line = TL_CACHE_LINE / VECTOR_BYTES;
    double all = 0;
    for (int64_t at = 0; all < INFINITY && at < b->columns; at += width) {
        const REAL *first = cells + at * from.column_stride;
        int64_t left = b->columns - at, lines = tl_ceil_div(left, (int64_t)line * LANES);
        REAL *part = results + at;
        double terms = lines > 3   ? TYPED(multiply_panel)(b, first, from, left, part, 4 * line)
                       : lines > 2 ? TYPED(multiply_panel)(b, first, from, left, part, 3 * line)
                       : lines > 1 ? TYPED(multiply_panel)(b, first, from, left, part, 2 * line)
                                   : TYPED(multiply_panel)(b, first, from, left, part, line);
        all += terms * (double)tl_min(left, width);
    }
    return all;
}

static __attribute__((target(FEATURES))) double
TYPED(multiply)(const tl_panel_layout *layout, tl_strided thin, tl_strided other, char *scratch)
{
    BLOCK b = {.arithmetic = layout->arithmetic,
               .rows = layout->rows,
               .columns = layout->columns,
               .results_stride = layout->results_stride,
               .list_stride = layout->list_stride,
               .copy_stride = layout->copy_stride,
               .panel = (VECTOR *)(scratch + layout->panel_at),
               .lists = (CELL *)(scratch + layout->lists_at),
               .counts = (int *)(scratch + layout->counts_at),
               .copies = (REAL *)(scratch + layout->copies_at),
               .cutoffs = (REAL *)(scratch + layout->cutoffs_at)};
    double taken = 0;
    for (int64_t first = 0; first < layout->terms && taken < INFINITY; first += layout->run_terms) {
        const REAL *listed = (const REAL *)thin.cells + first * thin.column_stride;
        b.terms = tl_min(layout->run_terms, layout->terms - first);
        b.is_first_run = first == 0;
        b.is_last_run = first + b.terms == layout->terms;
        if (b.arithmetic.kind == TL_SUM_OF_PRODUCTS)
            TYPED(list_nonzeros)(&b, listed, thin);
        else if (!TYPED(list_least)(&b, listed, thin))
            return INFINITY;
        taken += TYPED(multiply_run)(&b, (const REAL *)other.cells + first * other.row_stride,
                                     other, (REAL *)scratch);
    }
    return taken / (double)(layout->rows * layout->columns * layout->terms);
}

#undef RANGE
#undef BLOCK
#undef CELL
#undef VECTOR
#undef TRUTHS
#undef COMPARED
#undef PANEL_VECTORS
#undef LANES
#undef VECTOR_BYTES
#undef AVX
#undef TYPED
#undef REAL_LIMIT
#undef SUFFIX
#undef WHOLE
#undef REAL
