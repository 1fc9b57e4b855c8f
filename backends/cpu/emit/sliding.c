/* The points of a tile in the order of a sliding read, so that each of its rows is loaded once and
 * is soon done with. */
#include "backends/cpu/emit/writer.h"
#include "support/integer.h"

static void consider_read(const tl_expr *read, void *context)
{
    tl_writer *w = context;
    const tl_nest *nest = w->nest;
    tl_sliding sliding =
        tl_sliding_of(read, nest->unrolled & ~nest->bound, nest->unrolled & nest->bound);
    if (!w->sliding_read && sliding.row != TL_NO_INDEX && tl_spans_lanes(w, read) &&
        read->type != TL_I64 &&
        tl_access_classify(read, &w->tile, tl_type_size(read->type), false).kind ==
            TL_ACCESS_CONTIGUOUS) {
        w->sliding_read = read;
        w->sliding = sliding;
    }
}

void tl_find_sliding_read(tl_writer *w)
{
    if (tl_reducer_is_plain(w->nest->step.reducer) && !tl_vector_is_bound(w->nest) &&
        !w->nest->unrolling.terms)
        tl_expr_visit_loads(w->nest->step.body, consider_read, w);
}

int tl_sliding_row_count(const tl_writer *w)
{
    return w->sliding_read ? w->digit_count[w->sliding.row] + w->digit_count[w->sliding.window] - 1
                           : 1;
}

bool tl_share_sliding_row(tl_writer *w, tl_point point, int row)
{
    tl_sliding s = w->sliding;
    if (!w->sliding_read)
        return true;
    if (tl_digit(w, point, s.row) + tl_digit(w, point, s.window) != row)
        return false;
    int last = (int)tl_min(row, w->digit_count[s.row] - 1);
    tl_point first = tl_with_digit(w, tl_with_digit(w, point, s.row, last), s.window, row - last);
    tl_writer_remember(w, w->sliding_read, point, TL_FORM_VALUE,
                       tl_write(w, w->sliding_read, first, TL_FORM_VALUE));
    return true;
}
