/* The part of `order` that concerns joins. It takes a bound index out, with everything that uses
 * it, wherever storing that part is cheaper than meeting it again and again:
 *
 *     SUM x, y, z. E[x, y] E[y, z]    becomes    T[y] = SUM z. E[y, z];  SUM x, y. E[x, y] T[y]
 *
 * A cyclic join has no such part, and stays whole. A part with no guard becomes a dense node. */
#include <math.h>
#include <stdlib.h>

#include "ir/cost.h"
#include "ir/edit.h"
#include "ir/join_order.h"
#include "optimizer/algebra/product.h"
#include "optimizer/algebra/scales.h"
#include "optimizer/joins/unions.h"
#include "optimizer/passes/passes.h"
#include "support/sorting.h"

/* What two parts may cost, as a share of the whole. The estimates take cells to be spread evenly.
 * Real ones are not, so more of a part's points fall on one cell than they expect. */
#define WIDER_PART_SHARE 0.8 /* if the part has more axes than any tensor that it reads */
#define PART_SHARE 1.5
#define RECURSIVE_PART_SHARE 4.0

#define DENSE_FIRST_PENALTY 1.1 /* as the last part, a dense one can take an epilogue */

enum { FEW_BOUND_INDICES = 3 };

typedef struct {
    tl_graph *graph;
    tl_arena *arena;
    const tl_node *target;
    tl_reducer reducer;
} orderer;

/* A join, or a part of one. */
typedef struct {
    tl_expr_list guards, factors;
    tl_index_mask indices;
    int widest; /* of the tensors that it reads */
} terms;

typedef struct {
    tl_node *rest; /* a join that reads the part; NULL for no division */
    tl_node *part;
    double part_seconds, seconds;
} division;

static tl_op product_of(const orderer *o, const tl_expr *value)
{
    return tl_distributes(value->op, o->reducer) ? value->op
           : o->reducer == TL_REDUCE_SUM         ? TL_OP_MUL
                                                 : TL_OP_ADD;
}

static void list_factors(tl_arena *arena, const tl_expr *expr, tl_op op, tl_expr_list *factors)
{
    for (int i = 0; expr->op == op && i < expr->count; i++)
        list_factors(arena, expr->args[i], op, factors);
    if (expr->op != op)
        TL_PUSH(arena, *factors, expr);
}

static void note_width(const tl_expr *load, void *widest)
{
    *(int *)widest = load->count > *(int *)widest ? load->count : *(int *)widest;
}

static void add_term(const orderer *o, terms *t, tl_expr_list *list, const tl_expr *term)
{
    TL_PUSH(o->arena, *list, term);
    t->indices |= term->indices;
    tl_expr_visit_loads(term, note_width, &t->widest);
}

static tl_index_mask neighbours(tl_expr_list list, int index)
{
    tl_index_mask indices = 0;
    for (int i = 0; i < list.count; i++)
        indices |= tl_expr_uses_index(list.items[i], index) ? list.items[i]->indices : 0;
    return indices;
}

/* The part takes the guards that its indices decide, and the scales that keep it in range. */
static void share_out(const orderer *o, terms whole, tl_op op, int index, terms *part, terms *rest)
{
    tl_index_mask indices = neighbours(whole.guards, index) | neighbours(whole.factors, index);
    bool has_guards = neighbours(whole.guards, index) != 0;
    bool has_factors = neighbours(whole.factors, index) != 0;
    for (int i = 0; i < whole.guards.count; i++) {
        const tl_expr *guard = whole.guards.items[i], *load = tl_atom_load(guard);
        bool filters = has_guards || (load && load->tensor->is_sparse && load->count > 1);
        terms *t = filters && guard->indices && !(guard->indices & ~indices) ? part : rest;
        add_term(o, t, &t->guards, guard);
    }
    for (int i = 0; i < whole.factors.count; i++) {
        const tl_expr *factor = whole.factors.items[i];
        bool belongs = factor->indices || (has_factors && tl_is_scale(op, factor));
        terms *t = belongs && !(factor->indices & ~indices) ? part : rest;
        add_term(o, t, &t->factors, factor);
    }
}

typedef struct {
    double place; /* first, for sorting */
    int index;
} placed_index;

static void note_place(const tl_expr *load, void *context)
{
    placed_index *p = context;
    for (int axis = 0; axis < load->count; axis++)
        if (tl_expr_uses_index(load->args[axis], p->index))
            p->place = fmin(p->place, (axis + 0.5) / load->count + 1e-6 * p->index);
}

/* The indices in the order of the axes that they have in the part's tensors. */
static tl_int_list order_axes(const orderer *o, const terms *part, tl_index_mask indices)
{
    placed_index placed[TL_MAX_JOIN_INDICES];
    int count = 0;
    for (int index = 0; index < TL_MAX_JOIN_INDICES; index++) {
        if (!(indices >> index & 1))
            continue;
        placed[count] = (placed_index){1 + index, index};
        for (int i = 0; i < part->guards.count; i++)
            tl_expr_visit_loads(part->guards.items[i], note_place, &placed[count]);
        for (int i = 0; i < part->factors.count; i++)
            tl_expr_visit_loads(part->factors.items[i], note_place, &placed[count]);
        count++;
    }
    qsort(placed, (size_t)count, sizeof *placed, tl_ascending);
    tl_int_list axes = {0};
    for (int i = 0; i < count; i++)
        TL_PUSH(o->arena, axes, placed[i].index);
    return axes;
}

static const tl_expr *multiply(tl_graph *graph, tl_op op, tl_expr_list factors)
{
    return factors.count ? tl_apply(graph, op, factors.items, factors.count) : tl_const(graph, 1);
}

static double dense_seconds(const tl_graph *graph, const tl_node *node)
{
    return fmin(tl_node_work(graph, node).seconds, tl_node_contraction_seconds(graph, node));
}

static void note_sparse(const tl_expr *load, void *found)
{
    *(bool *)found |= load->tensor->is_sparse;
}

static bool reads_sparse(const tl_expr *expr)
{
    bool found = false;
    tl_expr_visit_loads(expr, note_sparse, &found);
    return found;
}

/* The node that a join with no guard and only dense operands comes to; else NULL. */
static tl_node *as_dense_node(const orderer *o, const tl_node *join)
{
    if (!tl_expr_is_const(join->body->args[0], 1) || reads_sparse(join->body) || !join->reducer ||
        o->target->recursion || o->target->is_sparse)
        return NULL;
    tl_node *node = tl_graph_add_node(o->graph, NULL, join->indices, join->rank, join->index_count);
    node->span = join->span;
    node->fixpoint = join->fixpoint;
    tl_node_define(o->graph, node, join->reducer, join->body->args[1], NULL);
    return node;
}

static double join_seconds(const orderer *o, const tl_node *join)
{
    const tl_node *dense = as_dense_node(o, join);
    return dense ? dense_seconds(o->graph, dense)
                 : TL_VISIT_SECONDS * tl_order_join(o->arena, join, o->target).visits;
}

/* Turns a node that has the part's condition for its body into the part's union. */
static double unite_part(const orderer *o, tl_node *node, const tl_expr *value, bool is_pattern)
{
    tl_node draft = *node;
    draft.body = tl_if(o->graph, node->body, value, value);
    tl_join parts = tl_join_of(o->arena, &draft);
    tl_reducer reducer = is_pattern ? TL_REDUCE_MAX : o->reducer;
    node->background = is_pattern ? 0 : tl_reducer_identity(reducer);
    node->fixpoint = tl_fixpoint_read_by(draft.body, o->target->fixpoint);
    node->is_boolean = is_pattern;
    tl_node *join = tl_join_add(o->graph, node, reducer, draft.indices, draft.index_count, parts);
    tl_node_list joins = {&join, 1, 1};
    double seconds = tl_union_estimate(o->graph, node, joins);
    tl_union_define(o->graph, node, reducer, joins);
    node->is_boolean = is_pattern;
    if (node->fixpoint && o->target->recursion) {
        node->recursion = reducer;
        node->is_sparse = tl_union_should_be_sparse(node);
    }
    return seconds;
}

/* Makes the part a tensor, and adds what reads it to the rest. */
static void store_part(const orderer *o, const tl_node *join, tl_op op, const terms *part,
                       terms *rest, division *d)
{
    tl_graph *graph = o->graph;
    tl_index_mask kept = part->indices & (rest->indices | tl_first_indices(join->rank));
    tl_int_list axes = order_axes(o, part, kept),
                bound = order_axes(o, part, part->indices & ~kept);
    const tl_expr *value = multiply(graph, op, part->factors);
    if (part->guards.count == 0 && !reads_sparse(value)) {
        const tl_expr *load = tl_extract_as(graph, join, value, o->reducer, axes, bound);
        d->part = load->tensor;
        d->part->fixpoint = tl_fixpoint_read_by(value, join->fixpoint);
        d->part_seconds = DENSE_FIRST_PENALTY * dense_seconds(graph, d->part);
        add_term(o, rest, &rest->factors, load);
        return;
    }
    const tl_expr *condition = multiply(graph, TL_OP_MUL, part->guards);
    value = tl_extract_as(graph, join, value, o->reducer, axes, bound)->tensor->body;
    d->part = tl_extract_as(graph, join, condition, TL_REDUCE_SUM, axes, bound)->tensor;
    bool is_pattern = part->factors.count == 0 && o->reducer != TL_REDUCE_SUM;
    d->part_seconds = unite_part(o, d->part, value, is_pattern);
    const tl_expr *load = tl_load_at(graph, d->part, axes.items);
    bool is_full = !d->part->is_sparse && o->reducer == TL_REDUCE_SUM && d->part->rank > 1;
    if (!is_full)
        add_term(o, rest, &rest->guards, tl_atom(graph, load));
    if (!is_pattern)
        add_term(o, rest, &rest->factors, load);
}

/* A join of the terms, without the indices that have gone into the part. */
static tl_node *join_rest(const orderer *o, const tl_node *join, tl_op op, terms rest,
                          tl_index_mask gone)
{
    tl_index indices[TL_MAX_JOIN_INDICES];
    const tl_expr *renamed[TL_MAX_JOIN_INDICES] = {0};
    int count = 0;
    for (int i = 0; i < join->index_count; i++)
        if (!(gone >> i & 1)) {
            renamed[i] = tl_index_of(o->graph, count);
            indices[count++] = join->indices[i];
        }
    for (int i = 0; i < rest.guards.count; i++)
        rest.guards.items[i] = tl_expr_substitute(o->graph, rest.guards.items[i], renamed);
    const tl_expr *value =
        tl_expr_substitute(o->graph, multiply(o->graph, op, rest.factors), renamed);
    return tl_join_add(o->graph, o->target, o->reducer, indices, count,
                       (tl_join){rest.guards, value});
}

static double allowed_share(const division *d, const terms *part)
{
    return d->part->role == TL_PLAIN || d->part->rank > part->widest ? WIDER_PART_SHARE
           : d->part->recursion                                      ? RECURSIVE_PART_SHARE
                                                                     : PART_SHARE;
}

/* The estimates of a long join are too rough to compare, so its cheapest part goes first. */
static bool is_better(const tl_node *join, const division *a, const division *b)
{
    bool is_short = join->index_count - join->rank <= FEW_BOUND_INDICES;
    return !b->rest || (is_short ? a->seconds < b->seconds : a->part_seconds < b->part_seconds);
}

static division best_division(const orderer *o, const tl_node *join)
{
    tl_join parts = tl_join_of(o->arena, join);
    tl_op op = product_of(o, parts.value);
    terms whole = {.guards = parts.guards};
    if (o->reducer != TL_REDUCE_SUM || !tl_expr_is_const(parts.value, 1))
        list_factors(o->arena, parts.value, op, &whole.factors);
    double whole_seconds = join_seconds(o, join);
    bool lists_cells = false; /* a plain scatter adds far faster than a sparse part is stored */
    for (int i = 0; i < parts.guards.count; i++)
        lists_cells |= tl_atom_load(parts.guards.items[i]) != NULL;
    division best = {0};
    tl_index_mask tried = 0;
    for (int index = join->rank; index < join->index_count; index++) {
        terms part = {0}, rest = {0};
        share_out(o, whole, op, index, &part, &rest);
        tl_index_mask gone = part.indices & ~rest.indices & ~tl_first_indices(join->rank);
        if (!(gone & ~tried & tl_index_bit(index)) || !(rest.indices & ~part.indices))
            continue;
        tried |= gone;
        division d = {0};
        store_part(o, join, op, &part, &rest, &d);
        d.rest = join_rest(o, join, op, rest, gone);
        d.seconds = d.part_seconds + join_seconds(o, d.rest);
        bool fits = !d.part->recursion || d.part->rank == 0 || tl_node_can_be_listed(d.part);
        if (fits && (lists_cells || !d.part->is_sparse) &&
            d.seconds < allowed_share(&d, &part) * whole_seconds && is_better(join, &d, &best))
            best = d;
    }
    return best;
}

static bool order_union(tl_graph *graph, tl_arena *arena, tl_node *node, tl_node_list old);

/* The join that is left; the same one if nothing was taken out. */
static tl_node *divide(const orderer *o, tl_node *join)
{
    for (division d; !as_dense_node(o, join) && (d = best_division(o, join)).rest; join = d.rest)
        if (d.part->role == TL_UNION) {
            tl_node *inner = d.part->body->tensor;
            order_union(o->graph, o->arena, d.part, (tl_node_list){&inner, 1, 1});
        }
    return join;
}

static bool order_union(tl_graph *graph, tl_arena *arena, tl_node *node, tl_node_list old)
{
    orderer o = {graph, arena, node, tl_union_reducer(node)};
    if (o.reducer == TL_REDUCE_NONE || o.reducer == TL_REDUCE_PROD)
        return false;
    tl_node_list joins = {0};
    bool changed = false;
    for (int i = 0; i < old.count; i++) {
        TL_PUSH(arena, joins, divide(&o, old.items[i]));
        changed |= joins.items[i] != old.items[i];
    }
    if (!changed)
        return false;
    const tl_node *dense = joins.count == 1 ? as_dense_node(&o, joins.items[0]) : NULL;
    if (dense) {
        node->role = TL_PLAIN;
        node->indices = dense->indices;
        node->index_count = dense->index_count;
        tl_node_define(graph, node, dense->reducer, dense->body, NULL);
        return true;
    }
    for (int i = 0; i < joins.count; i++)
        joins.items[i]->visits = tl_order_join(arena, joins.items[i], node).visits;
    tl_union_define(graph, node, o.reducer, joins);
    return true;
}

tl_status tl_pass_order_joins(tl_graph *graph, const tl_optimizer_options *options, bool *changed,
                              tl_diag *diag)
{
    tl_arena *arena = tl_arena_scratch(&graph->arena);
    for (int i = 0; i < graph->nodes.count; i++) {
        tl_node *node = graph->nodes.items[i];
        if (node->role != TL_UNION)
            continue;
        TL_TRY(tl_pass_poll(options, diag));
        *changed |= order_union(graph, arena, node, node->operands);
        tl_arena_release(arena);
    }
    return TL_OK;
}
