/* A step of H[b, t] takes one cell from each row. Transposed, it takes whole vectors:
 *
 *     H[b, t] = H[b, t - 1] + X[b, t]
 *     becomes   U[t, b] = X[b, t];  S[t, b] = S[t - 1, b] + U[t, b];  H[b, t] = S[t, b]
 */
#include "optimizer/passes/steps_first.h"

#include "ir/recurrence.h"
#include "optimizer/algebra/permute.h"

bool tl_is_cheap_to_transpose(const tl_graph *graph, const tl_node *node)
{
    return tl_node_whole_bytes(node) <=
           graph->machine.shared_caches * graph->machine.cache_bytes / 2;
}

static bool gains(const tl_graph *graph, const tl_recurrence *recurrence)
{
    double least = graph->machine.min_row_cells / 4; /* of each side */
    for (int i = 0; i < recurrence->members.count; i++) {
        const tl_node *member = recurrence->members.items[i];
        if (member->region || member->steps.axis != member->rank - 1 ||
            tl_node_volume(member, 0, member->rank - 1) < least ||
            (member->is_output && !tl_is_cheap_to_transpose(graph, member)) ||
            member->type != tl_real_type(graph))
            return false;
    }
    return (double)recurrence->steps >= least;
}

static void move_last_axis_first(tl_graph *graph, tl_node *member)
{
    int *order = TL_NEW(&graph->arena, int, member->rank);
    for (int axis = 0; axis < member->rank; axis++)
        order[axis] = axis ? axis - 1 : member->rank - 1;
    tl_node_permute(graph, member, order, member->readers);
    if (member->carry) {
        tl_node_permute(graph, member->carry, order, member->carry->readers);
        member->carry->steps.axis = 0;
    }
}

static const tl_expr *transpose_operand(tl_graph *graph, const tl_expr *load, void *context)
{
    const tl_node *member = context;
    if (load->op != TL_OP_LOAD || !tl_walks_rows(load, 0) || !tl_load_is_plain(load) ||
        tl_storage_of(load)->recurrence == member->recurrence || load->type != member->type ||
        !tl_is_cheap_to_transpose(graph, load->tensor))
        return load;
    tl_int_list axes = {0};
    TL_EACH_INDEX (index, load->indices)
        TL_PUSH(&graph->arena, axes, index);
    return tl_extract_as(graph, member, load, TL_REDUCE_NONE, axes, (tl_int_list){0});
}

bool tl_put_steps_first(tl_graph *graph)
{
    tl_node_list members = {0};
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        const tl_recurrence *recurrence = node->recurrence;
        if (recurrence && node == recurrence->members.items[0] && gains(graph, recurrence))
            for (int k = 0; k < recurrence->members.count; k++)
                TL_PUSH(&graph->arena, members, recurrence->members.items[k]);
    }
    if (members.count == 0)
        return false;
    for (int i = 0; i < members.count; i++)
        if (members.items[i]->is_output) /* its order is fixed, but not that of its state */
            members.items[i] = tl_separate_state(graph, members.items[i]);
    tl_graph_sort(graph);
    for (int i = 0; i < members.count; i++)
        move_last_axis_first(graph, members.items[i]);
    for (int i = 0; i < members.count; i++)
        tl_node_rewrite(graph, members.items[i], transpose_operand, members.items[i]);
    tl_graph_sort(graph);
    return true;
}
