#include "ir/unroll.h"

#include "ir/linear.h"
#include "ir/recurrence.h"

enum { MAX_UNROLLED_NODES = 1 << 14 };

typedef struct {
    tl_graph *graph;
    const tl_recurrence *recurrence;
    tl_node ***slices; /* by id and step; one past the last step is all zeros */
    bool can_unroll;
} unroller;

static bool is_member(const unroller *u, const tl_node *node)
{
    return node->recurrence == u->recurrence;
}

static int64_t step_count(const tl_node *member)
{
    return member->indices[member->steps.axis].extent;
}

/* The member's indices without its step axis. */
static tl_node *add_slice(tl_graph *graph, const tl_node *member, int index_count)
{
    tl_node *slice =
        tl_graph_add_node(graph, NULL, member->indices, member->rank, member->index_count);
    for (int i = member->steps.axis; i + 1 < index_count; i++)
        slice->indices[i] = member->indices[i + 1];
    slice->rank--;
    slice->index_count = index_count - 1;
    slice->span = member->span;
    slice->type = member->type;
    slice->is_opaque = member->is_opaque;
    return slice;
}

static tl_node *slice_at(const unroller *u, const tl_node *member, int64_t step)
{
    tl_graph *graph = u->graph;
    bool is_inside = step >= 0 && step < step_count(member);
    tl_node **slice = &u->slices[member->id][is_inside ? step : step_count(member)];
    if (*slice)
        return *slice;
    const tl_expr *zero = tl_const(graph, 0);
    *slice = add_slice(graph, member, member->rank);
    tl_node_define(graph, *slice, TL_REDUCE_NONE,
                   member->type == TL_I64             ? tl_unary(graph, TL_OP_POSITION, zero)
                   : tl_type_is_complex(member->type) ? tl_binary(graph, TL_OP_COMPLEX, zero, zero)
                                                      : zero,
                   NULL);
    return *slice;
}

static const tl_expr *read_slice(tl_graph *graph, const tl_expr *expr, void *context)
{
    const unroller *u = context;
    const tl_node *member = expr->tensor ? tl_storage_of(expr) : NULL;
    if (!member || !is_member(u, member))
        return expr;
    int axis = member->steps.axis;
    const tl_expr *step = expr->args[axis];
    step = step->is_position ? tl_offset_normalize(graph, step) : step;
    if (step->op != TL_OP_CONST)
        return expr;
    int64_t at = (int64_t)step->value;
    if (expr->tensor->source)
        at = at >= 0 && at < expr->tensor->indices[axis].extent ? at + tl_carry_shift(expr->tensor)
                                                                : -1;
    tl_node *slice = slice_at(u, member, at);
    for (int i = 0; i < expr->count; i++)
        if (i != axis)
            tl_push_argument(graph, expr->args[i]);
    return tl_load(graph, slice, tl_pop_arguments(graph, slice->rank));
}

static const tl_expr *const *positions_at(tl_graph *graph, const tl_node *member, int64_t step)
{
    const tl_expr **positions = TL_NEW(&graph->arena, const tl_expr *, member->index_count);
    for (int i = 0; i < member->index_count; i++)
        positions[i] = i == member->steps.axis ? tl_const(graph, (double)step)
                                               : tl_index_of(graph, i - (i > member->steps.axis));
    return positions;
}

static void write_step(unroller *u, const tl_node *member, int64_t step)
{
    tl_graph *graph = u->graph;
    const tl_expr *const *positions = positions_at(graph, member, step);
    const tl_expr *formulas[] = {member->body, member->epilogue};
    for (int i = 0; i < TL_COUNT(formulas) && formulas[i]; i++)
        formulas[i] = tl_expr_rewrite(graph, tl_expr_substitute(graph, formulas[i], positions),
                                      read_slice, u);
    tl_node *slice = add_slice(graph, member, member->index_count);
    tl_node_define(graph, slice, member->reducer, formulas[0], formulas[1]);
    u->slices[member->id][step] = slice;
}

/* The formula, over the member's axes, of those of its steps; the first of them is at 0. */
static const tl_expr *stack(const unroller *u, const tl_node *member, int64_t first, int64_t count)
{
    tl_graph *graph = u->graph;
    int axis = member->steps.axis;
    int *others = TL_NEW(&graph->arena, int, member->rank);
    for (int i = 0; i + 1 < member->rank; i++)
        others[i] = i + (i >= axis);
    if (count == 1)
        return tl_load_at(graph, slice_at(u, member, first), others);
    const tl_expr *halves[2], *step = tl_index_of(graph, axis);
    for (int i = 0; i < 2; i++) {
        tl_node *half = tl_graph_add_node(graph, NULL, member->indices, member->rank, member->rank);
        half->span = member->span;
        half->type = member->type;
        half->indices[axis].extent = (count + i) / 2;
        tl_node_define(graph, half, TL_REDUCE_NONE,
                       stack(u, member, first + i * (count / 2), (count + i) / 2), NULL);
        halves[i] = tl_expr_replace(graph, tl_load_at(graph, half, NULL), step,
                                    tl_offset_shift(graph, step, -i * (count / 2)));
    }
    const tl_expr *middle = tl_offset_shift(graph, tl_const(graph, 0), count / 2);
    return tl_if(graph, tl_binary(graph, TL_OP_LT, step, middle), halves[0], halves[1]);
}

static void unroll(unroller *u)
{
    tl_graph *graph = u->graph;
    const tl_recurrence *r = u->recurrence;
    tl_node *const *end = TL_END(r->members);
    for (tl_node *const *m = r->members.items; m < end; m++)
        u->slices[(*m)->id] = TL_NEW(&graph->arena, tl_node *, step_count(*m) + 1);
    for (int64_t turn = 0; turn < r->steps; turn++) {
        int64_t step = r->is_backward ? r->steps - 1 - turn : turn;
        for (tl_node *const *m = r->members.items; m < end; m++)
            if (step < step_count(*m))
                write_step(u, *m, step);
    }
    for (tl_node *const *m = r->members.items; m < end; m++) {
        tl_node *member = *m;
        for (int i = 0; i < member->readers.count; i++)
            if (!is_member(u, member->readers.items[i]))
                tl_node_rewrite(graph, member->readers.items[i], read_slice, u);
        if (member->type == TL_I64)
            continue;
        member->index_count = member->rank;
        member->is_opaque = false;
        tl_node_define(graph, member, TL_REDUCE_NONE, stack(u, member, 0, step_count(member)),
                       NULL);
    }
}

typedef struct {
    unroller *u;
    const tl_node *reader;
} load_check;

static void check_load(const tl_expr *load, void *context)
{
    const load_check *check = context;
    const tl_node *member = tl_storage_of(load);
    if (is_member(check->u, member))
        check->u->can_unroll &=
            load->args[member->steps.axis]->indices == tl_index_bit(check->reader->steps.axis) &&
            load->args[member->steps.axis]->is_position;
}

/* Whole numbers have no IF, so they must stay in the loop. */
static bool can_be_stacked(const unroller *u, const tl_node *member)
{
    bool stays_in_loop = !member->is_output;
    for (int i = 0; i < member->readers.count; i++)
        stays_in_loop &= is_member(u, member->readers.items[i]);
    return member->type != TL_I64 || stays_in_loop;
}

static bool can_unroll(unroller *u)
{
    const tl_node_list *members = &u->recurrence->members;
    u->can_unroll = u->recurrence->steps <= MAX_UNROLLED_NODES / members->count;
    for (int i = 0; i < members->count; i++) {
        const tl_node *member = members->items[i];
        u->can_unroll &= step_count(member) > 0 && !member->region && !member->fixpoint &&
                         can_be_stacked(u, member);
        tl_expr_visit_loads(member->body, check_load, &(load_check){u, member});
        tl_expr_visit_loads(member->epilogue, check_load, &(load_check){u, member});
    }
    return u->can_unroll;
}

bool tl_unroll_recurrences(tl_graph *graph, tl_recurrence_test *is_wanted, const void *context)
{
    unroller u = {graph, .slices = TL_NEW(&graph->arena, tl_node **, graph->id_count)};
    bool changed = false;
    for (int i = 0; i < graph->nodes.count; i++) {
        const tl_node *node = graph->nodes.items[i];
        u.recurrence = node->recurrence;
        if (u.recurrence && node == u.recurrence->members.items[0] && can_unroll(&u) &&
            is_wanted(graph, u.recurrence, context)) {
            unroll(&u);
            changed = true;
        }
    }
    tl_graph_sort(graph);
    return changed;
}
