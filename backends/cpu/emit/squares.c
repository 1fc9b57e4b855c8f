/* Squares of cells that are transposed in registers. */
#include "backends/cpu/emit/memory.h"
#include "support/integer.h"

int tl_square_side(const tl_expr *read)
{
    return TL_TRANSPOSED_BYTES / tl_type_size(read->type);
}

void tl_transpose_squares(tl_writer *w, LLVMValueRef *rows, int side)
{
    int lanes = w->nest->lanes, picks[TL_MOST_LANES];
    for (int round = 1; round < side; round *= 2) {
        LLVMValueRef woven[TL_MAX_SIDE];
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

tl_point tl_square_start(const tl_writer *w, tl_point point, int across, int side)
{
    int first = tl_digit(w, point, across) / side * side;
    return tl_with_digit(w, point, across, (int)tl_min(first, w->digit_count[across] - side));
}
