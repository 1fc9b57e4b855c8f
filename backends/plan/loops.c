/* The passes that make a recurrence ready to be planned. */
#include "backends/plan/rewrites.h"
#include "ir/recurrence.h"

tl_status tl_pass_loop(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                       tl_diag *diag)
{
    (void)options, (void)diag;
    for (int i = 0; i < graph->nodes.count; i++) {
        const tl_node *node = graph->nodes.items[i];
        if (node->recurrence && !node->region) {
            tl_enclose_recurrence(graph, node->recurrence, NULL, 0);
            *changed = true;
        }
    }
    if (*changed)
        tl_graph_sort(graph);
    *changed |= tl_isolate_carries(graph);
    return TL_OK;
}

static bool needs_copy(const tl_node *member)
{
    const tl_steps *steps = &member->steps;
    if (member->is_local)
        return false;
    bool is_read_in_loop = false;
    for (int i = 0; i < member->readers.count; i++)
        is_read_in_loop |= member->readers.items[i]->region == member->region;
    bool is_whole = steps->end_kept - steps->first_kept == member->indices[steps->axis].extent;
    return steps->history > 0 || (is_read_in_loop && !is_whole);
}

tl_status tl_pass_keep(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                       tl_diag *diag)
{
    (void)options, (void)diag;
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        if (node->region && node->region->is_ordered && !node->recurrence)
            tl_node_leave_region(node);
        else if (node->recurrence && needs_copy(node))
            tl_separate_state(graph, node);
    }
    *changed = true;
    return TL_OK;
}
