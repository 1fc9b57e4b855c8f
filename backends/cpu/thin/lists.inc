/* Finds the cells of the thin factor that matter. A part of panels.inc. */

/* From `low` up to but not including `high`. */
typedef struct {
    REAL low, high;
} RANGE;

/* A bit for each of SCANNED_CELLS neighbours that is in the range, or without one is not zero. */
INLINE uint32_t TYPED(scan)(const REAL *cells, const RANGE *range)
{
    uint32_t found = 0;
    UNROLLED
    for (int at = 0; at < SCANNED_CELLS; at += LANES) {
        VECTOR v = *(const VECTOR *)(cells + at);
        found |= (range ? COMPARED(v, _CMP_GE_OQ, AVX(set1)(range->low)) &
                              COMPARED(v, _CMP_LT_OQ, AVX(set1)(range->high))
                        : COMPARED(v, _CMP_NEQ_UQ, AVX(set1)(0)))
                 << at;
    }
    return found;
}

/* Lists such cells, of a line whose length is a multiple of SCANNED_CELLS. No predictor could
 * follow a branch on each cell, so each round takes one from every group that has any left. */
INLINE int TYPED(list_line)(const REAL *cells, int64_t length, const RANGE *range,
                            int64_t next_line, CELL *list)
{
    struct {
        uint32_t left, start;
    } found[MAX_LINE_CELLS / SCANNED_CELLS + 1];
    int64_t groups = 0;
    for (int64_t start = 0; start < length; start += SCANNED_CELLS) {
        __builtin_prefetch(cells + next_line + start);
        __builtin_prefetch(cells + next_line + start + SCANNED_CELLS / 2);
        uint32_t bits = TYPED(scan)(cells + start, range);
        found[groups].left = bits;
        found[groups].start = (uint32_t)start;
        groups += bits != 0;
    }
    int count = 0;
    for (int64_t kept; groups > 0; groups = kept) {
        kept = 0;
        for (int64_t i = 0; i < groups; i++) {
            uint32_t left = found[i].left, start = found[i].start,
                     at = start + (uint32_t)__builtin_ctz(left);
            list[count++] = (CELL){cells[at], at};
            found[kept].left = left &= left - 1;
            found[kept].start = start;
            kept += left != 0;
        }
    }
    return count;
}
