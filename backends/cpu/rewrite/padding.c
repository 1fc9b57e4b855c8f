/* Lets a convolution of a small image skip the terms that fall in its padding:
 *
 *     Y[o, x] = SUM c, j. W[o, c, j] X[c, x + j - 1]     wants only  0 <= x + j - 1 < size(x)
 *
 * A filter of 3 x 3 on an image of 7 x 7 has 18% of its terms there. */
#include "backends/cpu/rewrite/passes.h"
#include "backends/cpu/schedule/skipping.h"
#include "ir/cost.h"
#include "ir/edit.h"
#include "ir/linear.h"

enum { MIN_CHANNELS = 16 /* for each position of the window, to repay loops of varying length */ };

#define MIN_SHARE 0.03 /* of the terms, along one axis */

typedef struct {
    tl_expr_list tests;
    tl_index_mask indices;
    double share_left;
} padding;

/* Sees through the copy that `windows` makes. */
static const tl_expr *original_load(tl_graph *graph, const tl_node *node, const tl_expr *load)
{
    const tl_node *copy = load->tensor;
    return tl_node_is_elementwise(copy) && copy->body->op == TL_OP_LOAD &&
                   tl_load_is_inside(node, load)
               ? tl_load_expand(graph, load)
               : load;
}

static void add_axis(tl_graph *graph, const tl_node *node, const tl_expr *subscript, int64_t extent,
                     padding *p)
{
    if (!tl_position_is_linear(subscript))
        return;
    const tl_expr *last = tl_const(graph, (double)extent - 1);
    const tl_expr *margins[] = {
        tl_offset_normalize(graph, subscript),
        tl_offset_normalize(graph, tl_offset_add(graph, last, subscript, -1))};
    double shares[2];
    for (int end = 0; end < 2; end++)
        shares[end] = tl_share_in_padding(margins[end], node->indices, node->rank, NULL);
    if (shares[0] + shares[1] < MIN_SHARE)
        return;
    for (int end = 0; end < 2; end++)
        if (shares[end] > 0) {
            TL_PUSH(&graph->arena, p->tests,
                    tl_binary(graph, TL_OP_GE, margins[end], tl_const(graph, 0)));
            p->indices |= margins[end]->indices;
            p->share_left *= 1 - shares[end];
        }
}

/* A weight that is not finite gives NaN in each cell where it meets the padding. */
static void keep_nans(tl_graph *graph, tl_node *node, const tl_expr *weight, const tl_expr *wanted)
{
    tl_index_mask bound = ~tl_first_indices(node->rank);
    const tl_expr *zero = tl_const(graph, 0), *sum = tl_reduced(graph, TL_REDUCE_SUM);
    const tl_expr *of_position =
        tl_extract(graph, node, tl_binary(graph, TL_OP_MUL, weight, zero), TL_REDUCE_SUM,
                   tl_list_indices(&graph->arena, weight->indices & bound & ~wanted->indices));
    const tl_expr *of_cell =
        tl_extract(graph, node, tl_if(graph, wanted, zero, of_position), TL_REDUCE_SUM,
                   tl_list_indices(&graph->arena, wanted->indices & bound));
    node->epilogue = tl_expr_replace(graph, node->epilogue ? node->epilogue : sum, sum,
                                     tl_binary(graph, TL_OP_ADD, sum, of_cell));
}

static bool skip_padding(tl_graph *graph, tl_node *node, const tl_expr *image,
                         const tl_expr *weight)
{
    if (image->op != TL_OP_LOAD)
        return false;
    image = original_load(graph, node, image);
    padding p = {.share_left = 1};
    for (int axis = 0; axis < image->count; axis++)
        add_axis(graph, node, image->args[axis], image->tensor->indices[axis].extent, &p);
    tl_index_mask free = tl_first_indices(node->rank);
    if (p.tests.count == 0 || (weight->indices & p.indices & free) ||
        tl_mask_volume(node, weight->indices & ~free & ~p.indices) < MIN_CHANNELS)
        return false;
    node->wanted = tl_apply(graph, TL_OP_MIN, p.tests.items, p.tests.count);
    node->background = 0;
    node->visits = p.share_left * tl_node_volume(node, 0, node->index_count);
    keep_nans(graph, node, weight, node->wanted);
    return true;
}

tl_status tl_pass_padding(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                          tl_diag *diag)
{
    (void)diag;
    const tl_cpu_program *program = options->backend_state;
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        const tl_expr *body = node->body;
        if (node->reducer == TL_REDUCE_SUM && body->op == TL_OP_MUL && body->count == 2 &&
            !node->wanted && !node->region && node->type != TL_I64 &&
            node->index_count <= TL_MAX_STEP_INDICES &&
            tl_node_volume(node, 0, node->index_count) >= program->target.core->min_masked_terms)
            *changed |= skip_padding(graph, node, body->args[0], body->args[1]) ||
                        skip_padding(graph, node, body->args[1], body->args[0]);
    }
    return TL_OK;
}
