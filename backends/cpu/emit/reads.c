/* Loads, in each of the ways that a vector can lie in memory. */
#include <stdlib.h>

#include "backends/cpu/emit/memory.h"
#include "ir/edit.h"
#include "support/integer.h"

static bool is_guarded(const tl_expr *read)
{
    return !tl_expr_is_const(read->args[1], 1);
}

/* Under a guard that is the same for all of them. */
static LLVMValueRef read_together(tl_writer *w, const tl_expr *read, tl_point point, int lanes)
{
    LLVMValueRef address = tl_write_address(w, read, point);
    if (!is_guarded(read))
        return tl_write_cells(w, read, lanes, address);
    LLVMValueRef is_inside = tl_write(w, read->args[1], point, TL_FORM_TRUTH);
    LLVMValueRef first = tl_write_argument(w, 0, read->tensor->position, LLVMTypeOf(address));
    LLVMValueRef value = tl_write_cells(
        w, read, lanes, LLVMBuildSelect(w->e.builder, is_inside, address, first, ""));
    if (lanes)
        is_inside = tl_write_vector(w, read->args[1], point, TL_FORM_TRUTH);
    return LLVMBuildSelect(w->e.builder, is_inside, value, LLVMConstNull(LLVMTypeOf(value)), "");
}

/* Whether it may fail in more than the few vectors next to its tensor. */
static bool reaches_far(const tl_writer *w, const tl_expr *test)
{
    enum { FAR_CELLS = 256 };
    tl_range range = tl_position_range(test->args[0], w->nest->step.indices);
    double bound = test->args[1]->value;
    return (test->op == TL_OP_GE ? bound - range.low : range.high - bound) > FAR_CELLS;
}

/* A masked load is very slow where no memory is mapped, even if it takes no lane. So one that the
 * guard takes far from its tensor goes to the first cell instead. */
static LLVMValueRef mapped_address(tl_writer *w, const tl_expr *read, const tl_expr *guard,
                                   tl_point point)
{
    LLVMValueRef address = guard->op == TL_OP_MIN ? mapped_address(w, read, guard->args[0], point)
                                                  : tl_write_address(w, read, point);
    const tl_expr *test = guard->op == TL_OP_MIN ? guard->args[1] : guard;
    if (test->op == TL_OP_CONST || (tl_spans_lanes(w, test) && !reaches_far(w, test)))
        return address;
    LLVMValueRef holds = tl_write(w, test, point, TL_FORM_TRUTH);
    LLVMTypeRef type = LLVMTypeOf(holds);
    if (tl_spans_lanes(w, test))
        holds = tl_emit_intrinsic(&w->e, "llvm.vector.reduce.or", &type, 1, &holds, 1);
    return LLVMBuildSelect(w->e.builder, holds, address,
                           tl_write_argument(w, 0, read->tensor->position, LLVMTypeOf(address)),
                           "");
}

static LLVMValueRef lanes_to_read(tl_writer *w, const tl_expr *read, tl_point point)
{
    LLVMValueRef mask = tl_lane_mask(w, point);
    if (!is_guarded(read))
        return mask;
    return LLVMBuildAnd(w->e.builder, tl_write_vector(w, read->args[1], point, TL_FORM_TRUTH), mask,
                        "");
}

static LLVMValueRef read_masked(tl_writer *w, const char *intrinsic, const tl_expr *read,
                                LLVMValueRef where, LLVMValueRef mask)
{
    LLVMTypeRef types[] = {LLVMVectorType(tl_stored_type(w, read), (unsigned)w->nest->lanes),
                           LLVMTypeOf(where)};
    LLVMValueRef args[] = {where, tl_emit_integer(w->word, TL_CELL_ALIGNMENT), mask,
                           LLVMConstNull(types[0])};
    return tl_write_widened(
        w, read, tl_emit_intrinsic(&w->e, intrinsic, types, TL_COUNT(types), args, TL_COUNT(args)));
}

LLVMValueRef tl_write_first_cells(tl_writer *w, const tl_expr *read, int count,
                                  LLVMValueRef address)
{
    return read_masked(w, "llvm.masked.load", read, address, tl_first_lanes(w, count));
}

/* The vector that starts that many cells into a spread read. Each cell has its lane's guard. */
static LLVMValueRef read_guarded_piece(tl_writer *w, const tl_expr *read, tl_point point,
                                       int64_t stride, int64_t start)
{
    int lanes = w->nest->lanes, picks[TL_MOST_LANES];
    for (int cell = 0; cell < lanes; cell++)
        picks[cell] = (start + cell) % stride == 0 ? (int)((start + cell) / stride) : lanes;
    LLVMTypeRef type = LLVMVectorType(
        LLVMIntTypeInContext(w->e.context, 8 * (unsigned)tl_stored_bytes(read)), (unsigned)lanes);
    LLVMValueRef guards = LLVMBuildSExt(w->e.builder, lanes_to_read(w, read, point), type, ""),
                 none = LLVMConstNull(type);
    LLVMValueRef mask = LLVMBuildICmp(w->e.builder, LLVMIntSLT,
                                      tl_write_shuffle(w, guards, none, picks, lanes), none, "");
    LLVMValueRef address = mapped_address(w, read, read->args[1], point);
    return read_masked(w, "llvm.masked.load", read,
                       tl_write_advance(w, tl_stored_type(w, read), address, start), mask);
}

/* Whole vectors that cover the lanes' cells and nothing beyond, shuffled together. */
static LLVMValueRef read_spread(tl_writer *w, const tl_expr *read, tl_point point, int64_t stride)
{
    int lanes = w->nest->lanes, picks[TL_MOST_LANES];
    int64_t lowest = tl_min(0, stride * (lanes - 1)), span = llabs(stride) * (lanes - 1) + 1;
    LLVMValueRef result = LLVMGetPoison(tl_vector_type(w, read));
    for (int64_t covered = 0; covered < span; covered += lanes) {
        int64_t start = lowest + tl_min(covered, span - lanes);
        for (int lane = 0; lane < lanes; lane++) {
            int64_t place = lane * stride - start;
            picks[lane] = place >= 0 && place < lanes ? lanes + (int)place : lane;
        }
        LLVMValueRef piece =
            is_guarded(read)
                ? read_guarded_piece(w, read, point, stride, start)
                : tl_write_cells(w, read, lanes, tl_write_address_past(w, read, point, start));
        result = tl_write_shuffle(w, result, piece, picks, lanes);
    }
    return result;
}

static LLVMValueRef read_pieces(tl_writer *w, const tl_expr *read, tl_point square, int64_t stride,
                                int first_lane, int lanes)
{
    int side = tl_square_side(read), picks[TL_MOST_LANES];
    if (lanes == side)
        return tl_write_cells(w, read, side,
                              tl_write_address_past(w, read, square, first_lane * stride));
    for (int lane = 0; lane < lanes; lane++)
        picks[lane] = lane;
    LLVMValueRef low = read_pieces(w, read, square, stride, first_lane, lanes / 2);
    LLVMValueRef high = read_pieces(w, read, square, stride, first_lane + lanes / 2, lanes / 2);
    return tl_write_shuffle(w, low, high, picks, lanes);
}

static LLVMValueRef read_transposed(tl_writer *w, const tl_expr *read, tl_point point,
                                    tl_access access)
{
    int side = tl_square_side(read), unit = w->digit_unit[access.across];
    tl_point square = tl_square_start(w, point, access.across, side);
    LLVMValueRef rows[TL_MAX_SIDE] = {0};
    for (int row = 0; row < side; row++)
        rows[row] = read_pieces(w, read, square, access.stride, row, w->nest->lanes);
    tl_transpose_squares(w, rows, side);
    for (int row = 0; row < side; row++)
        tl_writer_remember(w, read, square + row * unit,
                           read->type == TL_I64 ? TL_FORM_POSITION : TL_FORM_VALUE, rows[row]);
    return rows[(point - square) / unit];
}

LLVMValueRef tl_write_read(tl_writer *w, const tl_expr *read, tl_point point)
{
    tl_access access = tl_access_at(w, read, point, false);
    switch (access.kind) {
    case TL_ACCESS_SCALAR:
        return read_together(w, read, point, 0);
    case TL_ACCESS_CONTIGUOUS:
        /* AVX2 cannot mask narrow cells, but they are never a caller's: see TL_SLACK_BYTES. */
        if (tl_type_is_narrow(read->tensor->type) && !tl_spans_lanes(w, read->args[1]))
            return read_together(w, read, point, w->nest->lanes);
        if (is_guarded(read) || tl_lanes_in_use(w, point) < w->nest->lanes)
            return read_masked(w, "llvm.masked.load", read,
                               mapped_address(w, read, read->args[1], point),
                               lanes_to_read(w, read, point));
        return read_together(w, read, point, w->nest->lanes);
    case TL_ACCESS_FOLDED:
        return tl_write_folded_read(w, read, point);
    case TL_ACCESS_SPREAD:
        return read_spread(w, read, point, access.stride);
    case TL_ACCESS_TRANSPOSED:
        return read_transposed(w, read, point, access);
    default:
        return read_masked(w, "llvm.masked.gather", read, tl_write_lane_addresses(w, read, point),
                           lanes_to_read(w, read, point));
    }
}
