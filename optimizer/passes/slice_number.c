#include "optimizer/passes/slice_number.h"

#include "ir/linear.h"

const tl_expr *tl_slice_take_position(tl_graph *graph, tl_slice_number *number, int64_t count,
                                      int64_t block, const tl_expr *within)
{
    const tl_expr *digit = number->value;
    if (number->stride > 1)
        digit = tl_binary(graph, TL_OP_FLOOR_DIV, digit, tl_const(graph, (double)number->stride));
    number->stride *= count;
    if (number->stride < number->slices)
        digit = tl_binary(graph, TL_OP_MOD, digit, tl_const(graph, (double)count));
    return within ? tl_offset_add(graph, within, digit, block) : digit;
}
