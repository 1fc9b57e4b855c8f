/* Makes a result in the order of its largest operand, and transposes it afterwards, where that
 * moves less than transposing the operand would:
 *
 *     Y[j, b, a] = X[a, k, b] W[j, k]     becomes     P[a, j, b] = X[a, k, b] W[j, k]
 *                                                     Y[j, b, a] = P[a, j, b]
 */
#include <math.h>

#include "backends/cpu/rewrite/passes.h"
#include "ir/cost.h"
#include "ir/edit.h"
#include "optimizer/algebra/axis_orders.h"
#include "support/integer.h"

enum { BLOCKS_IN_CACHE = 4, MIN_BLOCKS = 6 /* for each thread */ };

/* The free indices that it lacks take the place of its first bound one. */
static tl_int_list order_of(tl_graph *graph, const tl_node *node, const tl_expr *load)
{
    tl_index_mask lacking = tl_first_indices(node->rank) & ~load->indices;
    tl_int_list order = {0};
    for (int axis = 0; axis < load->count; axis++) {
        int index = load->args[axis]->index;
        if (index < node->rank) {
            TL_PUSH(&graph->arena, order, index);
            continue;
        }
        TL_EACH_INDEX (other, lacking)
            TL_PUSH(&graph->arena, order, other);
        lacking = 0;
    }
    return order;
}

/* Runs the two a block at a time, so that a large result is transposed in cache. The last axis of
 * each stays whole. */
static void share_blocks(const tl_cpu_program *program, tl_graph *graph, tl_node *node,
                         tl_node *reduction, const tl_expr *load, tl_int_list order)
{
    tl_region *region = TL_NEW(&graph->arena, tl_region, 1);
    region->loops = TL_NEW(&graph->arena, tl_loop, order.count);
    int loop_of[TL_MAX_STEP_INDICES] = {0};
    double bytes = tl_node_bytes(reduction),
           most = (double)program->target.l2_bytes / BLOCKS_IN_CACHE;
    for (int axis = 0; axis < order.count - 1 && bytes > most; axis++) {
        int index = order.items[axis];
        if (index == node->rank - 1 || !tl_expr_uses_index(load, index))
            continue;
        int64_t extent = node->indices[index].extent;
        bytes /= (double)extent;
        int64_t block = tl_even_part(extent, (int64_t)fmax(1, most / bytes));
        bytes *= (double)block;
        region->loops[region->loop_count++] = (tl_loop){extent, block};
        loop_of[axis] = region->loop_count;
    }
    if (tl_region_runs(region) < (int64_t)MIN_BLOCKS * program->threads)
        return;
    for (int axis = 0; axis < order.count; axis++)
        reduction->indices[axis].loop = node->indices[order.items[axis]].loop = loop_of[axis];
    reduction->region = node->region = region;
    reduction->is_local = true;
}

/* Gives the node that holds the reduction. */
static tl_node *transpose_later(const tl_cpu_program *program, tl_graph *graph, tl_node *node,
                                const tl_expr *load)
{
    tl_index_mask bound = tl_first_indices(node->index_count) & ~tl_first_indices(node->rank);
    tl_int_list order = order_of(graph, node, load);
    const tl_expr *reduced = tl_extract_as(graph, node, node->body, node->reducer, order,
                                           tl_list_indices(&graph->arena, bound));
    tl_node_define_trimmed(graph, node, node->reducer, reduced, node->epilogue);
    share_blocks(program, graph, node, reduced->tensor, load, order);
    return reduced->tensor;
}

static bool transpose_if_faster(tl_cpu_program *program, tl_graph *graph, tl_node *node)
{
    const tl_expr *load = tl_largest_load(node);
    if (!load || !tl_load_is_plain(load) || !(load->indices & ~tl_first_indices(node->rank)) ||
        load->args[load->count - 1]->index >= node->rank - 1 ||
        tl_node_cells(load->tensor) < tl_node_cells(node))
        return false;
    const tl_core_model *core = program->target.core;
    double cycles = tl_cpu_node_cycles(program, node);
    if (cycles < core->min_transposed_cycles)
        return false;
    tl_node *copy = tl_node_duplicate(graph, node),
            *reduction = transpose_later(program, graph, copy, load);
    /* The model errs least where it spares a pack of wide vectors. */
    bool is_sure = program->target.vector_bytes >= TL_CACHE_LINE &&
                   (tl_first_indices(node->rank) & ~load->indices);
    double share = is_sure ? core->sure_transposed_share : core->transposed_share;
    if ((double)tl_region_runs(copy->region) *
            (tl_cpu_node_cycles(program, reduction) + tl_cpu_node_cycles(program, copy)) >=
        share * cycles)
        return false;
    transpose_later(program, graph, node, load);
    return true;
}

tl_status tl_pass_transpose(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                            tl_diag *diag)
{
    (void)diag;
    tl_cpu_program *program = options->backend_state;
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        if (tl_reducer_is_plain(node->reducer) && !node->region && !node->wanted &&
            node->type != TL_I64 && node->index_count <= TL_MAX_STEP_INDICES &&
            tl_node_volume(node, 0, node->index_count) >= program->target.core->min_regrouped_work)
            *changed |= transpose_if_faster(program, graph, node);
    }
    return TL_OK;
}
