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
        VECTOR truths = range ? (VECTOR)((v >= range->low) & (v < range->high)) : (VECTOR)(v != 0);
        found |= TYPED(lane_bits)(truths) << at;
    }
    return found;
}

/* Lists such cells, of a line whose length is a multiple of SCANNED_CELLS. Neither loop branches on
 * the cells, since no predictor could follow them. */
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
    for (int64_t i = 0; i < groups;) {
        uint32_t left = found[i].left, at = found[i].start + (uint32_t)__builtin_ctz(left);
        list[count++] = (CELL){cells[at], at};
        found[i].left = left &= left - 1;
        i += left == 0;
    }
    return count;
}

/* Likewise where most groups have several. It may write SPARE_CELLS past the end of the list. */
INLINE int TYPED(list_crowded_line)(const REAL *cells, int64_t length, const RANGE *range,
                                    CELL *list)
{
    int count = 0;
    for (uint32_t start = 0; start < length; start += SCANNED_CELLS) {
        uint32_t left = TYPED(scan)(cells + start, range);
        CELL *next = list + count;
        count += __builtin_popcount(left);
        do {
            UNROLLED
            for (int i = 0; i < SPARE_CELLS; i++, left &= left - 1) {
                uint32_t at = start + (uint32_t)__builtin_ctz(left | 1U << (SCANNED_CELLS - 1));
                *next++ = (CELL){cells[at], at};
            }
        } while (left);
    }
    return count;
}
