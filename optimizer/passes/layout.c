/* Chooses the axis order of intermediates. Going forwards, a node follows its largest operand, so
 * that both are walked in memory order. Going backwards, a node whose reader touches each of its
 * cells just once follows that reader: a contraction can change the order for little, while
 * packing, but a step bound by memory cannot. So only what comes from a contraction does. The
 * others then follow their operands once more. */
#include "ir/cost.h"
#include "ir/edit.h"
#include "optimizer/algebra/permute.h"
#include "optimizer/passes/passes.h"

enum { SHORT_ROW = 8, LONG_ROW = 16, MIN_REUSE = 3, MANY_TERMS = 256, FAR_LARGER = 16 };

typedef struct {
    const tl_node *reader;
    const tl_node *only; /* if set, loads of other tensors do not count */
    bool inputs_only;
    const tl_expr *load;
    double cells;
} largest_load;

static void consider_load(const tl_expr *load, void *context)
{
    largest_load *largest = context;
    double cells = tl_mask_volume(largest->reader, load->indices);
    bool is_mask = load->tensor->is_constant && load->tensor->is_boolean; /* `fuse` merges it */
    if ((largest->only ? load->tensor != largest->only : is_mask) ||
        (largest->inputs_only && !tl_node_is_input(load->tensor)) ||
        (largest->load && cells <= largest->cells))
        return;
    largest->load = load;
    largest->cells = cells;
}

static const tl_expr *find_largest(largest_load search)
{
    tl_expr_visit_loads(search.reader->body, consider_load, &search);
    return search.load;
}

/* The node's free indices in the order of its largest operand's axes. Those that the operand lacks
 * take the place of what is reduced away, or go last if that makes a longer row. */
static void follow_operand(tl_arena *arena, const tl_node *node, tl_int_list *order)
{
    const tl_expr *load = find_largest((largest_load){.reader = node});
    bool *seen = TL_NEW(arena, bool, node->index_count);
    tl_int_list walked = {0}, others = {0};
    if (load)
        tl_expr_list_indices(arena, load, seen, &walked);
    tl_expr_list_indices(arena, node->body, seen, &others);
    for (int i = 0; i < node->rank; i++)
        if (!seen[i])
            TL_PUSH(arena, others, i);

    double row = 1, other_cells = 1;
    int gap = 0;
    for (int i = 0; i < walked.count; i++) {
        bool is_free = walked.items[i] < node->rank;
        row = is_free ? row * (double)node->indices[walked.items[i]].extent : 1;
        gap = is_free ? gap : i;
    }
    for (int i = 0; i < others.count; i++)
        if (others.items[i] < node->rank)
            other_cells *= (double)node->indices[others.items[i]].extent;
    if (row < SHORT_ROW && other_cells >= LONG_ROW)
        gap = walked.count;
    else if (row == 1 && other_cells < SHORT_ROW)
        gap = 0;

    for (int i = 0; i < walked.count + others.count; i++) {
        int index = i < gap                  ? walked.items[i]
                    : i < gap + others.count ? others.items[i - gap]
                                             : walked.items[i - others.count];
        if (index < node->rank)
            TL_PUSH(arena, *order, index);
    }
}

/* The node's axes in the order in which its reader walks a tensor as large whose order is settled:
 * its own result, or an input. */
static void follow_reader(tl_graph *graph, const tl_node *node, tl_int_list *order)
{
    tl_arena *arena = tl_arena_scratch(&graph->arena);
    tl_node *reader = node->readers.items[0];
    double cells = tl_node_cells(node);
    const tl_expr *load = find_largest((largest_load){.reader = reader, .only = node});
    if (!load || !tl_load_is_plain(load) || tl_node_volume(reader, 0, reader->index_count) != cells)
        return;
    const tl_expr *anchor = tl_node_is_elementwise(reader)
                                ? tl_load_at(graph, reader, NULL)
                                : find_largest((largest_load){reader, .inputs_only = true});
    if (!anchor || anchor->indices != load->indices)
        return;
    tl_int_list walked = {0};
    tl_expr_list_indices(arena, anchor, TL_NEW(arena, bool, reader->index_count), &walked);
    for (int i = 0; i < walked.count; i++)
        for (int axis = 0; axis < load->count; axis++)
            if (load->args[axis]->index == walked.items[i])
                TL_PUSH(arena, *order, axis);
}

/* Whether a new order would cost the node little, or could be handed on to a node like that. */
static bool takes_any_order(const tl_node *node, const bool *is_adaptable)
{
    const tl_expr *load = find_largest((largest_load){.reader = node});
    if (!load)
        return true;
    double terms = tl_node_volume(node, 0, node->index_count);
    return terms >= MIN_REUSE * tl_mask_volume(node, load->indices) ||
           (tl_node_is_elementwise(node) && is_adaptable[load->tensor->id]);
}

/* Its readers would be left with rows of less than that, in place of far longer ones. */
static bool shortens_rows(const tl_node *node, tl_int_list order, int64_t cells)
{
    int last = node->rank - 1;
    return node->indices[order.items[last]].extent < cells &&
           node->indices[last].extent >= 2 * cells;
}

typedef struct {
    const tl_node *reader, *tensor;
    bool is_guarded;
} guard_search;

static void find_guard(const tl_expr *load, void *context)
{
    guard_search *s = context;
    s->is_guarded |= load->tensor == s->tensor && !tl_load_is_inside(s->reader, load);
}

/* A read that may fall outside cannot be transposed in registers, so it must not come to need that.
 */
static bool is_read_with_guard(const tl_node *node, const tl_node *reader)
{
    guard_search s = {reader, node, false};
    tl_expr_visit_loads(reader->body, find_guard, &s);
    return s.is_guarded;
}

static double terms_of(const tl_node *node)
{
    return tl_node_volume(node, node->rank, node->index_count);
}

/* Walking such a tensor costs nothing beside making it, in any order. */
static bool is_small_and_dear(const tl_graph *graph, const tl_node *node)
{
    return terms_of(node) >= MANY_TERMS && tl_node_bytes(node) <= graph->machine.cache_bytes / 4;
}

/* Whether its reader walks two of its axes as one, beside those of a far larger operand. */
static bool matches_larger_neighbour(const tl_node *node)
{
    const tl_node *reader = node->readers.items[0];
    const tl_expr *own = find_largest((largest_load){reader, .only = node}),
                  *large = find_largest((largest_load){.reader = reader});
    if (!own || !large || tl_mask_volume(reader, large->indices) < FAR_LARGER * tl_node_cells(node))
        return false;
    for (int axis = 1; axis < large->count; axis++)
        for (int mine = 1; mine < own->count; mine++)
            if (own->args[mine] == large->args[axis] &&
                own->args[mine - 1] == large->args[axis - 1])
                return true;
    return false;
}

static bool may_permute(const tl_node *node)
{
    if (node->rank < 2 || tl_node_is_pinned(node) || node->region || node->readers.count == 0 ||
        tl_type_is_word(node->type))
        return false;
    for (int i = 0; i < node->readers.count; i++)
        if (node->readers.items[i]->body->size > TL_EXPR_SIZE_LIMIT ||
            is_read_with_guard(node, node->readers.items[i]))
            return false;
    return true;
}

static void adopt(tl_graph *graph, tl_node *node, tl_int_list order)
{
    bool differs = false;
    for (int axis = 0; order.count == node->rank && axis < node->rank; axis++)
        differs |= order.items[axis] != axis;
    if (differs)
        tl_node_permute(graph, node, order.items, node->readers);
    tl_arena_release(tl_arena_scratch(&graph->arena));
}

/* Both arrays go by id. A settled node has the order of its reader. */
static void follow_operands(tl_graph *graph, bool *is_adaptable, const bool *is_settled)
{
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        tl_int_list order = {0};
        if (is_settled[node->id] || !may_permute(node) || matches_larger_neighbour(node))
            continue;
        follow_operand(tl_arena_scratch(&graph->arena), node, &order);
        is_adaptable[node->id] = takes_any_order(node, is_adaptable);
        /* After a long reduction, the order of its stores matters less than its readers' loads. */
        if (terms_of(node) >= LONG_ROW &&
            shortens_rows(node, order, is_adaptable[node->id] ? LONG_ROW : SHORT_ROW))
            order.count = 0;
        adopt(graph, node, order);
    }
}

static void follow_readers(tl_graph *graph, const bool *is_adaptable, bool *is_settled)
{
    for (int i = graph->nodes.count - 1; i >= 0; i--) {
        tl_node *node = graph->nodes.items[i];
        tl_int_list order = {0};
        if (!is_adaptable[node->id] || is_small_and_dear(graph, node))
            continue;
        follow_reader(graph, node, &order);
        is_settled[node->id] = order.count > 0 && order.count == node->rank &&
                               !(node->readers.count > 1 && shortens_rows(node, order, SHORT_ROW));
        if (is_settled[node->id])
            adopt(graph, node, order);
    }
}

tl_status tl_pass_layout(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                         tl_diag *diag)
{
    (void)options;
    (void)diag;
    int count = graph->nodes.count;
    const tl_expr **bodies = TL_NEW(&graph->arena, const tl_expr *, count);
    for (int i = 0; i < count; i++)
        bodies[i] = graph->nodes.items[i]->body;
    bool *is_adaptable = TL_NEW(&graph->arena, bool, graph->id_count),
         *is_settled = TL_NEW(&graph->arena, bool, graph->id_count);
    follow_operands(graph, is_adaptable, is_settled);
    follow_readers(graph, is_adaptable, is_settled);
    follow_operands(graph, is_adaptable, is_settled);
    *changed = false; /* a sweep may have undone an earlier one */
    for (int i = 0; i < count; i++)
        *changed |= bodies[i] != graph->nodes.items[i]->body;
    return TL_OK;
}
