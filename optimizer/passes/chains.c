/* A recurrence takes in the neighbours whose tensors need then never be stored, such as the readout
 * of a large state. Its region is cut into chains along the axes that no step mixes:
 *
 *     H[t, b, i] = tanh(W[i, j] H[t - 1, b, j])     each block of b takes all the steps by itself
 */
#include "optimizer/passes/chains.h"

#include <assert.h>
#include <math.h>

#include "ir/cost.h"
#include "ir/recurrence.h"
#include "optimizer/passes/chain_sizes.h"
#include "optimizer/passes/steps_first.h"
#include "support/integer.h"

/* In a step. A smaller tensor is better done for all steps at once. */
#define MIN_ADOPTED_BYTES 256.0
#define MAX_ADOPTED_REUSE 4.0 /* terms for each cell, past which a product wants all the steps */

enum { MAX_LOOPS = 4, MAX_ADOPTED = 32, READY_DEPTH = 4 };

typedef struct {
    tl_graph *graph;
    tl_arena *arena;
    int threads;
    tl_recurrence loop; /* a copy, which grows */
    int *axes;          /* by id: 1 + the axis that the current search has given a member */
    bool *is_member;    /* by id */
    int id_count;
    int first_position;
    const tl_node *reader, *other;
    int found;
    bool fails;
} builder;

static bool is_member(const builder *b, const tl_node *node)
{
    return node->id < b->id_count && b->is_member[node->id];
}

static void visit_loads(builder *b, const tl_node *reader, tl_visit_fn *visit)
{
    b->reader = reader;
    tl_expr_visit_loads(reader->body, visit, b);
    tl_expr_visit_loads(reader->epilogue, visit, b);
}

/* Neighbours */

static void agree_on(builder *b, int axis)
{
    b->fails |= axis == TL_NO_INDEX || (b->found != TL_NO_INDEX && b->found != axis);
    b->found = axis;
}

static bool is_ready(const builder *b, const tl_node *node, int depth)
{
    if (node->source || is_member(b, node))
        return node->source && node->source->position < b->first_position;
    if (tl_node_is_input(node) || node->position < b->first_position)
        return true;
    for (int i = 0; i < node->operands.count; i++)
        if (depth == 0 || !is_ready(b, node->operands.items[i], depth - 1))
            return false;
    return !tl_node_companions(node);
}

/* A reader must take each member at its own step, and all else must be there before the loop. */
static void match_reader(const tl_expr *load, void *context)
{
    builder *b = context;
    const tl_node *tensor = tl_storage_of(load);
    if (!is_member(b, tensor)) {
        b->fails |= !is_ready(b, load->tensor, READY_DEPTH);
        return;
    }
    const tl_expr *step = load->args[tensor->steps.axis];
    bool is_free = step->op == TL_OP_INDEX && step->index < b->reader->rank &&
                   b->reader->indices[step->index].extent <= b->loop.steps;
    agree_on(b, is_free ? step->index : TL_NO_INDEX);
}

static void match_operand(const tl_expr *load, void *context)
{
    builder *b = context;
    int axis = TL_NO_INDEX;
    for (int i = 0; load->tensor == b->other && i < load->count; i++)
        if (load->args[i]->op == TL_OP_INDEX && load->args[i]->index == b->reader->steps.axis &&
            load->tensor->indices[i].extent <= b->loop.steps)
            axis = i;
    if (load->tensor == b->other)
        agree_on(b, axis);
}

static bool is_free_to_join(const builder *b, const tl_node *node)
{
    return node->body && node->id < b->id_count && !is_member(b, node) && !node->carry &&
           !tl_node_companions(node) && !node->is_constant && !tl_node_is_unordered(node) &&
           tl_node_cells(node) > 0;
}

static bool takes_a_cell_from_each_row(tl_graph *graph, tl_node *node, int axis)
{
    return tl_node_is_elementwise(node) &&
           (tl_walks_rows(tl_load_at(graph, node, NULL), axis) ||
            (node->body->op == TL_OP_LOAD && tl_walks_rows(node->body, axis)));
}

/* Whether it is worth running `node` in steps along that axis, so that `large` need not be stored.
 */
static bool pays(const builder *b, tl_node *node, int axis, const tl_node *large)
{
    double cache = b->graph->machine.cache_bytes, bytes = tl_node_whole_bytes(large);
    if (large->is_output || bytes <= cache)
        return false;
    if (takes_a_cell_from_each_row(b->graph, node, axis) &&
        tl_is_cheap_to_transpose(b->graph, node))
        return false;
    return bytes > TL_HUGE_IN_CACHES * TL_HUGE_IN_CACHES * cache ||
           (bytes >= MIN_ADOPTED_BYTES * (double)b->loop.steps &&
            tl_node_volume(node, 0, node->index_count) <= MAX_ADOPTED_REUSE * tl_node_cells(large));
}

static void adopt(builder *b, tl_node *node, int axis)
{
    node->steps = (tl_steps){.axis = axis};
    b->is_member[node->id] = true;
    TL_PUSH(b->arena, b->loop.members, node);
}

static int step_axis_as_reader(builder *b, const tl_node *node)
{
    b->found = TL_NO_INDEX;
    b->fails = !is_free_to_join(b, node);
    if (!b->fails)
        visit_loads(b, node, match_reader);
    return b->fails ? TL_NO_INDEX : b->found;
}

static void adopt_readers(builder *b, const tl_node *member)
{
    for (const tl_node *read = member; read; read = read == member ? member->carry : NULL)
        for (int i = 0; i < read->readers.count; i++) {
            tl_node *reader = read->readers.items[i];
            int axis = step_axis_as_reader(b, reader);
            if (axis != TL_NO_INDEX && pays(b, reader, axis, member))
                adopt(b, reader, axis);
        }
}

static void adopt_operands(builder *b, const tl_node *member)
{
    for (int i = 0; i < member->operands.count; i++) {
        tl_node *operand = member->operands.items[i];
        if (!is_free_to_join(b, operand))
            continue;
        b->other = operand;
        b->found = TL_NO_INDEX;
        b->fails = false;
        for (int k = 0; k < operand->readers.count && !b->fails; k++) {
            b->fails = !is_member(b, operand->readers.items[k]);
            visit_loads(b, operand->readers.items[k], match_operand);
        }
        if (!b->fails && pays(b, operand, b->found, operand))
            adopt(b, operand, b->found);
    }
}

/* Chains */

static void follow_axis(const tl_expr *load, void *context)
{
    builder *b = context;
    const tl_node *tensor = tl_storage_of(load), *reader = b->reader;
    int *own = &b->axes[reader->id];
    if (!is_member(b, tensor) || !(*own || b->axes[tensor->id]))
        return;
    int *other = &b->axes[tensor->id];
    b->found += !*own || !*other;
    for (int axis = 0; !*other && axis < load->count; axis++)
        if (load->args[axis]->op == TL_OP_INDEX && load->args[axis]->index == *own - 1)
            *other = axis + 1;
    const tl_expr *subscript = *other ? load->args[*other - 1] : NULL;
    if (!subscript || subscript->op != TL_OP_INDEX || subscript->index >= reader->rank) {
        b->fails = true;
        return;
    }
    *own = *own ? *own : subscript->index + 1;
    b->fails |= subscript->index != *own - 1 || *own - 1 == reader->steps.axis ||
                *other - 1 == tensor->steps.axis || reader->indices[*own - 1].loop ||
                reader->indices[*own - 1].extent != tensor->indices[*other - 1].extent;
}

/* Whether that axis of the first member runs through them all, each cell reading only its own. */
static bool find_chain_axes(builder *b, int axis)
{
    const tl_node_list *members = &b->loop.members;
    for (int i = 0; i < members->count; i++)
        b->axes[members->items[i]->id] = i == 0 ? axis + 1 : 0;
    b->fails = axis == members->items[0]->steps.axis;
    for (b->found = 1; b->found > 0 && !b->fails;) {
        b->found = 0;
        for (int i = 0; i < members->count; i++)
            visit_loads(b, members->items[i], follow_axis);
    }
    for (int i = 0; i < members->count; i++)
        b->fails |= b->axes[members->items[i]->id] == 0;
    return !b->fails;
}

static void mark_chain_axes(const builder *b, int loop)
{
    const tl_node_list *members = &b->loop.members;
    for (int i = 0; i < members->count; i++)
        members->items[i]->indices[b->axes[members->items[i]->id] - 1].loop = loop;
}

static builder builder_for(tl_graph *graph)
{
    tl_arena *arena = tl_arena_scratch(&graph->arena);
    return (builder){.graph = graph,
                     .arena = arena,
                     .axes = TL_NEW(arena, int, graph->id_count),
                     .is_member = TL_NEW(arena, bool, graph->id_count),
                     .id_count = graph->id_count};
}

bool tl_mark_chain_axis(tl_graph *graph, const tl_recurrence *recurrence, int axis, int loop)
{
    builder b = builder_for(graph);
    b.loop = *recurrence;
    for (int i = 0; i < recurrence->members.count; i++)
        b.is_member[recurrence->members.items[i]->id] = true;
    bool is_found = find_chain_axes(&b, axis);
    if (is_found)
        mark_chain_axes(&b, loop);
    tl_arena_release(b.arena);
    return is_found;
}

static void make_region(builder *b)
{
    const tl_node_list *members = &b->loop.members;
    tl_chain_cut cut = {b->graph, &b->loop, b->is_member, b->axes, b->threads, .chains = 1};
    tl_loop loops[MAX_LOOPS];
    int count = 0;
    assert(members->count > 0);
    const tl_node *first = members->items[0];
    for (int axis = 0; axis < first->rank && count < MAX_LOOPS; axis++) {
        int64_t extent = first->indices[axis].extent;
        int64_t block = find_chain_axes(b, axis) ? tl_chain_block(&cut, extent) : extent;
        if (block == extent)
            continue;
        loops[count++] = (tl_loop){extent, block};
        mark_chain_axes(b, count);
        cut.chains *= (double)tl_ceil_div(extent, block);
    }
    tl_enclose_recurrence(b->graph, &b->loop, loops, count);
}

static void block_recurrence(builder *b, const tl_recurrence *recurrence)
{
    const tl_node_list *members = &b->loop.members;
    b->loop = (tl_recurrence){recurrence->steps, recurrence->is_backward, {0}};
    b->first_position = recurrence->members.items[0]->position;
    for (int i = 0; i < recurrence->members.count; i++) {
        tl_node *member = recurrence->members.items[i];
        adopt(b, member, member->steps.axis);
    }
    for (int i = 0; i < members->count && members->count < recurrence->members.count + MAX_ADOPTED;
         i++) {
        adopt_readers(b, members->items[i]);
        adopt_operands(b, members->items[i]);
    }
    make_region(b);
    for (int i = 0; i < members->count; i++)
        b->is_member[members->items[i]->id] = false;
}

static bool is_worth_blocking(const tl_node *node)
{
    const tl_recurrence *recurrence = node->recurrence;
    if (!recurrence || node->region || node != recurrence->members.items[0])
        return false;
    for (int i = 0; i < recurrence->members.count; i++) {
        const tl_node *member = recurrence->members.items[i];
        if (tl_node_cells(member) == 0 || tl_node_is_unordered(member))
            return false;
    }
    return true;
}

bool tl_block_recurrences(tl_graph *graph, int threads)
{
    if (graph->carries.count == 0)
        return false;
    builder b = builder_for(graph);
    b.threads = threads;
    bool changed = false;
    for (int i = 0; i < graph->nodes.count; i++)
        if (is_worth_blocking(graph->nodes.items[i])) {
            block_recurrence(&b, graph->nodes.items[i]->recurrence);
            changed = true;
        }
    if (changed)
        tl_graph_sort(graph);
    return changed;
}
