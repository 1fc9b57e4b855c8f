/* Where the cells of a tile lie in memory. */
#include <stdlib.h>

#include "backends/cpu/emit/memory.h"
#include "ir/edit.h"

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
               : LLVMBuildGEP2(w->e.builder, tl_stored_type(w, read), address, &cells, 1, "");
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
    TL_PUSH(w->arena, w->cursors, (tl_cursor){phi, tl_stored_type(w, read), stride});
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

int64_t tl_offset_in_tile(const tl_writer *w, const tl_expr *offset, tl_point point)
{
    int64_t cells = 0, stride;
    TL_EACH_INDEX (index, offset->indices & w->in_tile)
        if (tl_offset_stride(offset, index, &stride))
            cells += stride * tl_coordinate(w, point, index);
    return cells;
}

tl_point tl_base_point(const tl_writer *w, const tl_expr *offset, tl_point point)
{
    return tl_project(w, point, offset->indices & ~affine_indices(w, offset));
}

LLVMValueRef tl_write_address_past(tl_writer *w, const tl_expr *read, tl_point point, int64_t cells)
{
    const tl_expr *offset = read->args[0];
    LLVMValueRef base = tl_write(w, read, tl_base_point(w, offset, point), TL_FORM_ADDRESS);
    return tl_write_advance(w, tl_stored_type(w, read), base,
                            tl_offset_in_tile(w, offset, point) + cells);
}

LLVMValueRef tl_write_address(tl_writer *w, const tl_expr *read, tl_point point)
{
    return tl_write_address_past(w, read, point, 0);
}

LLVMValueRef tl_write_lane_addresses(tl_writer *w, const tl_expr *read, tl_point point)
{
    const tl_expr *offset = read->args[0];
    LLVMValueRef cells = NULL;
    int64_t stride;
    if (tl_offset_stride(offset, w->nest->vector, &stride))
        cells = tl_lane_multiples(
            w, llabs(stride) < INT32_MAX / TL_MOST_LANES ? w->word : w->integer, stride);
    for (int i = 0; i < term_count(offset); i++)
        if (is_gathered(w, offset, term_of(offset, i))) {
            LLVMValueRef term = tl_write(w, term_of(offset, i), point, TL_FORM_POSITION);
            cells = cells ? LLVMBuildAdd(w->e.builder, cells, term, "") : term;
        }
    return LLVMBuildGEP2(w->e.builder, tl_stored_type(w, read), tl_write_address(w, read, point),
                         &cells, 1, "");
}

tl_access tl_access_at(const tl_writer *w, const tl_expr *read, tl_point point, bool is_write)
{
    tl_access access = tl_access_classify(read, &w->tile, tl_type_size(read->type), is_write);
    bool needs_all_lanes = access.kind == TL_ACCESS_SPREAD || access.kind == TL_ACCESS_TRANSPOSED;
    if (needs_all_lanes && tl_lanes_in_use(w, point) < w->nest->lanes)
        access.kind = TL_ACCESS_SCATTERED;
    return access;
}
