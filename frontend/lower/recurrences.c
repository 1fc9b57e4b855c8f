/* A node may read another ahead of its own step, so long as every cycle as a whole looks back. It
 * is then *delayed*: in step t it works out its position t - delay.
 *
 *     V[t + 1] = V[t] - X[t]
 *     X[t + 1] = X[t] + V[t + 1]     the sum runs a step after the one that it is written for
 */
#include "frontend/lower/recurrences.h"

#include <math.h>

#include "ir/linear.h"
#include "ir/recurrence.h"
#include "support/integer.h"

enum { MAX_SWEEPS = 64 }; /* for the delays to settle */

typedef enum { STEPS, DOES_NOT_STEP, STEPS_BOTH_WAYS, STANDS_STILL } verdict;

/* A load of one member by another. */
typedef struct {
    tl_node *reader, *read;
    double ahead[2]; /* of the reader's step at the most, going forward and going backward */
} edge;

typedef struct {
    int64_t delay;
    int waiting;      /* for that many loads of the same step */
    tl_int_list uses; /* the edges that are such loads of it */
    tl_node *moved;   /* in its place, if it is delayed */
    tl_node *carry;
} record;

typedef struct {
    tl_graph *graph;
    tl_arena *arena;
    tl_step_search search;
    record *records; /* by id */
    int id_count;    /* of those */
    TL_LIST(edge) edges;
    bool is_backward;
    tl_node *reader;
    const tl_node *culprit;
} cycle;

static bool is_member(const cycle *c, const tl_node *node)
{
    return node->id < c->id_count && c->search.axes[node->id];
}

static int axis_of(const cycle *c, const tl_node *member)
{
    return tl_next_index(c->search.axes[member->id], TL_NO_INDEX);
}

static tl_range distance_of(const cycle *c, const tl_node *reader, const tl_expr *load)
{
    return tl_position_range_from(load->args[axis_of(c, load->tensor)], reader->indices,
                                  axis_of(c, reader));
}

static void add_edge(const tl_expr *load, void *context)
{
    cycle *c = context;
    if (!is_member(c, load->tensor))
        return;
    tl_range distance = distance_of(c, c->reader, load);
    TL_PUSH(c->arena, c->edges, (edge){c->reader, load->tensor, {distance.high, -distance.low}});
}

static double lead_of(const cycle *c, const edge *e)
{
    return e->ahead[c->is_backward] +
           (double)(c->records[e->read->id].delay - c->records[e->reader->id].delay);
}

/* Bellman and Ford's method. False if some cycle looks ahead. */
static bool find_delays(cycle *c)
{
    for (int i = 0; i < c->search.members.count; i++)
        c->records[c->search.members.items[i]->id] = (record){0};
    for (int sweep = 0; sweep < MAX_SWEEPS; sweep++) {
        bool changed = false;
        for (const edge *e = c->edges.items; e < TL_END(c->edges); e++) {
            double lead = lead_of(c, e);
            int64_t *delay = &c->records[e->reader->id].delay;
            if (lead <= 0)
                continue;
            c->culprit = e->ahead[c->is_backward] > 0 ? e->reader : c->culprit;
            if (lead + (double)*delay > (double)TL_MAX_EXTENT)
                return false;
            *delay += (int64_t)lead;
            changed = true;
        }
        if (!changed)
            return true;
    }
    return false;
}

/* Whether the loads within a step leave an order in which the members can run. */
static bool has_order(cycle *c)
{
    for (int i = 0; i < c->edges.count; i++) {
        const edge *e = &c->edges.items[i];
        if (lead_of(c, e) == 0) {
            c->records[e->reader->id].waiting++;
            TL_PUSH(c->arena, c->records[e->read->id].uses, i);
        }
    }
    const tl_node_list *members = &c->search.members;
    tl_node_list ready = {0};
    for (int i = 0; i < members->count; i++)
        if (c->records[members->items[i]->id].waiting == 0)
            TL_PUSH(c->arena, ready, members->items[i]);
    for (int i = 0; i < ready.count; i++) {
        const tl_int_list *uses = &c->records[ready.items[i]->id].uses;
        for (int k = 0; k < uses->count; k++) {
            tl_node *reader = c->edges.items[uses->items[k]].reader;
            if (--c->records[reader->id].waiting == 0)
                TL_PUSH(c->arena, ready, reader);
        }
    }
    for (int i = members->count - 1; i >= 0; i--)
        if (c->records[members->items[i]->id].waiting > 0)
            c->culprit = members->items[i];
    return ready.count == members->count;
}

/* With that for the step axis of the first member. */
static verdict try_axis(cycle *c, int axis)
{
    const tl_node_list *members = &c->search.members;
    for (int i = 0; i < members->count; i++)
        c->search.axes[members->items[i]->id] =
            i == 0 ? tl_index_bit(axis) : tl_all_axes(members->items[i]);
    c->culprit = tl_settle_step_axes(&c->search);
    if (c->culprit)
        return DOES_NOT_STEP;
    c->edges.count = 0;
    for (int i = 0; i < members->count; i++) {
        c->reader = members->items[i];
        tl_expr_visit_loads(c->reader->body, add_edge, c);
        tl_expr_visit_loads(c->reader->epilogue, add_edge, c);
    }
    verdict found = STEPS_BOTH_WAYS;
    for (int way = 0; way < 2 && found == STEPS_BOTH_WAYS; way++) {
        c->is_backward = way;
        if (find_delays(c))
            found = has_order(c) ? STEPS : STANDS_STILL;
    }
    return found;
}

static tl_cycle_fault describe_fault(tl_ast *program, verdict found, const char *index,
                                     const tl_node *culprit)
{
    tl_cycle_fault fault = {.span = culprit->span};
    if (found == STEPS_BOTH_WAYS) {
        fault.problem =
            TL_TEXT(program, "is in a cycle that steps forward and backward along %s", index);
        fault.advice =
            "a recurrence reads only earlier steps, or only later ones; to repeat a sweep, "
            "give it an index of its own: `Y[n + 1, i] = Y[n, i - 1] + Y[n, i + 1]`";
    } else if (found == STANDS_STILL) {
        fault.problem = TL_TEXT(program, "needs itself at the same position along %s", index);
        fault.advice =
            "every cycle of a recurrence steps along one and the same index, as in `H[t] = "
            "H[t - 1] + x[t]`, and never along two; otherwise, give the new value another name";
    } else {
        fault.problem = "is defined from itself, and does not step along an index";
        fault.advice = "give the new value another name, or step: `H[t] = H[t - 1] + x[t]`. Only "
                       "rules, and equations under min= or max=, may have other cycles";
    }
    return fault;
}

/* Leaves the axes and delays that work. If none do, `fault` is for the axis that came nearest. */
static bool analyse(tl_ast *program, cycle *c, tl_cycle_fault *fault)
{
    const tl_node *first = c->search.members.items[0];
    verdict nearest = DOES_NOT_STEP;
    *fault = describe_fault(program, nearest, NULL, first);
    for (int axis = 0; axis < first->rank && tl_index_bit(axis) & tl_all_axes(first); axis++) {
        verdict found = try_axis(c, axis);
        if (found == STEPS)
            return true;
        if (axis == 0 ||
            (found != DOES_NOT_STEP && (nearest == DOES_NOT_STEP || found < nearest))) {
            nearest = found;
            *fault = describe_fault(program, found, first->indices[axis].name, c->culprit);
        }
    }
    return false;
}

static void forget_members(const cycle *c)
{
    for (int i = 0; i < c->search.members.count; i++)
        c->search.axes[c->search.members.items[i]->id] = 0;
}

static cycle start(tl_ast *program)
{
    tl_graph *graph = program->module.graph;
    tl_arena *arena = tl_arena_scratch(&program->arena);
    return (cycle){.graph = graph,
                   .arena = arena,
                   .search.axes = TL_NEW(arena, tl_index_mask, graph->id_count),
                   .records = TL_NEW(arena, record, graph->id_count),
                   .id_count = graph->id_count};
}

bool tl_is_recurrence(tl_ast *program, tl_node_list members, tl_cycle_fault *fault)
{
    cycle c = start(program);
    c.search.members = members;
    bool steps = analyse(program, &c, fault);
    for (int i = 0; steps && i < members.count; i++)
        members.items[i]->indices[axis_of(&c, members.items[i])].loop = 1;
    tl_arena_release(c.arena);
    return steps;
}

/* Rewriting */

static const tl_expr *load_shifted(tl_graph *graph, tl_node *tensor, const tl_expr *load, int axis,
                                   int64_t shift)
{
    for (int i = 0; i < load->count; i++) {
        const tl_expr *subscript = load->args[i];
        tl_push_argument(graph, i == axis ? tl_offset_shift(graph, subscript, shift) : subscript);
    }
    return tl_load(graph, tensor, tl_pop_arguments(graph, load->count));
}

static const tl_expr *normalize_subscripts(tl_graph *graph, const tl_expr *expr, void *context)
{
    (void)context;
    for (int axis = 0; expr->op == TL_OP_LOAD && axis < expr->count; axis++)
        if (expr->args[axis]->is_position)
            expr = load_shifted(graph, expr->tensor, expr, axis, 0);
    return expr;
}

/* Moves the formula to a node whose steps are further on by `shift`, of which it becomes a copy. */
static tl_node *move_member(cycle *c, tl_node *member, int64_t shift)
{
    tl_graph *graph = c->graph;
    int axis = axis_of(c, member);
    tl_node *moved =
        tl_graph_add_node(graph, NULL, member->indices, member->rank, member->index_count);
    moved->span = member->span;
    moved->type = member->type;
    moved->indices[axis].extent += shift;
    const tl_expr *step = tl_index_of(graph, axis),
                  *position = tl_offset_shift(graph, step, -shift);
    const tl_expr *body = tl_expr_replace(graph, member->body, step, position);
    const tl_expr *has_begun = tl_binary(graph, TL_OP_GE, step, tl_const(graph, (double)shift));
    const tl_expr *zero = tl_const(graph, 0);
    /* Lowering makes no epilogues; and the first of equal terms is at position 0. */
    if (member->reducer && !tl_reducer_finds_position(member->reducer))
        tl_node_define(graph, moved, member->reducer, body,
                       tl_if(graph, has_begun, tl_reduced(graph, member->reducer), zero));
    else
        tl_node_define(graph, moved, member->reducer, tl_if(graph, has_begun, body, zero), NULL);
    tl_node_rewrite(graph, moved, normalize_subscripts, NULL);
    member->index_count = member->rank;
    tl_node_define(graph, member, TL_REDUCE_NONE,
                   load_shifted(graph, moved, tl_load_at(graph, member, NULL), axis, shift), NULL);
    return moved;
}

/* Once the members have moved, `delay` is how far. */
static const tl_expr *read_through_carry(tl_graph *graph, const tl_expr *expr, void *context)
{
    cycle *c = context;
    if (!expr->tensor || !is_member(c, expr->tensor))
        return expr;
    record *read = &c->records[expr->tensor->id];
    const tl_node *reader = c->records[c->reader->id].moved;
    int axis = axis_of(c, expr->tensor), own = axis_of(c, c->reader);
    tl_range distance = tl_position_range_from(expr->args[axis], reader->indices, own);
    if ((c->is_backward ? distance.low : distance.high) + (double)read->delay == 0)
        return load_shifted(graph, read->moved, expr, axis, read->delay);
    if (!read->carry)
        read->carry = tl_graph_add_carry(graph, read->moved, axis, c->is_backward,
                                         read->moved->indices[axis].extent);
    int64_t *steps = &read->carry->indices[axis].extent;
    *steps = tl_max(*steps, reader->indices[own].extent);
    return load_shifted(graph, read->carry, expr, axis, read->delay - tl_carry_shift(read->carry));
}

/* The first state is a piece of the whole tensor's shape, which must not be stored for its sake. */
static const tl_expr *take_in_pieces(tl_graph *graph, const tl_expr *expr, void *context)
{
    const cycle *c = context;
    const tl_node *piece = expr->tensor;
    bool is_piece = piece && !is_member(c, piece) && tl_node_is_elementwise(piece) &&
                    piece->name[0] == '%' && piece->load_count == 1 &&
                    piece->body->op == TL_OP_IF && piece->body->args[0]->is_boolean &&
                    !piece->body->args[0]->uses_tensors && tl_node_is_elementwise(c->reader) &&
                    tl_load_is_inside(c->reader, expr);
    return is_piece ? tl_load_expand(graph, expr) : expr;
}

static void cut_cycle(cycle *c)
{
    const tl_node_list *members = &c->search.members;
    int64_t longest = 0;
    for (int i = 0; i < members->count; i++)
        longest = tl_max(longest, c->records[members->items[i]->id].delay);
    for (int i = 0; i < members->count; i++) {
        c->reader = members->items[i];
        record *own = &c->records[c->reader->id];
        tl_node_rewrite(c->graph, c->reader, take_in_pieces, c);
        own->delay = c->is_backward ? longest - own->delay : own->delay;
        own->moved = own->delay ? move_member(c, c->reader, own->delay) : c->reader;
    }
    for (int i = 0; i < members->count; i++) {
        c->reader = members->items[i];
        tl_node_rewrite(c->graph, c->records[c->reader->id].moved, read_through_carry, c);
    }
}

void tl_carry_recurrences(tl_ast *program)
{
    cycle c = start(program);
    tl_node_lists cycles = tl_graph_list_cycles(c.graph, c.arena);
    for (int i = 0; i < c.graph->nodes.count; i++)
        for (int index = 0; index < c.graph->nodes.items[i]->index_count; index++)
            c.graph->nodes.items[i]->indices[index].loop = 0;
    for (int i = 0; i < cycles.count; i++) {
        tl_cycle_fault fault;
        c.search.members = cycles.items[i];
        if (!analyse(program, &c, &fault))
            tl_refuse(program, fault.span, fault.advice, "this %s", fault.problem);
        cut_cycle(&c);
        forget_members(&c);
    }
    tl_arena_release(c.arena);
}
