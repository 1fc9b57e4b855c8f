/* Chooses the axis order of intermediates, in three rounds.
 *
 * 1. Going forwards, a node follows its largest operand, so that both are walked in memory order.
 *    Going backwards, a node whose reader touches each of its cells just once follows that reader:
 *    a contraction can change the order for little, while packing, but a step bound by memory
 *    cannot. So only what comes from a contraction does. The rest then follow their operands.
 * 2. Those orders are undone unless algebra/order_cost.h sees a clear gain in them.
 * 3. Each node may move one axis to its end, by the same costs. */
#include <math.h>

#include "ir/cost.h"
#include "ir/edit.h"
#include "optimizer/algebra/axis_orders.h"
#include "optimizer/algebra/order_cost.h"
#include "optimizer/algebra/permute.h"
#include "optimizer/passes/passes.h"
#include "optimizer/passes/steps_first.h"

enum { MIN_REUSE = 3 };

/* The most that a change may leave of the old cost. The margin covers the model's errors. */
#define WORTH_MANY_ORDERS 0.95
#define WORTH_ONE_AXIS 0.92

/* What is known of a node, by id. */
typedef struct {
    bool is_adaptable, is_settled; /* a settled node has the order of its reader */
    int *places; /* where each axis that it came with is now; NULL if none has moved */
    int group;   /* a node of the same group, or itself */
    double gain; /* of the new orders beyond the margin; that of a group's root is for all of it */
} choice;

/* Whether a new order would cost the node little, or could be handed on to a node like that. */
static bool takes_any_order(const tl_node *node, const choice *choices)
{
    const tl_expr *load = tl_largest_load(node);
    if (!load)
        return true;
    double terms = tl_node_volume(node, 0, node->index_count);
    return terms >= MIN_REUSE * tl_mask_volume(node, load->indices) ||
           (tl_node_is_elementwise(node) && choices[load->tensor->id].is_adaptable);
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
    for (int axis = 0; load->tensor == s->tensor && axis < load->count; axis++)
        s->is_guarded |=
            load->args[axis]->is_position && !tl_subscript_is_inside(s->reader, load, axis);
}

/* A read that may fall outside cannot be transposed in registers, so it must not come to need that.
 * The costs know as much of a look-up. */
static bool is_read_with_guard(const tl_node *node, const tl_node *reader)
{
    guard_search s = {reader, node, false};
    tl_expr_visit_loads(reader->body, find_guard, &s);
    tl_expr_visit_loads(reader->epilogue, find_guard, &s);
    return s.is_guarded;
}

static double terms_of(const tl_node *node)
{
    return tl_node_volume(node, node->rank, node->index_count);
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

static bool is_identity(const int *order, int rank)
{
    for (int axis = 0; axis < rank; axis++)
        if (order[axis] != axis)
            return false;
    return true;
}

static void adopt(tl_graph *graph, tl_node *node, tl_int_list order, choice *c)
{
    if (order.count == node->rank && !is_identity(order.items, node->rank)) {
        int *places = TL_NEW(&graph->arena, int, node->rank);
        for (int old = 0; old < node->rank; old++)
            while (order.items[places[old]] != (c->places ? c->places[old] : old))
                places[old]++;
        tl_node_permute(graph, node, order.items, node->readers);
        c->places = is_identity(places, node->rank) ? NULL : places;
    }
    tl_arena_release(tl_arena_scratch(&graph->arena));
}

static void follow_operands(tl_graph *graph, choice *choices)
{
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        choice *c = &choices[node->id];
        tl_int_list order = {0};
        if (c->is_settled || !may_permute(node))
            continue;
        tl_order_like_operand(tl_arena_scratch(&graph->arena), node, &order);
        c->is_adaptable = takes_any_order(node, choices);
        /* After a long reduction, the order of its stores matters less than its readers' loads. */
        if (terms_of(node) >= TL_LONG_ROW &&
            shortens_rows(node, order, c->is_adaptable ? TL_LONG_ROW : TL_SHORT_ROW))
            order.count = 0;
        adopt(graph, node, order, c);
    }
}

static void follow_readers(tl_graph *graph, choice *choices)
{
    for (int i = graph->nodes.count - 1; i >= 0; i--) {
        tl_node *node = graph->nodes.items[i];
        choice *c = &choices[node->id];
        tl_int_list order = {0};
        if (!c->is_adaptable)
            continue;
        tl_order_like_reader(graph, node, &order);
        c->is_settled = order.count == node->rank;
        if (c->is_settled)
            adopt(graph, node, order, c);
    }
}

static void add_costs(tl_graph *graph, choice *choices, double weight)
{
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        choices[node->id].gain += weight * tl_order_cost(graph, node, NULL, 0);
        tl_arena_release(tl_arena_scratch(&graph->arena));
    }
}

static choice *group_of(choice *choices, int id)
{
    while (choices[id].group != id)
        id = choices[id].group = choices[choices[id].group].group;
    return &choices[id];
}

/* New orders that meet in some node stand or fall together. */
static void undo_losses(tl_graph *graph, choice *choices)
{
    for (int i = 0; i < graph->nodes.count; i++) {
        const tl_node *node = graph->nodes.items[i];
        for (int j = 0; choices[node->id].places && j < node->readers.count; j++) {
            choice *own = group_of(choices, node->id),
                   *other = group_of(choices, node->readers.items[j]->id);
            own->gain += own == other ? 0 : other->gain;
            other->group = own->group;
        }
    }
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        choice *c = &choices[node->id];
        if (c->places && group_of(choices, node->id)->gain < 0)
            adopt(graph, node, (tl_int_list){.items = c->places, .count = node->rank}, c);
    }
}

static double cost_with_last(tl_graph *graph, tl_node *node, int last)
{
    double cost = tl_order_cost(graph, node, node, last);
    for (int i = 0; i < node->readers.count; i++)
        cost += tl_order_cost(graph, node->readers.items[i], node, last);
    return cost;
}

static void choose_last_axis(tl_graph *graph, tl_node *node, choice *c)
{
    tl_arena *arena = tl_arena_scratch(&graph->arena);
    int last = node->rank - 1, best = last;
    double least = WORTH_ONE_AXIS * cost_with_last(graph, node, best);
    for (int axis = 0; axis < last; axis++) {
        if (node->indices[axis].extent < TL_SHORT_ROW)
            continue;
        double cost = cost_with_last(graph, node, axis);
        best = cost < least ? axis : best;
        least = fmin(least, cost);
    }
    tl_int_list order = {0};
    for (int axis = 0; axis < last; axis++)
        TL_PUSH(arena, order, axis + (axis >= best));
    TL_PUSH(arena, order, best);
    adopt(graph, node, order, c);
}

tl_status tl_pass_layout(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                         tl_diag *diag)
{
    (void)options;
    (void)diag;
    choice *choices = TL_NEW(&graph->arena, choice, graph->id_count);
    for (int id = 0; id < graph->id_count; id++)
        choices[id].group = id;
    add_costs(graph, choices, WORTH_MANY_ORDERS);
    follow_operands(graph, choices);
    follow_readers(graph, choices);
    follow_operands(graph, choices);
    add_costs(graph, choices, -1);
    undo_losses(graph, choices);
    *changed = false;
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        if (may_permute(node))
            choose_last_axis(graph, node, &choices[node->id]);
        *changed |= choices[node->id].places != NULL;
    }
    *changed |= tl_put_steps_first(graph);
    return TL_OK;
}
