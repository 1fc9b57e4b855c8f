/* Reduces accumulators across their lanes. */
#include "backends/codegen/shorthand.h"
#include "backends/cpu/emit/memory.h"
#include "support/integer.h"

static LLVMValueRef combine_vectors(tl_writer *w, tl_reducer reducer, const LLVMValueRef *vectors)
{
    LLVMValueRef total = vectors[0];
    for (int i = 1; i < w->nest->vectors; i++)
        total = tl_emit_combine(&w->e, reducer, total, vectors[i]);
    return total;
}

LLVMValueRef tl_combine_lanes(tl_writer *w, tl_reducer reducer, const LLVMValueRef *vectors)
{
    LLVMValueRef total = combine_vectors(w, reducer, vectors);
    int *picks = TL_NEW(w->arena, int, w->nest->lanes);
    for (int lane = 0; lane < w->nest->lanes; lane++)
        picks[lane] = lane;
    for (int half = w->nest->lanes / 2; half >= 1; half /= 2) {
        LLVMValueRef low = tl_write_shuffle(w, total, NULL, picks, half);
        total = tl_emit_combine(&w->e, reducer, low,
                                tl_write_shuffle(w, total, NULL, picks + half, half));
    }
    return LLVMBuildExtractElement(w->e.builder, total, LLVMConstNull(w->word), "");
}

/* Combines each even run of `unit` lanes with the next. In every `span` of the result, a's runs
 * come before b's. Without b, the result is half as long. */
static LLVMValueRef combine_neighbours(tl_writer *w, LLVMValueRef a, LLVMValueRef b, int unit,
                                       int span)
{
    int lanes = (int)lane_count(LLVMTypeOf(a)), count = b ? lanes : lanes / 2, picks[TL_MOST_LANES];
    LLVMValueRef halves[2];
    for (int odd = 0; odd < 2; odd++) {
        for (int lane = 0; lane < count; lane++) {
            int source = lane % span / (span / 2), place = lane % (span / 2);
            picks[lane] = source * lanes + lane / span * span + (place / unit * 2 + odd) * unit +
                          place % unit;
        }
        halves[odd] = tl_write_shuffle(w, a, b, picks, count);
    }
    return tl_emit_combine(&w->e, w->nest->step.reducer, halves[0], halves[1]);
}

/* Shuffles within 16 bytes are the cheapest, so those come first, while there are the most. */
LLVMValueRef tl_combine_rows(tl_writer *w, const LLVMValueRef *sums, int lanes)
{
    int row = w->nest->row_of_results, side = tl_square_side(w->nest->result);
    LLVMValueRef rows[TL_MOST_LANES] = {0};
    int count = w->digit_count[row];
    for (int i = 0; i < count; i++)
        rows[i] =
            combine_vectors(w, w->nest->step.reducer, sums + (ptrdiff_t)i * w->digit_unit[row]);
    for (int joined = 1; joined < lanes; joined *= 2, count = (count + 1) / 2)
        for (int i = 0; i < count; i += 2)
            rows[i / 2] =
                combine_neighbours(w, rows[i], rows[tl_min(i + 1, count - 1)],
                                   joined < side ? 1 : side, joined < side ? side : w->nest->lanes);
    for (int length = w->nest->lanes; length > lanes; length /= 2)
        rows[0] = combine_neighbours(w, rows[0], NULL, side, length);
    return rows[0];
}
