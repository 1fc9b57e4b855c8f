/* The part of panels.c that depends on the type REAL. WHOLE is an integer of its size. */

#define LANES (TL_PANEL_VECTOR_BYTES / (int)sizeof(REAL))
#define VECTOR TYPED(vector)
#define BITS TYPED(bits)
#define CELL TYPED(cell)
#define BLOCK TYPED(block)

typedef REAL VECTOR __attribute__((vector_size(TL_PANEL_VECTOR_BYTES), aligned(4), may_alias));
typedef WHOLE BITS __attribute__((vector_size(TL_PANEL_VECTOR_BYTES)));

typedef struct {
    REAL value;
    WHOLE term;
} CELL;

typedef struct {
    int64_t rows, columns, sums_stride, list_stride;
    VECTOR *panel;
    CELL *lists;
    int *counts;
    int64_t terms; /* of this run */
    bool is_first_run;
} BLOCK;

/* A bit for each of SCANNED_CELLS neighbours that is not zero. */
INLINE uint32_t TYPED(scan)(const REAL *cells)
{
    BITS found = {0}, weights;
    UNROLLED
    for (int lane = 0; lane < LANES; lane++)
        weights[lane] = (WHOLE)1 << lane;
    UNROLLED
    for (int at = 0; at < SCANNED_CELLS; at += LANES)
        found |= (BITS)(*(const VECTOR *)(cells + at) != 0) & weights << at;
    uint64_t words[4];
    memcpy(words, &found, sizeof words);
    uint64_t all = words[0] | words[1] | words[2] | words[3];
    return (uint32_t)(all | all >> 32);
}

INLINE void TYPED(append)(const BLOCK *b, int64_t line, int64_t at, REAL value, bool is_by_rows,
                          CELL **end)
{
    if (is_by_rows)
        *(*end)++ = (CELL){value, (WHOLE)at};
    else
        b->lists[at * b->list_stride + b->counts[at]++] = (CELL){value, (WHOLE)line};
}

/* Neither loop branches on the cells, since no predictor could follow them. Returns how many cells
 * it has passed. */
INLINE int64_t TYPED(list_line)(const BLOCK *b, int64_t line, const REAL *cells, int64_t length,
                                int64_t next_line, bool is_by_rows, CELL **end)
{
    struct {
        uint32_t left, start;
    } found[MAX_LINE_CELLS / SCANNED_CELLS + 1];
    int64_t count = 0, start = 0;
    for (; start + SCANNED_CELLS <= length; start += SCANNED_CELLS) {
        __builtin_prefetch(cells + next_line + start);
        __builtin_prefetch(cells + next_line + start + SCANNED_CELLS / 2);
        uint32_t bits = TYPED(scan)(cells + start);
        found[count].left = bits;
        found[count].start = (uint32_t)start;
        count += bits != 0;
    }
    for (int64_t i = 0; i < count;) {
        uint32_t left = found[i].left, at = found[i].start + (uint32_t)__builtin_ctz(left);
        TYPED(append)(b, line, at, cells[at], is_by_rows, end);
        found[i].left = left &= left - 1;
        i += left == 0;
    }
    return start;
}

/* Walks the factor in the order of its memory, whose *lines* are its rows or its terms. */
INLINE void TYPED(list)(const BLOCK *b, const REAL *cells, int64_t line_stride, int64_t stride,
                        bool is_by_rows)
{
    int64_t lines = is_by_rows ? b->rows : b->terms, length = is_by_rows ? b->terms : b->rows;
    memset(b->counts, 0, (size_t)b->rows * sizeof *b->counts);
    for (int64_t line = 0; line < lines; line++, cells += line_stride) {
        CELL *first = is_by_rows ? b->lists + line * b->list_stride : NULL, *end = first;
        int64_t at = stride == 1
                         ? TYPED(list_line)(b, line, cells, length, line_stride, is_by_rows, &end)
                         : 0;
        for (; at < length; at++)
            if (cells[at * stride] != 0)
                TYPED(append)(b, line, at, cells[at * stride], is_by_rows, &end);
        if (is_by_rows)
            b->counts[line] = (int)(end - first);
    }
}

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

INLINE bool TYPED(is_finite)(const VECTOR *vectors, int64_t count)
{
    BITS faults = {0};
    for (int64_t i = 0; i < count; i += 2)
        faults |= (BITS)(vectors[i] * 0 != vectors[i + 1] * 0);
    for (int lane = 0; lane < LANES; lane++)
        if (faults[lane])
            return false;
    return true;
}

INLINE void TYPED(add_terms)(const BLOCK *b, REAL *sums, int vectors)
{
    for (int64_t row = 0; row < b->rows; row++, sums += b->sums_stride) {
        VECTOR run[PANEL_VECTORS] = {{0}}, *total = (VECTOR *)sums;
        const CELL *cell = b->lists + row * b->list_stride, *end = cell + b->counts[row];
        __builtin_prefetch(cell + b->list_stride);
        for (; cell < end; cell++) {
            const VECTOR *other = b->panel + (int64_t)cell->term * vectors;
            UNROLLED
            for (int v = 0; v < vectors; v++)
                run[v] += cell->value * other[v];
        }
        UNROLLED
        for (int v = 0; v < vectors; v++)
            total[v] = b->is_first_run ? run[v] : (VECTOR)(total[v] + run[v]);
    }
}

INLINE bool TYPED(multiply_panel)(const BLOCK *b, const REAL *cells, tl_strided from,
                                  int64_t columns, REAL *sums, int vectors)
{
    TYPED(pack)(b, cells, from, columns, vectors);
    bool is_finite = TYPED(is_finite)(b->panel, b->terms * vectors);
    TYPED(add_terms)(b, sums, vectors);
    return is_finite;
}

/* Each width of panel is compiled by itself, so that its sums stay in registers. */
INLINE bool TYPED(multiply_run)(const BLOCK *b, const REAL *cells, tl_strided from, REAL *sums)
{
    bool is_finite = true;
    for (int64_t at = 0; is_finite && at < b->columns; at += (int64_t)PANEL_VECTORS * LANES) {
        const REAL *first = cells + at * from.column_stride;
        int64_t left = b->columns - at, vectors = tl_ceil_div(left, LANES);
        is_finite = vectors > 6   ? TYPED(multiply_panel)(b, first, from, left, sums + at, 8)
                    : vectors > 4 ? TYPED(multiply_panel)(b, first, from, left, sums + at, 6)
                    : vectors > 2 ? TYPED(multiply_panel)(b, first, from, left, sums + at, 4)
                                  : TYPED(multiply_panel)(b, first, from, left, sums + at, 2);
    }
    return is_finite;
}

WIDE bool TYPED(tl_multiply_thin)(const tl_panel_layout *layout, tl_strided thin, tl_strided other,
                                  char *scratch)
{
    BLOCK b = {layout->rows,
               layout->columns,
               layout->sums_stride,
               layout->list_stride,
               (VECTOR *)(scratch + layout->panel_at),
               (CELL *)(scratch + layout->lists_at),
               .counts = (int *)(scratch + layout->counts_at)};
    for (int64_t first = 0; first < layout->terms; first += layout->run_terms) {
        const REAL *listed = (const REAL *)thin.cells + first * thin.column_stride;
        b.terms = tl_min(layout->run_terms, layout->terms - first);
        b.is_first_run = first == 0;
        if (thin.row_stride == 1)
            TYPED(list)(&b, listed, thin.column_stride, 1, false);
        else
            TYPED(list)(&b, listed, thin.row_stride, thin.column_stride, true);
        if (!TYPED(multiply_run)(&b, (const REAL *)other.cells + first * other.row_stride, other,
                                 (REAL *)scratch))
            return false;
    }
    return true;
}

#undef BLOCK
#undef CELL
#undef BITS
#undef VECTOR
#undef LANES
#undef TYPED
#undef WHOLE
#undef REAL
