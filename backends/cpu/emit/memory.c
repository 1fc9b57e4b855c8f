/* Loads and stores, in each of the ways that a vector can lie in memory. */
#include <stdlib.h>

#include "backends/cpu/emit/writer.h"
#include "ir/edit.h"
#include "support/integer.h"

enum { MAX_LANES = 64, MAX_SIDE = TL_TRANSPOSED_BYTES / 4 };

static LLVMTypeRef cell_type(const tl_writer *w, const tl_expr *read)
{
    return tl_emit_type(&w->e, read->tensor->type);
}

static int cell_bytes(const tl_expr *read)
{
    return tl_type_size(read->tensor->type);
}

/* Of a square that is transposed, which narrow cells are widened for. */
static int side_of(const tl_expr *read)
{
    return TL_TRANSPOSED_BYTES / tl_type_size(read->type);
}

static LLVMTypeRef vector_type(const tl_writer *w, const tl_expr *read)
{
    return LLVMVectorType(tl_emit_type(&w->e, read->type), (unsigned)w->nest->lanes);
}

/* The tile's indices that move an offset by fixed strides. */
static tl_index_mask affine_indices(const tl_writer *w, const tl_expr *offset)
{
    tl_index_mask affine = 0;
    int64_t stride;
    TL_EACH_INDEX (index, offset->indices & w->in_tile)
        affine |= tl_offset_stride(offset, index, &stride) ? tl_index_bit(index) : 0;
    return affine;
}

static int term_count(const tl_expr *offset)
{
    return offset->op == TL_OP_ADD ? offset->count : 1;
}

static const tl_expr *term_of(const tl_expr *offset, int i)
{
    return offset->op == TL_OP_ADD ? offset->args[i] : offset;
}

/* Whether a term differs across the lanes in a way that only a gather can follow. */
static bool is_gathered(const tl_writer *w, const tl_expr *offset, const tl_expr *term)
{
    return tl_spans_lanes(w, term) && !(affine_indices(w, offset) & tl_index_bit(w->nest->vector));
}

static LLVMValueRef add_cells(tl_writer *w, const tl_expr *read, LLVMValueRef address,
                              LLVMValueRef cells)
{
    return LLVMIsNull(cells)
               ? address
               : LLVMBuildGEP2(w->e.builder, cell_type(w, read), address, &cells, 1, "");
}

/* Whether the term is a multiple of the innermost loop's counter, and that loop is being written.
 */
static bool is_induction(const tl_writer *w, const tl_expr *term, int64_t *stride)
{
    int index = w->nest->loop_count ? w->nest->loops[w->nest->loop_count - 1].index : TL_NO_INDEX;
    return index != TL_NO_INDEX && term->indices == tl_index_bit(index) && term->is_position &&
           LLVMIsAPHINode(w->counter[index]) && tl_offset_stride(term, index, stride);
}

static LLVMValueRef start_cursor(tl_writer *w, const tl_expr *read, LLVMValueRef address,
                                 int64_t stride)
{
    LLVMBuilderRef builder = w->e.builder;
    LLVMValueRef counter = w->counter[w->nest->loops[w->nest->loop_count - 1].index];
    LLVMBasicBlockRef before = LLVMGetIncomingBlock(counter, 0);
    tl_bookmark mark = tl_writer_go_out(w, w->depth - 1);
    address = add_cells(w, read, address,
                        LLVMBuildMul(builder, LLVMGetIncomingValue(counter, 0),
                                     tl_emit_integer(w->integer, stride), ""));
    LLVMPositionBuilderBefore(builder, counter);
    LLVMValueRef phi = LLVMBuildPhi(builder, LLVMTypeOf(address), "");
    LLVMAddIncoming(phi, &address, &before, 1);
    tl_writer_return(w, mark);
    TL_PUSH(w->arena, w->cursors, (tl_cursor){phi, cell_type(w, read), stride});
    return phi;
}

/* Each term is added in the outermost loop that knows it, an induction before the others there. */
LLVMValueRef tl_write_base_address(tl_writer *w, const tl_expr *read, tl_point point)
{
    const tl_expr *offset = read->args[0];
    LLVMValueRef address =
        tl_write_argument(w, 0, read->tensor->position, LLVMPointerTypeInContext(w->e.context, 0));
    for (int depth = 0; depth <= w->depth; depth++)
        for (int i = 0; i < 2 * term_count(offset); i++) {
            const tl_expr *term = term_of(offset, i % term_count(offset));
            int64_t stride;
            if (tl_writer_depth(w, term) != depth || is_gathered(w, offset, term))
                continue;
            tl_bookmark mark = tl_writer_go_out(w, depth);
            bool inducts = is_induction(w, term, &stride);
            if (inducts == (i < term_count(offset)))
                address = inducts ? start_cursor(w, read, address, stride)
                                  : add_cells(w, read, address,
                                              tl_write(w, term, point, TL_FORM_FIRST_POSITION));
            tl_writer_return(w, mark);
        }
    return address;
}

static int64_t offset_in_tile(const tl_writer *w, const tl_expr *offset, tl_point point)
{
    int64_t cells = 0, stride;
    TL_EACH_INDEX (index, offset->indices & w->in_tile)
        if (tl_offset_stride(offset, index, &stride))
            cells += stride * tl_coordinate(w, point, index);
    return cells;
}

static LLVMValueRef address_past(tl_writer *w, const tl_expr *read, tl_point point, int64_t cells)
{
    const tl_expr *offset = read->args[0];
    tl_point base = tl_project(w, point, offset->indices & ~affine_indices(w, offset));
    return tl_write_advance(w, cell_type(w, read), tl_write(w, read, base, TL_FORM_ADDRESS),
                            offset_in_tile(w, offset, point) + cells);
}

LLVMValueRef tl_write_address(tl_writer *w, const tl_expr *read, tl_point point)
{
    return address_past(w, read, point, 0);
}

static LLVMValueRef lane_addresses(tl_writer *w, const tl_expr *read, tl_point point)
{
    const tl_expr *offset = read->args[0];
    LLVMValueRef cells = NULL;
    int64_t stride;
    if (tl_offset_stride(offset, w->nest->vector, &stride))
        cells = tl_lane_multiples(w, llabs(stride) < INT32_MAX / MAX_LANES ? w->word : w->integer,
                                  stride);
    for (int i = 0; i < term_count(offset); i++)
        if (is_gathered(w, offset, term_of(offset, i))) {
            LLVMValueRef term = tl_write(w, term_of(offset, i), point, TL_FORM_POSITION);
            cells = cells ? LLVMBuildAdd(w->e.builder, cells, term, "") : term;
        }
    return LLVMBuildGEP2(w->e.builder, cell_type(w, read), tl_write_address(w, read, point), &cells,
                         1, "");
}

static tl_access classify(const tl_writer *w, const tl_expr *read, tl_point point, bool is_write)
{
    tl_access access = tl_access_classify(read, &w->tile, tl_type_size(read->type), is_write);
    bool needs_all_lanes = access.kind == TL_ACCESS_SPREAD || access.kind == TL_ACCESS_TRANSPOSED;
    if (needs_all_lanes && tl_lanes_in_use(w, point) < w->nest->lanes)
        access.kind = TL_ACCESS_SCATTERED;
    return access;
}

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
    LLVMTypeRef types[] = {LLVMVectorType(cell_type(w, read), (unsigned)w->nest->lanes),
                           LLVMTypeOf(where)};
    LLVMValueRef args[] = {where, tl_emit_integer(w->word, TL_CELL_ALIGNMENT), mask,
                           LLVMConstNull(types[0])};
    return tl_write_widened(
        w, read, tl_emit_intrinsic(&w->e, intrinsic, types, TL_COUNT(types), args, TL_COUNT(args)));
}

/* The vector that starts that many cells into a spread read. Each cell has its lane's guard. */
static LLVMValueRef read_guarded_piece(tl_writer *w, const tl_expr *read, tl_point point,
                                       int64_t stride, int64_t start)
{
    int lanes = w->nest->lanes, picks[MAX_LANES];
    for (int cell = 0; cell < lanes; cell++)
        picks[cell] = (start + cell) % stride == 0 ? (int)((start + cell) / stride) : lanes;
    LLVMTypeRef type = LLVMVectorType(
        LLVMIntTypeInContext(w->e.context, 8 * (unsigned)cell_bytes(read)), (unsigned)lanes);
    LLVMValueRef guards = LLVMBuildSExt(w->e.builder, lanes_to_read(w, read, point), type, ""),
                 none = LLVMConstNull(type);
    LLVMValueRef mask = LLVMBuildICmp(w->e.builder, LLVMIntSLT,
                                      tl_write_shuffle(w, guards, none, picks, lanes), none, "");
    LLVMValueRef address = mapped_address(w, read, read->args[1], point);
    return read_masked(w, "llvm.masked.load", read,
                       tl_write_advance(w, cell_type(w, read), address, start), mask);
}

/* Whole vectors that cover the lanes' cells and nothing beyond, shuffled together. */
static LLVMValueRef read_spread(tl_writer *w, const tl_expr *read, tl_point point, int64_t stride)
{
    int lanes = w->nest->lanes, picks[MAX_LANES];
    int64_t lowest = tl_min(0, stride * (lanes - 1)), span = llabs(stride) * (lanes - 1) + 1;
    LLVMValueRef result = LLVMGetPoison(vector_type(w, read));
    for (int64_t covered = 0; covered < span; covered += lanes) {
        int64_t start = lowest + tl_min(covered, span - lanes);
        for (int lane = 0; lane < lanes; lane++) {
            int64_t place = lane * stride - start;
            picks[lane] = place >= 0 && place < lanes ? lanes + (int)place : lane;
        }
        LLVMValueRef piece =
            is_guarded(read) ? read_guarded_piece(w, read, point, stride, start)
                             : tl_write_cells(w, read, lanes, address_past(w, read, point, start));
        result = tl_write_shuffle(w, result, piece, picks, lanes);
    }
    return result;
}

/* Transposes the side x side squares of that many vectors, each within its own 16 bytes. */
static void transpose_squares(tl_writer *w, LLVMValueRef *rows, int side)
{
    int lanes = w->nest->lanes, picks[MAX_LANES];
    for (int round = 1; round < side; round *= 2) {
        LLVMValueRef woven[MAX_SIDE];
        for (int i = 0; i < side; i++) {
            for (int lane = 0; lane < lanes; lane++)
                picks[lane] =
                    lane % 2 * lanes + lane / side * side + (i % 2 * side + lane % side) / 2;
            woven[i] = tl_write_shuffle(w, rows[i / 2], rows[i / 2 + side / 2], picks, lanes);
        }
        for (int i = 0; i < side; i++)
            rows[i] = woven[i];
    }
}

/* The first point of the square that holds this one; the last square moves back to fit. */
static tl_point square_of(const tl_writer *w, tl_point point, int across, int side)
{
    int first = tl_digit(w, point, across) / side * side;
    return tl_with_digit(w, point, across, (int)tl_min(first, w->digit_count[across] - side));
}

static LLVMValueRef read_pieces(tl_writer *w, const tl_expr *read, tl_point square, int64_t stride,
                                int first_lane, int lanes)
{
    int side = side_of(read), picks[MAX_LANES];
    if (lanes == side)
        return tl_write_cells(w, read, side, address_past(w, read, square, first_lane * stride));
    for (int lane = 0; lane < lanes; lane++)
        picks[lane] = lane;
    LLVMValueRef low = read_pieces(w, read, square, stride, first_lane, lanes / 2);
    LLVMValueRef high = read_pieces(w, read, square, stride, first_lane + lanes / 2, lanes / 2);
    return tl_write_shuffle(w, low, high, picks, lanes);
}

static LLVMValueRef read_transposed(tl_writer *w, const tl_expr *read, tl_point point,
                                    tl_access access)
{
    int side = side_of(read), unit = w->digit_unit[access.across];
    tl_point square = square_of(w, point, access.across, side);
    LLVMValueRef rows[MAX_SIDE] = {0};
    for (int row = 0; row < side; row++)
        rows[row] = read_pieces(w, read, square, access.stride, row, w->nest->lanes);
    transpose_squares(w, rows, side);
    for (int row = 0; row < side; row++)
        tl_writer_remember(w, read, square + row * unit,
                           read->type == TL_I64 ? TL_FORM_POSITION : TL_FORM_VALUE, rows[row]);
    return rows[(point - square) / unit];
}

LLVMValueRef tl_write_read(tl_writer *w, const tl_expr *read, tl_point point)
{
    tl_access access = classify(w, read, point, false);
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
    case TL_ACCESS_SPREAD:
        return read_spread(w, read, point, access.stride);
    case TL_ACCESS_TRANSPOSED:
        return read_transposed(w, read, point, access);
    default:
        return read_masked(w, "llvm.masked.gather", read, lane_addresses(w, read, point),
                           lanes_to_read(w, read, point));
    }
}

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
    int lanes = tl_lanes_in_use(w, point), stored = 0, picks[MAX_LANES];
    for (int lane = 0; lane < w->nest->lanes; lane++)
        picks[lane] = lane;
    for (int half = w->nest->lanes / 2; stored < lanes; half /= 2) {
        if (lanes & half)
            tl_write_store(w, tl_write_shuffle(w, value, NULL, picks, half),
                           address_past(w, result, point, stored));
        stored += lanes & half;
        if (stored < lanes)
            value = tl_write_shuffle(w, value, NULL, picks + (lanes & half), half);
    }
}

static void store_transposed(tl_writer *w, tl_point_fn *value_at, tl_point point, tl_access access)
{
    const tl_expr *result = w->nest->result;
    int side = side_of(result), picks[MAX_SIDE];
    if (tl_digit(w, point, access.across) % side != 0)
        return;
    tl_point square = square_of(w, point, access.across, side);
    LLVMValueRef rows[MAX_SIDE] = {0};
    for (int row = 0; row < side; row++)
        rows[row] = value_at(w, square + row * w->digit_unit[access.across]);
    transpose_squares(w, rows, side);
    for (int lane = 0; lane < w->nest->lanes; lane++) {
        for (int i = 0; i < side; i++)
            picks[i] = lane / side * side + i;
        tl_write_store(
            w, tl_write_narrowed(w, tl_write_shuffle(w, rows[lane % side], NULL, picks, side)),
            address_past(w, result, square, lane * access.stride));
    }
}

/* Weaves the vectors along the unrolled index into as many that lie one after another. */
static void store_spread(tl_writer *w, tl_point_fn *value_at, tl_point point, tl_access access)
{
    int lanes = w->nest->lanes, count = (int)access.stride, picks[MAX_LANES];
    if (tl_digit(w, point, access.across) != 0)
        return;
    LLVMValueRef rows[TL_WIDEST_SPREAD] = {0};
    for (int row = 0; row < count; row++)
        rows[row] = value_at(w, point + row * w->digit_unit[access.across]);
    for (int start = 0; start < count * lanes; start += lanes) {
        LLVMValueRef woven = LLVMGetPoison(vector_type(w, w->nest->result));
        for (int row = 0; row < count; row++) {
            for (int lane = 0; lane < lanes; lane++)
                picks[lane] = (start + lane) % count == row ? lanes + (start + lane) / count : lane;
            woven = tl_write_shuffle(w, woven, rows[row], picks, lanes);
        }
        tl_write_store(w, tl_write_narrowed(w, woven),
                       address_past(w, w->nest->result, point, start));
    }
}

static void make_streaming(tl_writer *w, LLVMValueRef store)
{
    static const char kind[] = "nontemporal";
    LLVMContextRef context = w->e.context;
    LLVMMetadataRef one = LLVMValueAsMetadata(tl_emit_integer(w->word, 1));
    LLVMSetMetadata(store, LLVMGetMDKindIDInContext(context, kind, sizeof kind - 1),
                    LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, &one, 1)));
    LLVMSetAlignment(store, (unsigned)(w->nest->lanes * cell_bytes(w->nest->result)));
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
        tl_access access = classify(w, result, point, true);
        if (access.kind == TL_ACCESS_TRANSPOSED || access.kind == TL_ACCESS_SPREAD) {
            (access.kind == TL_ACCESS_SPREAD ? store_spread : store_transposed)(w, value_at, point,
                                                                                access);
            continue;
        }
        LLVMValueRef value = tl_write_narrowed(w, value_at(w, point));
        if (access.kind == TL_ACCESS_SCATTERED)
            store_masked(w, "llvm.masked.scatter", value, point, lane_addresses(w, result, point));
        else if (access.kind == TL_ACCESS_CONTIGUOUS && tl_lanes_in_use(w, point) < w->nest->lanes)
            store_first_lanes(w, value, point);
        else
            tl_write_store(w, value, tl_write_address(w, result, point));
    }
}

void tl_write_prefetch_of(tl_writer *w, LLVMValueRef address, bool is_near)
{
    enum { FOR_READING = 0, INTO_L2 = 2, INTO_L1 = 3, DATA = 1 };
    LLVMValueRef args[] = {address, tl_emit_integer(w->word, FOR_READING),
                           tl_emit_integer(w->word, is_near ? INTO_L1 : INTO_L2),
                           tl_emit_integer(w->word, DATA)};
    LLVMTypeRef type = LLVMTypeOf(address);
    tl_emit_intrinsic(&w->e, "llvm.prefetch", &type, 1, args, TL_COUNT(args));
}

/* One for each cache line that the tile touches. They count back from a row's last cell: a row that
 * starts mid-line shares its first line with the tile before. */
void tl_write_prefetch(tl_writer *w, const tl_prefetch *prefetch, int point_count)
{
    const tl_expr *read = prefetch->read;
    tl_access access = tl_access_classify(read, &w->tile, tl_type_size(read->type), false);
    int lanes =
        access.kind == TL_ACCESS_SCALAR || access.kind == TL_ACCESS_CONTIGUOUS ? 1 : w->nest->lanes;
    int64_t line = TL_CACHE_LINE / cell_bytes(read);
    int64_t distance = prefetch->distance;
    if (access.kind == TL_ACCESS_CONTIGUOUS)
        distance += (w->tile.cells[w->tile.vector] - 1) % line;
    TL_LIST(int64_t) asked = {0};
    for (int i = 0; i < point_count * lanes; i++) {
        tl_point point = i / lanes;
        int64_t across = i % lanes * access.stride;
        tl_point row =
            tl_project(w, point, read->args[0]->indices & ~affine_indices(w, read->args[0]));
        /* Rows that are looked up apart count as far apart. */
        int64_t cell = ((int64_t)row << 40) + offset_in_tile(w, read->args[0], point) + across;
        bool is_new = true;
        for (int j = 0; j < asked.count; j++)
            is_new &= llabs(asked.items[j] - cell) >= line;
        if (!is_new)
            continue;
        TL_PUSH(w->arena, asked, cell);
        tl_write_prefetch_of(w, address_past(w, read, point, across + distance), prefetch->is_near);
    }
}
