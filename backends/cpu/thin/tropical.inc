/* A minimum that leaves out the terms that cannot lower it. A part of panels.inc.
 *
 *     C[row, column] = MIN term. thin[row, term] + other[term, column]
 *
 * A row first takes its least cells, those under a *cutoff*. Any other cell matters only if, added
 * to the least value of some column, it still comes under that column's minimum. Rounding keeps the
 * order of values, so the result is exact. On n independent terms that takes about 3 sqrt(n). */

INLINE VECTOR TYPED(term)(tl_thin_kind kind, VECTOR thin, VECTOR other)
{
    return kind == TL_MIN_OF_SUMS     ? (VECTOR)(thin + other)
           : kind == TL_MIN_OF_MAXIMA ? (VECTOR)AVX(max)(thin, other)
                                      : (VECTOR)(-thin * other);
}

/* No cell and no term is greater, so a cell of this value never matters. */
INLINE REAL TYPED(ceiling)(tl_thin_kind kind)
{
    return kind == TL_MAX_OF_PRODUCTS ? -0.0F : INFINITY;
}

/* True where the terms might be NaN, or might not grow with the cell. */
INLINE VECTOR TYPED(is_unfit)(tl_thin_kind kind, VECTOR cells)
{
    REAL lowest = kind == TL_MIN_OF_MAXIMA ? -INFINITY : -REAL_LIMIT(MAX);
    return (VECTOR) ~((cells >= lowest) & (cells <= TYPED(ceiling)(kind)));
}

/* No cell at or over this gives a term under `best`. It is NaN where no cell at all does. */
INLINE VECTOR TYPED(bound)(tl_thin_kind kind, VECTOR best, VECTOR least)
{
    if (kind == TL_MIN_OF_MAXIMA)
        return AVX(or)(best, (VECTOR)(best <= least));
    VECTOR minus_zero = AVX(set1)(-0.0F);
    VECTOR bound = kind == TL_MIN_OF_SUMS ? best - least : best / AVX(andnot)(minus_zero, least);
    VECTOR next = bound + (AVX(andnot)(minus_zero, bound) * REAL_LIMIT(EPSILON) + REAL_LIMIT(MIN));
    /* An infinite bound is too low only if it has overflowed, and then no fit cell is under it. */
    VECTOR is_low = (VECTOR)(TYPED(term)(kind, bound, least) < best);
    return AVX(or)(AVX(and)(is_low, AVX(max)(next, bound)), AVX(andnot)(is_low, bound));
}

INLINE REAL TYPED(greatest_lane)(VECTOR v)
{
    REAL greatest = v[0];
    UNROLLED
    for (int lane = 1; lane < LANES; lane++)
        greatest = v[lane] > greatest ? v[lane] : greatest;
    return greatest;
}

/* The greatest of SCANNED_CELLS values that has at most `rank` others under it. */
INLINE REAL TYPED(select)(const VECTOR *values, int rank)
{
    VECTOR greatest = AVX(set1)(-INFINITY);
    for (int v = 0; v < SCANNED_CELLS / LANES; v++) {
        TRUTHS under = {0};
        UNROLLED
        for (int i = 0; i < SCANNED_CELLS; i++)
            under -= (TRUTHS)(((const REAL *)values)[i] < values[v]);
        greatest = AVX(max)(AVX(or)(values[v], (VECTOR)(under > (WHOLE)rank)), greatest);
    }
    return TYPED(greatest_lane)(greatest);
}

/* Copies each row, and lists the cells under its cutoff. That comes from the minima of
 * SCANNED_CELLS interleaved groups: k cells of a row lie under about 1 - exp(-k / 32) of those. */
INLINE bool TYPED(list_least)(const BLOCK *b, const REAL *cells, tl_strided from)
{
    tl_thin_kind kind = b->arithmetic.kind;
    double wanted = FIRST_ROOTS * sqrt((double)b->terms);
    int rank = (int)(SCANNED_CELLS * -expm1(-wanted / SCANNED_CELLS));
    REAL sign = b->arithmetic.negates_thin ? -1 : 1;
    int64_t length = tl_round_up(b->terms, SCANNED_CELLS);
    VECTOR faults = {0};
    for (int64_t row = 0; row < b->rows; row++, cells += from.row_stride) {
        REAL *copy = b->copies + row * b->copy_stride;
        int64_t at = 0;
        for (; from.column_stride == 1 && at + LANES <= b->terms; at += LANES)
            *(VECTOR *)(copy + at) = sign * *(const VECTOR *)(cells + at);
        for (; at < b->terms; at++)
            copy[at] = sign * cells[at * from.column_stride];
        for (; at < length; at++)
            copy[at] = TYPED(ceiling)(kind);

        VECTOR minima[SCANNED_CELLS / LANES];
        memcpy(minima, copy, sizeof minima);
        for (const VECTOR *group = (VECTOR *)copy; group < (VECTOR *)(copy + length);
             group += TL_COUNT(minima)) {
            UNROLLED
            for (int v = 0; v < TL_COUNT(minima); v++) {
                minima[v] = AVX(min)(minima[v], group[v]);
                faults = AVX(or)(faults, TYPED(is_unfit)(kind, group[v]));
            }
        }
        b->cutoffs[row] = TYPED(select)(minima, rank);
        b->counts[row] = TYPED(list_line)(copy, length, &(RANGE){-INFINITY, b->cutoffs[row]}, 0,
                                          b->lists + row * b->list_stride);
    }
    return !TYPED(is_any)(faults);
}

/* Gives the panel its sign, and finds the least value of each column. */
INLINE bool TYPED(survey)(const BLOCK *b, tl_thin_kind kind, VECTOR *least, int vectors)
{
    REAL sign = b->arithmetic.negates_other ? -1 : 1;
    VECTOR faults = {0};
    for (int v = 0; v < vectors; v++)
        least[v] = AVX(set1)(INFINITY);
    for (VECTOR *term = b->panel; term < b->panel + b->terms * vectors; term += vectors) {
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            term[v] *= sign;
            least[v] = AVX(min)(least[v], term[v]);
            faults = AVX(or)(faults, TYPED(is_unfit)(kind, term[v]));
        }
    }
    return !TYPED(is_any)(faults);
}

INLINE void TYPED(take)(const BLOCK *b, tl_thin_kind kind, const CELL *list, int count,
                        VECTOR *best, int vectors)
{
    for (const CELL *cell = list; cell < list + count; cell++) {
        const VECTOR *other = b->panel + (int64_t)cell->term * vectors;
        UNROLLED
        for (int v = 0; v < vectors; v++)
            best[v] = AVX(min)(best[v], TYPED(term)(kind, AVX(set1)(cell->value), other[v]));
    }
}

INLINE double TYPED(minimize)(const BLOCK *b, tl_thin_kind kind, REAL *minima, int vectors)
{
    VECTOR least[PANEL_VECTORS];
    if (!TYPED(survey)(b, kind, least, vectors))
        return INFINITY;
    int64_t taken = 0, length = tl_round_up(b->terms, SCANNED_CELLS);
    for (int64_t row = 0; row < b->rows; row++, minima += b->results_stride) {
        VECTOR best[PANEL_VECTORS], *total = (VECTOR *)minima, bound = AVX(set1)(-INFINITY);
        UNROLLED
        for (int v = 0; v < vectors; v++)
            best[v] = b->is_first_run ? (VECTOR)AVX(set1)(TYPED(ceiling)(kind)) : total[v];
        __builtin_prefetch(b->lists + (row + 1) * b->list_stride);
        TYPED(take)(b, kind, b->lists + row * b->list_stride, b->counts[row], best, vectors);
        taken += b->counts[row];
        UNROLLED
        for (int v = 0; v < vectors; v++)
            bound = AVX(max)(TYPED(bound)(kind, best[v], least[v]), bound);
        if (COMPARED(bound, _CMP_GT_OQ, AVX(set1)(b->cutoffs[row]))) {
            CELL others[MAX_LINE_CELLS];
            RANGE range = {b->cutoffs[row],
                           TYPED(greatest_lane)(AVX(min)(bound, AVX(set1)(TYPED(ceiling)(kind))))};
            int count = TYPED(list_line)(b->copies + row * b->copy_stride, length, &range,
                                         b->copy_stride, others);
            TYPED(take)(b, kind, others, count, best, vectors);
            taken += count;
        }
        UNROLLED
        for (int v = 0; v < vectors; v++)
            total[v] =
                b->is_last_run && b->arithmetic.negates_result ? (VECTOR)(0 - best[v]) : best[v];
    }
    return (double)taken;
}
