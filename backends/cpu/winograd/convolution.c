#include "backends/cpu/winograd/convolution.h"

#include "backends/plan/plan.h"

enum { MAX_INDICES = TL_MAX_STEP_INDICES / 2 /* which leaves room for those of the tiles */ };

/* Whether a step along the positions can be taken back by one along the taps. */
static bool slides(tl_graph *graph, const tl_node *node, const tl_expr *image,
                   tl_filter_axis window)
{
    const tl_expr *moved[MAX_INDICES] = {0}, *one = tl_const(graph, 1);
    moved[window.position] = tl_offset_add(graph, tl_index_of(graph, window.position), one, 1);
    moved[window.tap] =
        tl_offset_add(graph, tl_index_of(graph, window.tap), one, window.is_flipped ? 1 : -1);
    return tl_fold_positions(graph, tl_expr_substitute(graph, image, moved), node->indices) ==
           image;
}

static void add_window(tl_graph *graph, const tl_node *node, int position, tl_convolution *c)
{
    TL_EACH_INDEX (tap, c->channels)
        for (int flips = 0; flips < 2 && node->indices[tap].extent == TL_TAPS; flips++) {
            tl_filter_axis window = {position, tap, flips};
            if (!slides(graph, node, c->image, window))
                continue;
            c->windows[c->window_count++] = window;
            c->batch &= ~tl_index_bit(position);
            c->channels &= ~tl_index_bit(tap);
            return;
        }
}

static bool match(tl_graph *graph, const tl_node *node, const tl_expr *image, const tl_expr *filter,
                  tl_convolution *c)
{
    image = tl_fold_positions(graph, image, node->indices);
    tl_index_mask free = tl_first_indices(node->rank), both = image->indices & filter->indices;
    *c = (tl_convolution){image,
                          filter,
                          .batch = image->indices & ~both,
                          .outputs = filter->indices & ~both,
                          .groups = both & free,
                          .channels = both & ~free};
    if ((free | both) != tl_first_indices(node->index_count))
        return false;
    for (int position = node->rank - 1; position >= 0 && c->window_count < TL_MAX_WINDOWS;
         position--)
        if (c->batch & tl_index_bit(position))
            add_window(graph, node, position, c);
    if (c->window_count == 2) {
        tl_filter_axis last = c->windows[0];
        c->windows[0] = c->windows[1];
        c->windows[1] = last;
    }
    return c->window_count > 0;
}

static bool has_taps(const tl_node *node)
{
    for (int index = node->rank; index < node->index_count; index++)
        if (node->indices[index].extent == TL_TAPS)
            return true;
    return false;
}

bool tl_convolution_of(tl_graph *graph, const tl_node *node, tl_convolution *convolution)
{
    const tl_expr *body = node->body;
    return has_taps(node) && node->reducer == TL_REDUCE_SUM && body->op == TL_OP_MUL &&
           body->count == 2 && node->index_count <= MAX_INDICES &&
           (match(graph, node, body->args[0], body->args[1], convolution) ||
            match(graph, node, body->args[1], body->args[0], convolution));
}
