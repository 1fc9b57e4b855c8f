#include "backends/cpu/schedule/access.h"

#include <math.h>
#include <stdlib.h>

#include "support/integer.h"

enum { FAR = 1 << 20 };

int64_t tl_folded_place(const tl_expr *offset, int index, int64_t lane)
{
    int64_t stride, place = 0;
    if (tl_offset_stride(offset, index, &stride))
        return stride * lane;
    for (int i = 0; i < offset->count; i++)
        place += tl_folded_place(offset->args[i], index, lane);
    if (offset->op == TL_OP_ADD)
        return place;
    int64_t constant = (int64_t)offset->args[offset->args[0]->op != TL_OP_CONST]->value;
    return offset->op == TL_OP_MUL ? place * constant : place / constant;
}

int64_t tl_folded_span(const tl_expr *offset, int index, int lanes)
{
    int64_t furthest = 0;
    for (int lane = 0; lane < lanes; lane++)
        furthest = tl_max(furthest, tl_folded_place(offset, index, lane));
    return furthest + 1;
}

tl_access tl_access_classify(const tl_expr *read, const tl_tile *tile, int cell_bytes,
                             bool is_write)
{
    const tl_expr *offset = read->args[0];
    tl_access access = {.kind = TL_ACCESS_SCATTERED, .across = TL_NO_INDEX};
    if (!(read->indices & tl_index_bit(tile->vector)))
        return (tl_access){.kind = TL_ACCESS_SCALAR};
    if (!tl_offset_stride(offset, tile->vector, &access.stride))
        return tile->is_folded ? (tl_access){.kind = TL_ACCESS_FOLDED} : access;
    if (access.stride == 1)
        return (tl_access){.kind = TL_ACCESS_CONTIGUOUS, .stride = 1};
    if (tile->cells[tile->vector] < tile->lanes)
        return access;

    int side = TL_TRANSPOSED_BYTES / cell_bytes;
    bool is_narrow = access.stride != 0 && llabs(access.stride) <= TL_WIDEST_SPREAD;
    TL_EACH_INDEX (index, tl_expr_is_const(read->args[1], 1) ? tile->unrolled : 0) {
        int64_t stride;
        if (!tl_offset_stride(offset, index, &stride) || stride != 1)
            continue;
        if (is_write && is_narrow && tile->cells[index] == access.stride)
            return (tl_access){TL_ACCESS_SPREAD, access.stride, index};
        if (tile->cells[index] >= side && tile->lanes >= side)
            return (tl_access){TL_ACCESS_TRANSPOSED, access.stride, index};
    }
    if (!is_write && is_narrow)
        access.kind = TL_ACCESS_SPREAD;
    return access;
}

/* Whether the index comes in only as multiples of index / n, so that neighbours share a cell. */
static bool is_quotient(const tl_expr *offset, int index)
{
    if (offset->op == TL_OP_FLOOR_DIV && offset->args[0]->op == TL_OP_INDEX)
        return true;
    for (int i = 0; i < offset->count; i++)
        if (tl_expr_uses_index(offset->args[i], index) && !is_quotient(offset->args[i], index))
            return false;
    return offset->op == TL_OP_ADD || offset->op == TL_OP_MUL;
}

double tl_access_stride(const tl_expr *offset, int index)
{
    int64_t stride;
    if (tl_offset_stride(offset, index, &stride))
        return fabs((double)stride);
    for (int i = 0; offset->op == TL_OP_ADD && i < offset->count; i++)
        if (tl_offset_stride(offset->args[i], index, &stride) && stride != 0)
            return fabs((double)stride);
    return is_quotient(offset, index) ? 1 : FAR;
}

tl_sliding tl_sliding_of(const tl_expr *read, tl_index_mask rows, tl_index_mask windows)
{
    int64_t row_stride, window_stride;
    if (read->op == TL_OP_READ && tl_expr_is_const(read->args[1], 1))
        TL_EACH_INDEX (window, read->indices & windows)
            TL_EACH_INDEX (row, read->indices & rows)
                if (tl_offset_stride(read->args[0], row, &row_stride) &&
                    tl_offset_stride(read->args[0], window, &window_stride) &&
                    row_stride == window_stride)
                    return (tl_sliding){row, window};
    return (tl_sliding){TL_NO_INDEX, TL_NO_INDEX};
}
