#include "backends/cuda/schedule/alignment.h"

#include <math.h>

#include "support/integer.h"

static int64_t alignment_of_number(double number)
{
    int64_t bits = (int64_t)fmod(number, TL_BUFFER_ALIGNMENT) | TL_BUFFER_ALIGNMENT;
    return bits & -bits;
}

/* The indices in `aligned` are at multiples of `multiple`, and the others anywhere. */
static int64_t alignment_of(const tl_expr *offset, const tl_region *region, tl_index_mask aligned,
                            int64_t multiple)
{
    if (offset->op == TL_OP_CONST)
        return alignment_of_number(offset->value);
    if (offset->op == TL_OP_INDEX)
        return offset->indices & aligned ? multiple : 1;
    if (offset->op == TL_OP_ORIGIN) /* the last block moves back to end at the extent */
        return tl_min(alignment_of_number(offset->value),
                      alignment_of_number((double)region->loops[offset->index].block));
    bool is_product = offset->op == TL_OP_MUL;
    if (!is_product && offset->op != TL_OP_ADD && offset->op != TL_OP_SUB)
        return 1;
    int64_t whole = is_product ? 1 : TL_BUFFER_ALIGNMENT;
    for (int i = 0; i < offset->count; i++) {
        int64_t part = alignment_of(offset->args[i], region, aligned, multiple);
        whole = is_product ? tl_min(whole * part, TL_BUFFER_ALIGNMENT) : tl_min(whole, part);
    }
    return whole;
}

int64_t tl_start_alignment(const tl_expr *offset, const tl_region *region)
{
    return alignment_of(offset, region, ~(tl_index_mask)0, TL_BUFFER_ALIGNMENT);
}

bool tl_offset_is_vector(const tl_expr *offset, const tl_region *region, int index, int lanes)
{
    int64_t stride;
    return tl_offset_stride(offset, index, &stride) && stride == 1 &&
           alignment_of(offset, region, tl_index_bit(index), lanes) >= lanes;
}

bool tl_read_is_vector(const tl_expr *read, const tl_region *region, int index, int lanes)
{
    return !(read->args[1]->indices & tl_index_bit(index)) &&
           tl_offset_is_vector(read->args[0], region, index, lanes);
}
