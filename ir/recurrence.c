#include "ir/recurrence.h"

#include <math.h>

#include "ir/linear.h"
#include "support/integer.h"

tl_node *tl_graph_add_carry(tl_graph *graph, tl_node *source, int axis, bool is_backward,
                            int64_t steps)
{
    tl_node *carry = tl_graph_add_node(graph, NULL, source->indices, source->rank, source->rank);
    tl_node_leave_region(carry);
    carry->indices[axis].extent = steps;
    carry->span = source->span;
    carry->type = source->type;
    carry->source = source;
    carry->steps = (tl_steps){.axis = axis, .is_backward = is_backward};
    return carry;
}

bool tl_follows_index(const tl_expr *subscript, int index)
{
    int64_t stride;
    return subscript->is_position && tl_offset_stride(subscript, index, &stride) && stride == 1;
}

/* Step axes */

typedef struct {
    const tl_step_search *search;
    const tl_node *reader, *stuck;
    bool changed;
} narrowing;

static void narrow_axes(const tl_expr *load, void *context)
{
    narrowing *n = context;
    tl_index_mask *own = &n->search->axes[n->reader->id],
                  *other = &n->search->axes[tl_storage_of(load)->id];
    if (n->stuck || !*other)
        return;
    tl_index_mask indices = 0, axes = 0;
    TL_EACH_INDEX (axis, *other)
        TL_EACH_INDEX (index, *own & load->args[axis]->indices)
            if (tl_follows_index(load->args[axis], index) && (own != other || index == axis)) {
                indices |= tl_index_bit(index);
                axes |= tl_index_bit(axis);
            }
    if (!indices) {
        n->stuck = n->reader;
        return;
    }
    n->changed |= indices != *own || axes != *other;
    *own = indices;
    *other = axes;
}

/* Once against the running order and once with it, so that long cycles settle in few sweeps. */
static void sweep(narrowing *n)
{
    const tl_node_list *members = &n->search->members;
    for (int turn = -members->count; turn < members->count; turn++) {
        n->reader = members->items[turn < 0 ? -1 - turn : turn];
        tl_expr_visit_loads(n->reader->body, narrow_axes, n);
        tl_expr_visit_loads(n->reader->epilogue, narrow_axes, n);
    }
}

const tl_node *tl_settle_step_axes(const tl_step_search *search)
{
    narrowing n = {search, .changed = true};
    for (int i = 0; i < search->members.count; i++)
        if (!search->axes[search->members.items[i]->id])
            return search->members.items[i];
    for (int next = 0; !n.stuck && next < search->members.count; next++) {
        while (n.changed && !n.stuck) {
            n.changed = false;
            sweep(&n);
        }
        tl_index_mask *axes = &search->axes[search->members.items[next]->id];
        n.changed = *axes & (*axes - 1);
        *axes &= -*axes;
    }
    return n.stuck;
}

/* What tl_graph_sort derives */

static void add_member(tl_graph *graph, tl_recurrence *recurrence, tl_node *node, int axis)
{
    node->recurrence = recurrence;
    node->steps = (tl_steps){.axis = axis, .is_backward = recurrence->is_backward};
    recurrence->steps = tl_max(recurrence->steps, node->indices[axis].extent);
    TL_PUSH(&graph->arena, recurrence->members, node);
}

static void describe_region(tl_graph *graph, const tl_region *region)
{
    tl_recurrence *recurrence = TL_NEW(&graph->arena, tl_recurrence, 1);
    recurrence->is_backward = region->is_backward;
    for (int i = 0; i < region->members.count; i++) {
        tl_node *node = region->members.items[i];
        for (int axis = 0; axis < node->rank; axis++)
            if (node->indices[axis].loop == region->loop_count)
                add_member(graph, recurrence, node, axis);
    }
}

/* A cycle that does not step is left for the validator to find. */
static void describe_cycle(tl_graph *graph, const tl_step_search *search)
{
    tl_recurrence *recurrence = TL_NEW(&graph->arena, tl_recurrence, 1);
    const tl_node_list *members = &search->members;
    for (int i = 0; i < members->count; i++) {
        const tl_node *node = members->items[i], *carry = node->carry;
        search->axes[node->id] = carry ? tl_index_bit(carry->steps.axis) : tl_all_axes(node);
        recurrence->is_backward |= carry && carry->steps.is_backward;
    }
    bool steps = !tl_settle_step_axes(search);
    for (int i = 0; i < members->count; i++) {
        tl_node *node = members->items[i];
        if (steps)
            add_member(graph, recurrence, node, tl_next_index(search->axes[node->id], TL_NO_INDEX));
        search->axes[node->id] = 0;
    }
}

static void keep_steps(tl_node *member, double first, double last)
{
    tl_steps *steps = &member->steps;
    int64_t extent = member->indices[steps->axis].extent;
    int64_t from = (int64_t)fmin(fmax(first, 0), (double)extent - 1),
            end = (int64_t)fmax(fmin(last + 1, (double)extent), (double)from + 1);
    steps->first_kept = steps->end_kept > 0 ? tl_min(steps->first_kept, from) : tl_max(from, 0);
    steps->end_kept = tl_min(extent, tl_max(steps->end_kept, end));
}

static void note_load(const tl_expr *load, void *context)
{
    const tl_node *reader = context;
    tl_node *member = tl_storage_of(load);
    if (!member->recurrence)
        return;
    tl_steps *steps = &member->steps;
    bool is_inside = member->recurrence == reader->recurrence;
    tl_range range = tl_position_range_from(load->args[steps->axis], reader->indices,
                                            is_inside ? reader->steps.axis : TL_NO_INDEX);
    double shift = load->tensor->source ? tl_carry_shift(load->tensor) : 0;
    if (!is_inside) {
        keep_steps(member, range.low + shift, range.high + shift);
        return;
    }
    double lag = steps->is_backward ? range.high + shift : -(range.low + shift);
    steps->history = tl_max(steps->history, (int64_t)fmin(lag, (double)member->recurrence->steps));
}

void tl_describe_recurrences(tl_graph *graph, const tl_node_lists *cycles)
{
    tl_step_search search = {.axes = TL_NEW(&graph->workspace, tl_index_mask, graph->id_count)};
    for (int i = 0; i < cycles->count; i++) {
        search.members = cycles->items[i];
        if (!search.members.items[0]->region)
            describe_cycle(graph, &search);
    }
    for (int i = 0; i < graph->nodes.count; i++) {
        const tl_region *region = graph->nodes.items[i]->region;
        if (region && region->is_ordered && region->members.items[0] == graph->nodes.items[i])
            describe_region(graph, region);
    }
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        tl_expr_visit_loads(node->body, note_load, node);
        tl_expr_visit_loads(node->epilogue, note_load, node);
        if (node->recurrence && (node->is_output || node->load_count == 0))
            keep_steps(node, -INFINITY, INFINITY);
    }
}

/* Rewrites */

typedef struct {
    tl_node *tensor, *copy;
} substitution;

static const tl_expr *read_copy(tl_graph *graph, const tl_expr *expr, void *context)
{
    const substitution *s = context;
    return expr->tensor == s->tensor ? tl_load(graph, s->copy, expr->args) : expr;
}

/* A member of the source's region if that is ordered, and else a node that runs after it. */
static tl_node *copy_carry(tl_graph *graph, tl_node *carry)
{
    tl_node *source = carry->source;
    tl_node *copy = tl_graph_add_node(graph, NULL, carry->indices, carry->rank, carry->rank);
    copy->span = carry->span;
    copy->type = carry->type;
    for (int axis = 0; axis < carry->rank; axis++) {
        const tl_expr *index = tl_index_of(graph, axis);
        tl_push_argument(graph, axis == carry->steps.axis
                                    ? tl_offset_shift(graph, index, tl_carry_shift(carry))
                                    : index);
    }
    const tl_expr *body = tl_load(graph, source, tl_pop_arguments(graph, carry->rank));
    if (source->recurrence && source->region &&
        carry->indices[carry->steps.axis].extent <= source->recurrence->steps) {
        copy->region = source->region;
        for (int axis = 0; axis < carry->rank; axis++)
            copy->indices[axis].loop = source->indices[axis].loop;
        body = tl_load_at(graph, carry, NULL);
    }
    tl_node_define(graph, copy, TL_REDUCE_NONE, body, NULL);
    return copy;
}

bool tl_isolate_carries(tl_graph *graph)
{
    bool changed = false;
    for (int i = 0; i < graph->carries.count; i++) {
        tl_node *carry = graph->carries.items[i];
        substitution s = {.tensor = carry};
        for (int k = 0; k < carry->readers.count; k++) {
            tl_node *reader = carry->readers.items[k];
            if (reader->recurrence && reader->recurrence == carry->source->recurrence)
                continue;
            s.copy = s.copy ? s.copy : copy_carry(graph, carry);
            changed |= tl_node_rewrite(graph, reader, read_copy, &s);
        }
    }
    if (changed)
        tl_graph_sort(graph);
    return changed;
}

tl_node *tl_separate_state(tl_graph *graph, tl_node *member)
{
    tl_node *state = tl_node_duplicate(graph, member);
    state->region = member->region;
    for (int axis = 0; axis < member->rank; axis++)
        state->indices[axis].loop = member->indices[axis].loop;
    state->sorting = member->sorting;
    state->wanted = member->wanted;
    state->visits = member->visits;
    member->sorting = TL_NO_SORTING;
    member->wanted = NULL;
    if (member->carry)
        member->carry->source = state;
    for (int i = 0; i < member->readers.count; i++)
        if (member->readers.items[i]->region == member->region)
            tl_node_rewrite(graph, member->readers.items[i], read_copy,
                            &(substitution){member, state});
    tl_node_become(graph, member, tl_load_at(graph, state, NULL));
    return state;
}

tl_region *tl_enclose_recurrence(tl_graph *graph, const tl_recurrence *recurrence,
                                 const tl_loop *loops, int loop_count)
{
    tl_region *region = TL_NEW(&graph->arena, tl_region, 1);
    *region = (tl_region){.loop_count = loop_count + 1,
                          .loops = TL_NEW(&graph->arena, tl_loop, loop_count + 1),
                          .is_ordered = true,
                          .is_backward = recurrence->is_backward};
    for (int i = 0; i < loop_count; i++)
        region->loops[i] = loops[i];
    region->loops[loop_count] = (tl_loop){recurrence->steps, 1};
    for (int i = 0; i < recurrence->members.count; i++) {
        tl_node *member = recurrence->members.items[i];
        member->region = region;
        member->indices[member->steps.axis].loop = region->loop_count;
    }
    return region;
}

int64_t tl_stored_extent(const tl_node *node, int axis)
{
    const tl_index *index = &node->indices[axis];
    if (!tl_is_step_axis(node, axis))
        return node->is_local && index->loop ? node->region->loops[index->loop - 1].block
                                             : index->extent;
    int64_t ring = 1;
    while (ring <= node->steps.history)
        ring *= 2;
    return tl_max(ring, node->steps.end_kept - node->steps.first_kept);
}
