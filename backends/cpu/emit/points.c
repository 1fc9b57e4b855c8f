/* Numbers the points of a nest's tile. */
#include <math.h>

#include "backends/cpu/emit/writer.h"
#include "ir/edit.h"

int tl_point_count(const tl_writer *w, tl_index_mask indices)
{
    int count = 1;
    TL_EACH_INDEX (index, indices & w->in_tile)
        count *= w->digit_count[index];
    return count;
}

static void add_digit(tl_writer *w, int index, int count)
{
    w->digit_unit[index] = tl_point_count(w, w->in_tile);
    w->digit_count[index] = count;
    w->in_tile |= tl_index_bit(index);
}

/* The last index counts fastest, or else the shortest: what varies along that one stays in
 * registers while the others count. */
static void add_digits(tl_writer *w, tl_index_mask indices, bool shortest_first)
{
    const tl_index *all = w->nest->step.indices;
    while (indices) {
        int next = TL_NO_INDEX;
        TL_EACH_INDEX (index, indices)
            if (next == TL_NO_INDEX || !shortest_first || all[index].extent <= all[next].extent)
                next = index;
        w->tile.cells[next] = (int)all[next].extent;
        add_digit(w, next, w->tile.cells[next]);
        indices &= ~tl_index_bit(next);
    }
}

/* Whether some position that differs across the lanes may not fit 32 bits. */
static bool needs_long_lanes(const tl_writer *w, const tl_expr *expr)
{
    if (!expr)
        return false;
    if (expr->type == TL_I64) {
        tl_range range = tl_position_range(expr, w->nest->step.indices);
        if (range.low < INT32_MIN || range.high > INT32_MAX)
            return true;
    }
    for (int i = 0; tl_spans_lanes(w, expr) && i < expr->count; i++)
        if (needs_long_lanes(w, expr->args[i]))
            return true;
    return false;
}

/* The vector counts fastest and the bound indices slowest, so a point's accumulator is its number
 * modulo how many there are. */
void tl_number_points(tl_writer *w)
{
    const tl_nest *nest = w->nest;
    bool is_long =
        needs_long_lanes(w, nest->step.body) || needs_long_lanes(w, nest->step.epilogue) ||
        needs_long_lanes(w, nest->result->args[0]) ||
        (nest->searched && nest->step.indices[nest->searched->index].extent > INT32_MAX / 2);
    w->lane_integer = is_long ? w->integer : w->word;
    w->in_tile = 0;
    w->tile = (tl_tile){.vector = nest->vector,
                        .lanes = nest->lanes,
                        .unrolled = nest->unrolled,
                        .is_folded = nest->is_folded};
    if (nest->vector != TL_NO_INDEX) {
        w->cells_left = nest->step.indices[nest->vector].extent;
        w->tile.cells[nest->vector] = (int)fmin((double)w->cells_left, nest->vectors * nest->lanes);
        add_digit(w, nest->vector, nest->vectors);
    }
    add_digits(w, nest->unrolled & ~nest->bound, nest->step.reducer != TL_REDUCE_NONE);
    add_digits(w, nest->unrolled & nest->bound, false);
}
