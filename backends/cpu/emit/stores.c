/* Stores of a tile's results, in each of the ways that a vector can lie in memory. */
#include "backends/cpu/emit/memory.h"

static void store_masked(tl_writer *w, const char *intrinsic, LLVMValueRef value, tl_point point,
                         LLVMValueRef where)
{
    LLVMTypeRef types[] = {LLVMTypeOf(value), LLVMTypeOf(where)};
    LLVMValueRef args[] = {value, where, tl_emit_integer(w->word, TL_CELL_ALIGNMENT),
                           tl_lane_mask(w, point)};
    tl_emit_intrinsic(&w->e, intrinsic, types, TL_COUNT(types), args, TL_COUNT(args));
}

/* Without AVX-512, a masked store takes far longer than a few short ones. */
static void store_first_lanes(tl_writer *w, LLVMValueRef value, tl_point point)
{
    const tl_expr *result = w->nest->result;
    if (w->e.has_avx512) {
        store_masked(w, "llvm.masked.store", value, point, tl_write_address(w, result, point));
        return;
    }
    int lanes = tl_lanes_in_use(w, point), stored = 0, picks[TL_MOST_LANES];
    for (int lane = 0; lane < w->nest->lanes; lane++)
        picks[lane] = lane;
    for (int half = w->nest->lanes / 2; stored < lanes; half /= 2) {
        if (lanes & half)
            tl_write_store(w, tl_write_shuffle(w, value, NULL, picks, half),
                           tl_write_address_past(w, result, point, stored));
        stored += lanes & half;
        if (stored < lanes)
            value = tl_write_shuffle(w, value, NULL, picks + (lanes & half), half);
    }
}

/* Whether the tile's later rows will overwrite what a whole vector's idle lanes would leave. */
static bool is_covered_later(const tl_writer *w, tl_point point)
{
    int64_t used = tl_lanes_in_use(w, point), stride;
    TL_EACH_INDEX (index, w->nest->unrolled & ~w->nest->bound)
        if (tl_offset_stride(w->nest->result->args[0], index, &stride) && stride == used)
            return (w->digit_count[index] - tl_digit(w, point, index)) * used >= w->nest->lanes;
    return false;
}

static void store_transposed(tl_writer *w, tl_point_fn *value_at, tl_point point, tl_access access)
{
    const tl_expr *result = w->nest->result;
    int side = tl_square_side(result), picks[TL_MAX_SIDE];
    if (tl_digit(w, point, access.across) % side != 0)
        return;
    tl_point square = tl_square_start(w, point, access.across, side);
    LLVMValueRef rows[TL_MAX_SIDE] = {0};
    for (int row = 0; row < side; row++)
        rows[row] = value_at(w, square + row * w->digit_unit[access.across]);
    tl_transpose_squares(w, rows, side);
    for (int lane = 0; lane < w->nest->lanes; lane++) {
        for (int i = 0; i < side; i++)
            picks[i] = lane / side * side + i;
        tl_write_store(
            w, tl_write_narrowed(w, tl_write_shuffle(w, rows[lane % side], NULL, picks, side)),
            tl_write_address_past(w, result, square, lane * access.stride));
    }
}

/* Weaves the vectors along the unrolled index into as many that lie one after another. */
static void store_spread(tl_writer *w, tl_point_fn *value_at, tl_point point, tl_access access)
{
    int lanes = w->nest->lanes, count = (int)access.stride, picks[TL_MOST_LANES];
    if (tl_digit(w, point, access.across) != 0)
        return;
    LLVMValueRef rows[TL_WIDEST_SPREAD] = {0};
    for (int row = 0; row < count; row++)
        rows[row] = value_at(w, point + row * w->digit_unit[access.across]);
    for (int start = 0; start < count * lanes; start += lanes) {
        LLVMValueRef woven = LLVMGetPoison(tl_vector_type(w, w->nest->result));
        for (int row = 0; row < count; row++) {
            for (int lane = 0; lane < lanes; lane++)
                picks[lane] = (start + lane) % count == row ? lanes + (start + lane) / count : lane;
            woven = tl_write_shuffle(w, woven, rows[row], picks, lanes);
        }
        tl_write_store(w, tl_write_narrowed(w, woven),
                       tl_write_address_past(w, w->nest->result, point, start));
    }
}

static void make_streaming(tl_writer *w, LLVMValueRef store)
{
    static const char kind[] = "nontemporal";
    LLVMContextRef context = w->e.context;
    LLVMMetadataRef one = LLVMValueAsMetadata(tl_emit_integer(w->word, 1));
    LLVMSetMetadata(store, LLVMGetMDKindIDInContext(context, kind, sizeof kind - 1),
                    LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, &one, 1)));
    LLVMSetAlignment(store, (unsigned)(w->nest->lanes * tl_stored_bytes(w->nest->result)));
}

/* A streaming store faults unless it is aligned, so any other tile stores plainly. */
static void store_streamed(tl_writer *w, tl_point_fn *value_at, int point_count)
{
    const tl_expr *result = w->nest->result;
    LLVMBuilderRef builder = w->e.builder;
    LLVMValueRef *values = TL_NEW(w->arena, LLVMValueRef, point_count);
    for (tl_point point = 0; point < point_count; point++)
        values[point] = value_at(w, point);
    LLVMValueRef first = tl_write_address(w, result, 0);
    LLVMValueRef into_line =
        LLVMBuildAnd(builder, LLVMBuildPtrToInt(builder, first, w->integer, ""),
                     tl_emit_integer(w->integer, w->nest->streaming_alignment - 1), "");
    LLVMBasicBlockRef ways[] = {tl_writer_new_block(w), tl_writer_new_block(w)},
                      after = tl_writer_new_block(w);
    LLVMBuildCondBr(builder, LLVMBuildIsNull(builder, into_line, ""), ways[0], ways[1]);
    for (int way = 0; way < TL_COUNT(ways); way++) {
        LLVMPositionBuilderAtEnd(builder, ways[way]);
        for (tl_point point = 0; point < point_count; point++) {
            LLVMValueRef store =
                tl_write_store(w, values[point], tl_write_address(w, result, point));
            if (way == 0)
                make_streaming(w, store);
        }
        LLVMBuildBr(builder, after);
    }
    LLVMPositionBuilderAtEnd(builder, after);
}

void tl_write_results(tl_writer *w, tl_point_fn *value_at, int point_count, int step)
{
    const tl_expr *result = w->nest->result;
    if (w->nest->streaming_alignment) {
        store_streamed(w, value_at, point_count);
        return;
    }
    for (tl_point point = 0; point < point_count; point += step) {
        tl_access access = tl_access_at(w, result, point, true);
        if (access.kind == TL_ACCESS_TRANSPOSED || access.kind == TL_ACCESS_SPREAD) {
            (access.kind == TL_ACCESS_SPREAD ? store_spread : store_transposed)(w, value_at, point,
                                                                                access);
            continue;
        }
        LLVMValueRef value = tl_write_narrowed(w, value_at(w, point));
        if (access.kind == TL_ACCESS_SCATTERED)
            store_masked(w, "llvm.masked.scatter", value, point,
                         tl_write_lane_addresses(w, result, point));
        else if (access.kind == TL_ACCESS_CONTIGUOUS &&
                 tl_lanes_in_use(w, point) < w->nest->lanes && !is_covered_later(w, point))
            store_first_lanes(w, value, point);
        else
            tl_write_store(w, value, tl_write_address(w, result, point));
    }
}
