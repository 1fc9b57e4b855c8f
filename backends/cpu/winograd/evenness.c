/* The transforms multiply every cell of a window by every tap, and the surplus cancels. What it
 * leaves behind is a rounding of the largest such product. So the test fails:
 *
 * - if that product is far above a usual sum, or is not finite;
 * - if taps are 0, as in a masked filter, since a result may then have to be exactly 0;
 * - if they are other whole numbers, since a count must be exact. */
#include "backends/cpu/winograd/evenness.h"

#include <math.h>

#include "ir/cost.h"
#include "ir/edit.h"

/* A *usual* sum has terms of random signs, each a mean tap times a cell that a tenth of the image
 * exceeds. */
#define USUAL_SHARE 0.1
#define MAX_PEAK 16.0        /* of the largest product, in usual sums */
#define MAX_SIZE 0x1p40      /* of a factor, for nothing to overflow */
#define MAX_WHOLE_SHARE 1e-4 /* of the taps; random ones have a few by chance */

static const tl_expr *reduce_all(tl_graph *graph, const tl_node *host, tl_reducer reducer,
                                 const tl_expr *value)
{
    return tl_extract(graph, host, value, reducer, tl_list_indices(&graph->arena, value->indices));
}

static const tl_expr *times(tl_graph *graph, const tl_expr *a, double b)
{
    return tl_binary(graph, TL_OP_MUL, a, tl_const(graph, b));
}

static const tl_expr *below(tl_graph *graph, const tl_expr *a, const tl_expr *b)
{
    return tl_binary(graph, TL_OP_LT, a, b);
}

static const tl_expr *mean(tl_graph *graph, const tl_node *host, const tl_expr *value)
{
    return times(graph, reduce_all(graph, host, TL_REDUCE_SUM, value),
                 1 / tl_mask_volume(host, value->indices));
}

const tl_expr *tl_test_evenness(tl_graph *graph, const tl_node *node, const tl_convolution *c)
{
    tl_node *image = c->image->tensor;
    const tl_expr *cell = tl_unary(graph, TL_OP_ABS, tl_load_at(graph, image, NULL)),
                  *tap = tl_unary(graph, TL_OP_ABS, c->filter);
    const tl_expr *largest_cell = reduce_all(graph, image, TL_REDUCE_MAX, cell),
                  *largest_tap = reduce_all(graph, node, TL_REDUCE_MAX, tap);
    double terms = tl_node_volume(node, node->rank, node->index_count);
    const tl_expr *least_usual =
        tl_binary(graph, TL_OP_DIV, tl_binary(graph, TL_OP_MUL, largest_cell, largest_tap),
                  times(graph, mean(graph, node, tap), MAX_PEAK * sqrt(terms)));
    /* A maximum may lose a NaN, but this sum keeps it. */
    const tl_expr *is_usual =
        tl_binary(graph, TL_OP_ADD, below(graph, least_usual, cell), times(graph, cell, 0));
    const tl_expr *is_whole = tl_binary(graph, TL_OP_EQ, tap, tl_unary(graph, TL_OP_FLOOR, tap));
    const tl_expr *tests[] = {
        below(graph, tl_const(graph, USUAL_SHARE), mean(graph, image, is_usual)),
        below(graph, tl_binary(graph, TL_OP_ADD, largest_cell, largest_tap),
              tl_const(graph, MAX_SIZE)),
        below(graph, mean(graph, node, is_whole), tl_const(graph, MAX_WHOLE_SHARE))};
    const tl_expr *all =
        tl_binary(graph, TL_OP_MIN, tests[0], tl_binary(graph, TL_OP_MIN, tests[1], tests[2]));
    return reduce_all(graph, node, TL_REDUCE_NONE, all);
}
