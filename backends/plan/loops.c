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

typedef struct {
    const tl_node *kept;
    tl_node *state;
} handover;

static const tl_expr *read_state(tl_graph *graph, const tl_expr *expr, void *context)
{
    const handover *h = context;
    return expr->tensor == h->kept ? tl_load(graph, h->state, expr->args) : expr;
}

/* The formula moves to a local node, which the loop reads. The member becomes its copy. */
static void separate_state(tl_graph *graph, tl_node *member)
{
    handover h = {
        member, tl_graph_add_node(graph, NULL, member->indices, member->rank, member->index_count)};
    h.state->span = member->span;
    h.state->region = member->region;
    h.state->type = member->type;
    h.state->is_boolean = member->is_boolean;
    h.state->sorting = member->sorting;
    h.state->wanted = member->wanted;
    h.state->visits = member->visits;
    member->sorting = TL_NO_SORTING;
    member->wanted = NULL;
    tl_node_define(graph, h.state, member->reducer, member->body, member->epilogue);
    if (member->carry)
        member->carry->source = h.state;
    for (int i = 0; i < member->readers.count; i++)
        if (member->readers.items[i]->region == member->region)
            tl_node_rewrite(graph, member->readers.items[i], read_state, &h);
    member->index_count = member->rank;
    tl_node_define(graph, member, TL_REDUCE_NONE, tl_load_at(graph, h.state, NULL), NULL);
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
            separate_state(graph, node);
    }
    *changed = true;
    return TL_OK;
}
