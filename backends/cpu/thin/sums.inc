/* A sum of products that leaves out the zeros of the thin factor. A part of panels.inc. */

INLINE int TYPED(list_nonzero_line)(const REAL *cells, int64_t length, int64_t stride,
                                    int64_t next_line, CELL *list)
{
    int64_t at = stride == 1 ? length - length % SCANNED_CELLS : 0;
    int count = TYPED(list_line)(cells, at, NULL, next_line, list);
    for (; at < length; at++)
        if (cells[at * stride] != 0)
            list[count++] = (CELL){cells[at * stride], (WHOLE)at};
    return count;
}

/* Walks the factor in the order of its memory. */
INLINE void TYPED(list_nonzeros)(const BLOCK *b, const REAL *cells, tl_strided from)
{
    if (from.row_stride != 1) {
        for (int64_t row = 0; row < b->rows; row++, cells += from.row_stride)
            b->counts[row] =
                TYPED(list_nonzero_line)(cells, b->terms, from.column_stride, from.row_stride,
                                         b->lists + row * b->list_stride);
        return;
    }
    memset(b->counts, 0, (size_t)b->rows * sizeof *b->counts);
    for (int64_t term = 0; term < b->terms; term++, cells += from.column_stride) {
        CELL column[TL_MAX_THIN_SIDE];
        int count = TYPED(list_nonzero_line)(cells, b->rows, 1, from.column_stride, column);
        for (int i = 0; i < count; i++) {
            int64_t row = (int64_t)column[i].term;
            b->lists[row * b->list_stride + b->counts[row]++] =
                (CELL){column[i].value, (WHOLE)term};
        }
    }
}

INLINE bool TYPED(is_finite)(const BLOCK *b, int vectors)
{
    VECTOR zeros[PANEL_VECTORS] = {{0}};
    for (const VECTOR *term = b->panel; term < b->panel + b->terms * vectors; term += vectors) {
        UNROLLED
        for (int v = 0; v < vectors; v++)
            zeros[v] = AVX(or)(zeros[v], term[v] * 0);
    }
    for (int v = 1; v < vectors; v++)
        zeros[0] = AVX(or)(zeros[0], zeros[v]);
    return !TYPED(is_any)(zeros[0]);
}

INLINE double TYPED(add_terms)(const BLOCK *b, REAL *sums, int vectors)
{
    if (!TYPED(is_finite)(b, vectors))
        return INFINITY;
    int64_t taken = 0;
    for (int64_t row = 0; row < b->rows; row++, sums += b->results_stride) {
        VECTOR run[PANEL_VECTORS] = {{0}}, *total = (VECTOR *)sums;
        const CELL *cell = b->lists + row * b->list_stride, *end = cell + b->counts[row];
        __builtin_prefetch(cell + b->list_stride);
        taken += b->counts[row];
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
    return (double)taken;
}
