#include "backends/cpu/schedule/access.h"

#include <math.h>
#include <stdlib.h>

enum { FAR = 1 << 20 };

tl_access tl_access_classify(const tl_expr *read, const tl_tile *tile, int cell_bytes,
                             bool is_write)
{
    const tl_expr *offset = read->args[0];
    tl_access access = {.kind = TL_ACCESS_SCATTERED, .across = TL_NO_INDEX};
    if (!(read->indices & tl_index_bit(tile->vector)))
        return (tl_access){.kind = TL_ACCESS_SCALAR};
    if (!tl_offset_stride(offset, tile->vector, &access.stride))
        return access;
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

double tl_access_stride(const tl_expr *offset, int index)
{
    int64_t stride;
    if (tl_offset_stride(offset, index, &stride))
        return fabs((double)stride);
    for (int i = 0; offset->op == TL_OP_ADD && i < offset->count; i++)
        if (tl_offset_stride(offset->args[i], index, &stride) && stride != 0)
            return fabs((double)stride);
    return FAR;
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
