#include "backends/reference/sparse/rows.h"

#include "support/integer.h"

enum { UNASKED = -2 };

typedef struct {
    const tl_sparse_state *state;
    const tl_node *reader;
    bool has_changed;
} demand;

static void demand_load(const tl_expr *load, void *context)
{
    demand *d = context;
    int index = tl_held(d->state, d->reader)->sampled_axis, wanted = TL_WHOLE,
        *axis = &tl_held(d->state, load->tensor)->sampled_axis;
    for (int i = 0; i < load->count && (wanted == TL_WHOLE || wanted != *axis); i++)
        if (load->args[i]->op == TL_OP_INDEX && load->args[i]->index == index &&
            load->tensor->indices[i].extent == d->reader->indices[index].extent)
            wanted = i;
    wanted = *axis == UNASKED || *axis == wanted ? wanted : TL_WHOLE;
    d->has_changed |= wanted != *axis && load->tensor->position >= d->reader->position;
    *axis = wanted;
}

bool tl_choose_sampled_axes(const tl_sparse_state *state, int axis, int64_t count)
{
    const tl_node_list *nodes = &state->graph->nodes, *outputs = &state->graph->outputs;
    for (int i = 0; i < nodes->count; i++) {
        const tl_node *node = nodes->items[i];
        int own = (int)tl_min(axis, node->rank - 1);
        tl_held(state, node)->sampled_axis = !node->is_output ? UNASKED
                                             : own >= 0 && node->indices[own].extent > count
                                                 ? own
                                                 : TL_WHOLE;
    }
    for (demand d = {state, .has_changed = true}; d.has_changed;) {
        d.has_changed = false;
        for (int i = nodes->count - 1; i >= 0; i--) {
            d.reader = nodes->items[i];
            if (tl_held(state, d.reader)->sampled_axis != UNASKED)
                tl_expr_visit_loads(d.reader->body, demand_load, &d);
        }
    }
    for (int i = 0; i < outputs->count; i++)
        if (tl_held(state, outputs->items[i])->sampled_axis != TL_WHOLE)
            return true;
    return false;
}
