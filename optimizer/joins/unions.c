#include "optimizer/joins/unions.h"

#include <float.h>
#include <math.h>

#include "ir/cost.h"
#include "ir/edit.h"
#include "ir/join_order.h"

#define GUESSED_DENSITY 0.25

tl_analysis tl_analysis_of(const tl_join_maker *j, const tl_node *formula)
{
    tl_reducer reducer = formula->recursion ? formula->recursion : formula->reducer;
    return (tl_analysis){.graph = j->graph,
                         .arena = j->arena,
                         .scope = formula,
                         .tensor_bounds = j->bounds,
                         .known_ids = j->known_ids,
                         .is_tropical = reducer == TL_REDUCE_MIN || reducer == TL_REDUCE_MAX,
                         .has_sparse_inputs = j->has_sparse_inputs};
}

tl_fixpoint *tl_fixpoint_read_by(const tl_expr *expr, tl_fixpoint *fixpoint)
{
    bool reads = expr->tensor && expr->tensor->fixpoint == fixpoint;
    for (int i = 0; fixpoint && !reads && i < expr->count; i++)
        reads = expr->args[i]->uses_tensors && tl_fixpoint_read_by(expr->args[i], fixpoint);
    return reads ? fixpoint : NULL;
}

void tl_guess_spread(tl_graph *graph, tl_node *node)
{
    double *distinct = TL_NEW(&graph->arena, double, node->rank);
    for (int axis = 0; axis < node->rank; axis++)
        distinct[axis] =
            (double)node->indices[axis].extent * (node->rank > 1 ? 1 : GUESSED_DENSITY);
    tl_node_set_spread(graph, node, GUESSED_DENSITY * tl_node_cells(node), distinct);
}

/* For `other + rest = side`, where `side` is an index plus or minus things that lack it, the
 * equation that gives that index; else NULL. */
static const tl_expr *solve_for_index(tl_graph *graph, const tl_expr *other, const tl_expr *side)
{
    if (side->op == TL_OP_INDEX)
        return tl_binary(graph, TL_OP_EQ, side, other);
    if (side->count != 2 || (side->op != TL_OP_ADD && side->op != TL_OP_SUB))
        return NULL;
    const tl_expr *a = side->args[0], *b = side->args[1];
    if (a->indices & b->indices)
        return NULL;
    if (a->indices)
        return solve_for_index(
            graph, tl_binary(graph, side->op == TL_OP_ADD ? TL_OP_SUB : TL_OP_ADD, other, b), a);
    return solve_for_index(graph,
                           side->op == TL_OP_ADD ? tl_binary(graph, TL_OP_SUB, other, a)
                                                 : tl_binary(graph, TL_OP_SUB, a, other),
                           b);
}

/* A loop can run over an atom's cells only by an index, so A[i - 3] becomes A[k] where k = i - 3
 * and i = k + 3. */
static const tl_expr *name_subscript(const tl_analysis *a, tl_clause *c, const tl_expr *load,
                                     int axis)
{
    tl_graph *graph = a->graph;
    const tl_expr *subscript = load->args[axis];
    if (subscript->op == TL_OP_INDEX || !subscript->indices || !subscript->is_position ||
        c->scope.index_count == TL_MAX_JOIN_INDICES)
        return subscript;
    tl_index index = {load->tensor->indices[axis].extent, load->tensor->indices[axis].name, 0};
    const tl_expr *name = tl_index_of(graph, tl_node_add_index(graph, &c->scope, index));
    tl_add_guard(a, &c->join.guards, tl_binary(graph, TL_OP_EQ, name, subscript));
    const tl_expr *inverse = solve_for_index(graph, name, subscript);
    if (inverse)
        tl_add_guard(a, &c->join.guards, inverse);
    return name;
}

static void name_subscripts(const tl_analysis *a, tl_clause *c)
{
    tl_expr_list *guards = &c->join.guards;
    for (int i = 0; i < guards->count; i++) {
        const tl_expr *load = tl_atom_load(guards->items[i]);
        if (!load || !load->tensor->is_sparse || tl_node_cells(load->tensor) == 0)
            continue;
        const tl_expr **subscripts = TL_NEW(a->arena, const tl_expr *, load->count);
        for (int axis = 0; axis < load->count; axis++)
            subscripts[axis] = name_subscript(a, c, load, axis);
        const tl_expr *named = tl_load(a->graph, load->tensor, subscripts);
        for (int other = 0; named != load && other < guards->count; other++)
            guards->items[other] = tl_expr_replace(a->graph, guards->items[other], load, named);
        c->join.value = tl_expr_replace(a->graph, c->join.value, load, named);
    }
}

/* Whether it is a test of one dense tensor's cells, such as `A[x, y] >= 0.5`. */
static bool tests_dense_cells(const tl_expr *guard)
{
    const tl_expr *load = tl_op_is_comparison(guard->op) ? guard->args[0] : NULL;
    return load && load->op == TL_OP_LOAD && load->indices && !load->tensor->is_sparse &&
           guard->args[1]->op == TL_OP_CONST && !tl_atom_load(guard);
}

/* Where no atom has its indices, such a test is made once for all, and becomes an atom. */
static void list_dense_tests(const tl_analysis *a, const tl_node *target, tl_clause *c)
{
    tl_expr_list guards = c->join.guards;
    tl_index_mask covered = 0;
    for (int i = 0; i < guards.count; i++)
        covered |= tl_atom_load(guards.items[i]) ? guards.items[i]->indices : 0;
    for (const tl_expr **guard = guards.items; guard < TL_END(guards); guard++) {
        if (!tests_dense_cells(*guard) || !((*guard)->indices & ~covered) ||
            !tl_atom_can_drive(&c->scope, (*guard)->args[0]))
            continue;
        const tl_expr *load =
            tl_extract(a->graph, &c->scope, *guard, TL_REDUCE_NONE, (tl_int_list){0});
        load->tensor->span = target->span;
        load->tensor->fixpoint = tl_fixpoint_read_by(*guard, target->fixpoint);
        tl_guess_spread(a->graph, load->tensor);
        *guard = tl_atom(a->graph, load);
    }
}

/* A value that is a truth becomes a guard, so that what is left is a count or a pattern. */
static void guard_by_value(const tl_analysis *a, const tl_node *target, tl_join *join)
{
    const tl_expr *value = join->value;
    double background = target->background;
    if (value->op == TL_OP_CONST || (background != 0 && background != 1) ||
        !(value->is_boolean || target->is_boolean))
        return;
    if (!value->is_boolean)
        value = tl_binary(a->graph, TL_OP_NE, value, tl_const(a->graph, 0));
    tl_add_guard(a, &join->guards, background == 0 ? value : tl_not(a->graph, value));
    join->value = tl_const(a->graph, 1 - background);
}

static tl_node *add_like(const tl_join_maker *j, const tl_node *formula)
{
    tl_node *node =
        tl_graph_add_node(j->graph, NULL, formula->indices, formula->rank, formula->rank);
    node->span = formula->span;
    node->fixpoint = formula->fixpoint;
    return node;
}

typedef struct {
    tl_reducer reducer;
    double background;
    bool is_boolean;
    tl_cases cases;
} union_draft;

static tl_node *unite(tl_join_maker *j, const tl_node *formula, union_draft draft, double *seconds)
{
    tl_node *node = add_like(j, formula);
    node->background = draft.background;
    node->is_boolean = draft.is_boolean;
    node->recursion = formula->recursion;
    if (formula->recursion)
        node->spread = formula->spread, node->is_sparse = formula->is_sparse;
    tl_analysis a = tl_analysis_of(j, formula);
    tl_node_list joins = {0};
    bool is_in_cycle = node->recursion;
    for (int i = 0; i < draft.cases.count; i++) {
        tl_clause whole = {
            {.rank = node->rank, .index_count = formula->index_count, .indices = formula->indices},
            draft.cases.items[i]};
        guard_by_value(&a, node, &whole.join);
        if (draft.reducer)
            name_subscripts(&a, &whole);
        tl_clauses clauses = tl_absorb_unions(j, node, draft.reducer, whole);
        for (tl_clause *c = clauses.items; c < TL_END(clauses); c++) {
            tl_mask_operands(j, c, seconds);
            list_dense_tests(&a, node, c);
            tl_node *join = tl_join_add(j->graph, node, draft.reducer, c->scope.indices,
                                        c->scope.index_count, c->join);
            is_in_cycle |= tl_fixpoint_read_by(join->body, node->fixpoint) != NULL;
            TL_PUSH(j->arena, joins, join);
        }
    }
    for (int i = -1; !is_in_cycle && i < joins.count; i++)
        (i < 0 ? node : joins.items[i])->fixpoint = NULL;
    *seconds += tl_union_estimate(j->graph, node, joins);
    tl_union_define(j->graph, node, draft.reducer, joins);
    node->is_boolean = draft.is_boolean;
    return node;
}

static void list_terms(tl_arena *arena, const tl_expr *expr, tl_op op, tl_expr_list *terms)
{
    if (expr->op != op && !(op == TL_OP_MAX && expr->op == TL_OP_EITHER && expr->is_boolean)) {
        TL_PUSH(arena, *terms, expr);
        return;
    }
    for (int i = 0; i < expr->count; i++)
        list_terms(arena, expr->args[i], op, terms);
}

/* The background is the reducer's identity, or no value passes it in the other direction. So the
 * terms that the reducer's own operation combines may be joins of their own, which may overlap. */
static tl_node *unite_terms(tl_join_maker *j, const tl_node *formula, tl_reducer reducer,
                            double background, double *seconds)
{
    tl_analysis a = tl_analysis_of(j, formula);
    double low = reducer == TL_REDUCE_MAX ? -INFINITY : background;
    double high = reducer == TL_REDUCE_MIN ? INFINITY : background;
    tl_expr_list terms = {0};
    list_terms(j->arena, formula->body, tl_reducer_op(reducer), &terms);
    for (int i = 0; !formula->recursion && i < terms.count; i++) {
        double own = tl_expr_background(&a, terms.items[i]);
        if (!(own >= low && own <= high))
            terms.items[0] = formula->body, terms.count = 1;
    }
    union_draft draft = {reducer, background,
                         .is_boolean = formula->is_boolean && (background == 0 || background == 1)};
    for (int i = 0; i < terms.count; i++) {
        tl_cases cases = tl_guarded_cases(j, formula, terms.items[i], low, high, seconds);
        for (int k = 0; k < cases.count; k++)
            TL_PUSH(j->arena, draft.cases, cases.items[k]);
    }
    return unite(j, formula, draft, seconds);
}

/* The same cases, each with a value that `change` makes of its own. */
static tl_cases with_values(const tl_join_maker *j, tl_cases cases, const tl_expr *value,
                            const tl_expr *placeholder)
{
    tl_cases changed = {0};
    for (const tl_join *old = cases.items; old < TL_END(cases); old++) {
        tl_join join = {.value = tl_expr_replace(j->graph, value, placeholder, old->value)};
        for (int i = 0; i < old->guards.count; i++)
            TL_PUSH(j->arena, join.guards, old->guards.items[i]);
        TL_PUSH(j->arena, changed, join);
    }
    return changed;
}

/* The load of a union over the cases, of `value`, in which TL_OP_REDUCED stands for a case's own.
 */
static const tl_expr *reduce_cases(tl_join_maker *j, const tl_node *formula, union_draft draft,
                                   const tl_expr *value, double *seconds)
{
    draft.cases = with_values(j, draft.cases, value, tl_reduced(j->graph, TL_REDUCE_SUM));
    return tl_load_at(j->graph, unite(j, formula, draft, seconds), NULL);
}

static tl_node *join_elementwise(tl_join_maker *j, const tl_node *formula, double background,
                                 double *seconds)
{
    tl_graph *graph = j->graph;
    tl_reducer extreme = background <= 0 ? TL_REDUCE_MAX : TL_REDUCE_MIN;
    if (formula->is_boolean || (isinf(background) && formula->body->op == tl_reducer_op(extreme)))
        return unite_terms(j, formula, extreme, background, seconds);
    if (background == 0 && formula->body->op == TL_OP_ADD)
        return unite_terms(j, formula, TL_REDUCE_SUM, 0, seconds);
    tl_cases cases = tl_guarded_cases(j, formula, formula->body, background, background, seconds);
    bool is_boolean = background == 0 || background == 1;
    for (int i = 0; i < cases.count; i++)
        is_boolean &= cases.items[i].value->is_boolean;
    tl_reducer reducer = is_boolean ? extreme : background == 0 ? TL_REDUCE_SUM : TL_REDUCE_NONE;
    if (reducer || cases.count <= 1)
        return unite(j, formula, (union_draft){reducer, background, is_boolean, cases}, seconds);

    /* No reducer could put the cases together, so they only say where the formula matters. */
    const tl_expr *mask = reduce_cases(j, formula, (union_draft){TL_REDUCE_MAX, 0, true, cases},
                                       tl_const(graph, 1), seconds);
    tl_join whole = {.value = formula->body};
    TL_PUSH(j->arena, whole.guards, tl_atom(graph, mask));
    return unite(j, formula, (union_draft){.background = background, .cases = {&whole, 1, 1}},
                 seconds);
}

static const tl_expr *reduce_present(tl_join_maker *j, const tl_node *formula, tl_reducer reducer,
                                     tl_cases cases, const tl_expr *value, double *seconds)
{
    union_draft draft = {reducer, tl_reducer_identity(reducer), .cases = cases};
    return reduce_cases(j, formula, draft, value, seconds);
}

/* `part` where some points are absent. */
static const tl_expr *if_any(tl_graph *graph, const tl_expr *absent, const tl_expr *part,
                             const tl_expr *otherwise)
{
    return tl_if(graph, tl_binary(graph, TL_OP_GT, absent, tl_const(graph, 0)), part, otherwise);
}

/* What that many points of the background reduce to. */
static const tl_expr *reduce_absent(tl_graph *graph, tl_reducer reducer, const tl_expr *background,
                                    const tl_expr *absent)
{
    if (reducer == TL_REDUCE_PROD)
        return tl_binary(graph, TL_OP_POW, background, absent);
    if (reducer == TL_REDUCE_SUM)
        background = tl_binary(graph, TL_OP_MUL, background, absent);
    return if_any(graph, absent, background, tl_const(graph, tl_reducer_identity(reducer)));
}

/* Reduces `value` over all points, of which those outside the cases have the background. */
static const tl_expr *reduce_all(tl_join_maker *j, const tl_node *formula, tl_reducer reducer,
                                 tl_cases cases, const tl_expr *value, double background,
                                 const tl_expr *absent, double *seconds)
{
    tl_graph *graph = j->graph;
    const tl_expr *present = reduce_present(j, formula, reducer, cases, value, seconds);
    if (!absent)
        return present;
    const tl_expr *elsewhere = tl_expr_replace(graph, value, tl_reduced(graph, TL_REDUCE_SUM),
                                               tl_const(graph, background));
    if (reducer == TL_REDUCE_PROD && background == 0) /* the others alone may overflow */
        return if_any(graph, absent, elsewhere, present);
    return tl_binary(graph, tl_reducer_op(reducer), present,
                     reduce_absent(graph, reducer, elsewhere, absent));
}

/* The points outside the cases are counted, and not visited. */
static tl_node *join_by_counting(tl_join_maker *j, const tl_node *formula, double background,
                                 double *seconds)
{
    tl_graph *graph = j->graph;
    tl_cases cases = tl_guarded_cases(j, formula, formula->body, background, background, seconds);
    const tl_expr *own = tl_reduced(graph, TL_REDUCE_SUM), *absent = NULL, *result;
    if (background != tl_reducer_identity(formula->reducer))
        absent = tl_binary(
            graph, TL_OP_SUB,
            tl_const(graph, tl_node_volume(formula, formula->rank, formula->index_count)),
            reduce_present(j, formula, TL_REDUCE_SUM, cases, tl_const(graph, 1), seconds));
    if (formula->reducer == TL_REDUCE_LOGSUMEXP) {
        double largest = tl_real_type(graph) == TL_F32 ? FLT_MAX : DBL_MAX;
        const tl_expr *peak =
            reduce_all(j, formula, TL_REDUCE_MAX, cases, own, background, absent, seconds);
        peak = tl_binary(graph, TL_OP_MIN, tl_const(graph, largest),
                         tl_binary(graph, TL_OP_MAX, tl_const(graph, -largest), peak));
        const tl_expr *weight = tl_unary(graph, TL_OP_EXP, tl_binary(graph, TL_OP_SUB, own, peak));
        const tl_expr *total =
            reduce_all(j, formula, TL_REDUCE_SUM, cases, weight, background, absent, seconds);
        result = tl_binary(graph, TL_OP_ADD, peak, tl_unary(graph, TL_OP_LOG, total));
    } else {
        result = reduce_all(j, formula, formula->reducer, cases, own, background, absent, seconds);
    }
    tl_node *node = add_like(j, formula);
    tl_node_define(graph, node, TL_REDUCE_NONE, result, NULL);
    *seconds += node->rank > 1 ? 0 : tl_node_work(graph, node).seconds;
    return node;
}

tl_node *tl_join_formula(tl_join_maker *j, const tl_node *formula, double *seconds)
{
    if (formula->recursion)
        return unite_terms(j, formula, formula->recursion, formula->background, seconds);
    tl_analysis a = tl_analysis_of(j, formula);
    double background = tl_expr_background(&a, formula->body);
    if (formula->reducer == TL_REDUCE_NONE)
        return join_elementwise(j, formula, isnan(background) ? 0 : background, seconds);
    tl_reducer reducer = formula->reducer == TL_REDUCE_PROD && formula->body->is_boolean
                             ? TL_REDUCE_MIN
                             : formula->reducer;
    if (isnan(background))
        background = formula->is_boolean ? reducer != TL_REDUCE_MAX : tl_reducer_identity(reducer);
    tl_bounds bounds = tl_expr_bounds(&a, formula->body);
    bool is_floor = reducer == TL_REDUCE_MAX && bounds.low >= background && !bounds.may_be_nan;
    bool is_ceiling = reducer == TL_REDUCE_MIN && bounds.high <= background && !bounds.may_be_nan;
    if (reducer != TL_REDUCE_LOGSUMEXP &&
        (background == tl_reducer_identity(reducer) || is_floor || is_ceiling))
        return unite_terms(j, formula, reducer, background, seconds);
    return join_by_counting(j, formula, background, seconds);
}
