/* Reads whose lanes are folded; see schedule/folding.c. The cells that a whole tile reads are
 * loaded once, in *pieces* of a vector each. */
#include "backends/cpu/emit/memory.h"
#include "support/integer.h"

typedef struct {
    int64_t first, count; /* the first is past the address of the base point */
} cells;

static cells cells_of_tile(const tl_writer *w, const tl_expr *read)
{
    cells c = {0, tl_folded_span(read->args[0], w->nest->vector, tl_lanes_in_use(w, 0))};
    int64_t stride;
    TL_EACH_INDEX (index, w->nest->unrolled)
        if (tl_offset_stride(read->args[0], index, &stride)) {
            c.first += tl_min(0, stride * (w->digit_count[index] - 1));
            c.count += tl_max(stride, -stride) * (w->digit_count[index] - 1);
        }
    return c;
}

/* The last piece moves back, so that none leaves the tensor. */
static int64_t start_of_piece(const tl_writer *w, cells c, int piece)
{
    int64_t lanes = w->nest->lanes;
    return c.first + tl_clamp(c.count - lanes, 0, piece * lanes);
}

static LLVMValueRef load_piece(tl_writer *w, const tl_expr *read, tl_point base, int piece)
{
    cells c = cells_of_tile(w, read);
    LLVMValueRef address = tl_write_address_past(w, read, base, start_of_piece(w, c, piece));
    return c.count < w->nest->lanes ? tl_write_first_cells(w, read, (int)c.count, address)
                                    : tl_write_cells(w, read, w->nest->lanes, address);
}

LLVMValueRef tl_write_folded_read(tl_writer *w, const tl_expr *read, tl_point point)
{
    const tl_expr *offset = read->args[0];
    cells c = cells_of_tile(w, read);
    int lanes = w->nest->lanes, picks[TL_MOST_LANES];
    int64_t places[TL_MOST_LANES];
    for (int lane = 0; lane < lanes; lane++)
        places[lane] =
            tl_offset_in_tile(w, offset, point) +
            tl_folded_place(offset, w->nest->vector, tl_min(lane, tl_lanes_in_use(w, point) - 1));
    LLVMValueRef result = LLVMGetPoison(tl_vector_type(w, read));
    uint64_t filled = 0;
    for (int first = 0; first < lanes; first++) {
        int piece = (int)((places[first] - c.first) / lanes);
        if (filled >> first & 1)
            continue;
        for (int lane = 0; lane < lanes; lane++) {
            bool is_here = (places[lane] - c.first) / lanes == piece;
            picks[lane] =
                is_here ? lanes + (int)(places[lane] - start_of_piece(w, c, piece)) : lane;
            filled |= (uint64_t)is_here << lane;
        }
        LLVMValueRef source =
            tl_write_piece(w, read, tl_base_point(w, offset, point), piece, load_piece);
        result = tl_write_shuffle(w, result, source, picks, lanes);
    }
    return result;
}
