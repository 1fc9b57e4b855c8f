#include "optimizer/joins/cases.h"

#include <assert.h>
#include <math.h>

#include "ir/edit.h"
#include "optimizer/algebra/identities.h"

typedef struct {
    const tl_expr *condition; /* NULL for nothing, unless `is_about_all` */
    bool holds, is_about_all;
} assumption;

typedef struct {
    const tl_expr *expr;
    tl_bounds bounds;
} bounded;

static bool is_equation(const tl_expr *expr)
{
    for (int side = 0; expr->op == TL_OP_EQ && side < 2; side++) {
        const tl_expr *own = expr->args[side];
        if (own->op == TL_OP_INDEX && tl_equation_for(expr, own->index))
            return true;
    }
    return false;
}

/* Outside a tensor a load reads 0, whatever the background is. */
static bool is_condition(const tl_analysis *a, const tl_expr *expr)
{
    if (expr->op != TL_OP_LOAD)
        return is_equation(expr);
    return tl_node_can_be_listed(expr->tensor) &&
           (expr->tensor->background == 0 || tl_load_is_inside(a->scope, expr));
}

static double in_real_type(const tl_analysis *a, double value)
{
    return tl_real_type(a->graph) == TL_F32 ? (float)value : value;
}

static bounded constant(const tl_analysis *a, double value, bool is_absent)
{
    tl_bounds bounds = tl_exactly(value);
    bounds.is_absent = is_absent && !isnan(value);
    return (bounded){tl_const(a->graph, value == 0 ? 0 : value), bounds};
}

static tl_bounds bounds_of_load(const tl_analysis *a, const tl_expr *load)
{
    const tl_node *tensor = load->tensor;
    if (tensor->is_boolean)
        return (tl_bounds){.low = 0, .high = 1};
    tl_bounds bounds = tensor->id < a->known_ids ? a->tensor_bounds[tensor->id] : tl_any_value;
    if (a->assumes_fractions && load->type != TL_I64 && bounds.low <= 0 && bounds.high >= 1)
        bounds = (tl_bounds){.low = 0, .high = 1};
    return tl_load_is_inside(a->scope, load) ? bounds : tl_bounds_hull(bounds, tl_exactly(0));
}

static bounded assume_condition(const tl_analysis *a, const tl_expr *condition, bool holds)
{
    const tl_node *tensor = condition->tensor;
    if (!tensor)
        return constant(a, holds, !holds && a->has_sparse_inputs);
    if (!holds)
        return constant(a, tensor->background,
                        tensor->is_sparse || tensor->role == TL_UNION || tensor->recursion);
    return tl_node_is_pattern(tensor) ? constant(a, 1 - tensor->background, false)
                                      : (bounded){condition, bounds_of_load(a, condition)};
}

static bounded assume(const tl_analysis *a, const tl_expr *expr, assumption given);

static bounded assume_in_cast(const tl_analysis *a, const tl_expr *cast, assumption given)
{
    if (!tl_expr_is_rounding(cast))
        return (bounded){cast, {.low = -0x1p63, .high = 0x1p63}};
    bounded inner = assume(a, cast->args[0], given);
    if (tl_bounds_are_exact(inner.bounds))
        return constant(a, tl_dtype_round(a->graph->dtype, inner.bounds.low),
                        inner.bounds.is_absent);
    return inner.expr->is_boolean
               ? inner
               : (bounded){tl_expr_like(a->graph, cast, &inner.expr), tl_any_value};
}

/* Whether the other arguments of a minimum or maximum always win over this constant. */
static bool never_wins(tl_op op, const bounded *args, int count, int which)
{
    if ((op != TL_OP_MIN && op != TL_OP_MAX) || args[which].expr->op != TL_OP_CONST)
        return false;
    double value = args[which].bounds.low;
    for (const bounded *other = args; other < args + count; other++)
        if (other->expr->op != TL_OP_CONST && !other->bounds.may_be_nan &&
            (op == TL_OP_MIN ? other->bounds.high <= value : other->bounds.low >= value))
            return true;
    return false;
}

static const tl_expr *rebuild(const tl_analysis *a, const tl_expr *model, const bounded *args)
{
    int kept = 0;
    for (int i = 0; i < model->count; i++)
        if (!never_wins(model->op, args, model->count, i)) {
            tl_push_argument(a->graph, args[i].expr);
            kept++;
        }
    const tl_expr *const *parts = tl_pop_arguments(a->graph, kept);
    if (kept == 1 && model->count > 1)
        return parts[0];
    return tl_apply_identities(a->graph, tl_apply(a->graph, model->op, parts, kept),
                               &(tl_identity_context){.node = a->scope, .divides_exactly = true});
}

static tl_bounds bounds_of_operation(const tl_analysis *a, const tl_expr *expr, const bounded *args)
{
    int arity = tl_op_describe(expr->op)->arity;
    assert(arity > 0 && arity <= expr->count);
    tl_bounds inputs[3];
    for (int i = 0; i < arity; i++)
        inputs[i] = args[i].bounds;
    if (expr->op == TL_OP_IF && args[0].expr->is_boolean && !tl_bounds_are_exact(inputs[0]))
        return tl_bounds_hull(inputs[1], inputs[2]);
    for (int next = arity;; inputs[1] = args[next++].bounds) {
        inputs[0] = tl_bounds_of_op(expr->op, inputs, tl_real_type(a->graph), a->is_tropical);
        if (next == expr->count)
            return inputs[0];
    }
}

static bounded assume_in_operation(const tl_analysis *a, const tl_expr *expr, assumption given)
{
    bounded few[4],
        *args = expr->count <= TL_COUNT(few) ? few : TL_NEW(a->arena, bounded, expr->count);
    tl_analysis inner = *a;
    inner.is_tropical |= expr->op == TL_OP_EXP; /* exp(-inf + x) is an absent 0 times exp(x) */
    bool has_changed = false, has_absent = false;
    for (int i = 0; i < expr->count; i++) {
        args[i] = assume(&inner, expr->args[i], given);
        has_changed |= args[i].expr != expr->args[i];
        has_absent |= args[i].bounds.is_absent;
    }
    tl_bounds bounds = bounds_of_operation(a, expr, args);
    if (tl_bounds_are_exact(bounds))
        return constant(a, bounds.low, bounds.is_absent);
    const tl_expr *rebuilt = has_changed ? rebuild(a, expr, args) : expr;
    if (rebuilt->op == TL_OP_CONST)
        return constant(a, in_real_type(a, rebuilt->value), has_absent);
    return (bounded){rebuilt, bounds};
}

/* The formula as it is under the assumption. */
static bounded assume(const tl_analysis *a, const tl_expr *expr, assumption given)
{
    assert(expr);
    if (given.is_about_all ? is_condition(a, expr) : expr == given.condition)
        return assume_condition(a, expr, given.holds);
    if (given.holds && tl_atom_load(expr) == given.condition)
        return constant(a, 1, false);
    if (expr->is_position) {
        tl_range range = tl_position_range(expr, a->scope->indices);
        return (bounded){expr, {.low = range.low, .high = range.high}};
    }
    if (expr->op == TL_OP_CONST)
        return (bounded){expr, tl_exactly(in_real_type(a, expr->value))};
    if (expr->op == TL_OP_LOAD)
        return (bounded){expr, bounds_of_load(a, expr)};
    if (expr->op == TL_OP_CAST)
        return assume_in_cast(a, expr, given);
    return tl_op_is_arithmetic(expr->op) ? assume_in_operation(a, expr, given)
                                         : (bounded){expr, tl_any_value};
}

tl_bounds tl_expr_bounds(const tl_analysis *analysis, const tl_expr *expr)
{
    return assume(analysis, expr, (assumption){0}).bounds;
}

static tl_bounds usual_bounds(const tl_analysis *analysis, const tl_expr *expr, assumption given)
{
    tl_analysis usual = *analysis;
    usual.assumes_fractions = analysis->has_sparse_inputs;
    return assume(&usual, expr, given).bounds;
}

static bool is_within(tl_bounds bounds, double low, double high)
{
    return !bounds.may_be_nan && bounds.low >= low && bounds.high <= high;
}

bool tl_is_usually_within(const tl_analysis *analysis, const tl_expr *expr, double low, double high)
{
    return is_within(usual_bounds(analysis, expr, (assumption){0}), low, high);
}

double tl_expr_background(const tl_analysis *analysis, const tl_expr *expr)
{
    tl_bounds bounds = usual_bounds(analysis, expr, (assumption){.is_about_all = true});
    return tl_bounds_are_exact(bounds) ? bounds.low : NAN;
}

static bool contains(tl_expr_list list, const tl_expr *expr)
{
    for (int i = 0; i < list.count; i++)
        if (list.items[i] == expr)
            return true;
    return false;
}

void tl_add_guard(const tl_analysis *analysis, tl_expr_list *guards, const tl_expr *truth)
{
    if (truth->op == TL_OP_MIN || truth->op == TL_OP_MUL) {
        for (int i = 0; i < truth->count; i++)
            tl_add_guard(analysis, guards, truth->args[i]);
    } else if (!tl_expr_is_const(truth, 1) && !contains(*guards, truth)) {
        TL_PUSH(analysis->arena, *guards, truth);
    }
}

typedef struct {
    const tl_analysis *analysis;
    double low, high;
    tl_cases cases;
    int branches_left;
} splitter;

/* A case in the making. */
typedef struct {
    tl_join join;
    tl_expr_list present;  /* conditions */
    tl_index_mask covered; /* the indices that these keep from running over their whole extent */
} branch;

static bool is_negligible(const splitter *s, const tl_expr *expr, assumption given)
{
    return is_within(assume(s->analysis, expr, given).bounds, s->low, s->high);
}

static void list_conditions(const tl_analysis *a, const tl_expr *expr, tl_expr_list decided,
                            tl_expr_list *conditions)
{
    if (is_condition(a, expr) && !contains(decided, expr) && !contains(*conditions, expr))
        TL_PUSH(a->arena, *conditions, expr);
    for (int i = 0; !expr->tensor && i < expr->count; i++)
        list_conditions(a, expr->args[i], decided, conditions);
}

static tl_expr_list copy_of(tl_arena *arena, tl_expr_list list)
{
    list.items = tl_arena_copy(arena, (void *)list.items, (size_t)list.count, sizeof(void *));
    list.capacity = list.count;
    return list;
}

static void decide(const tl_analysis *a, branch *b, const tl_expr *condition, bool holds)
{
    const tl_expr *guard = condition->tensor ? tl_atom(a->graph, condition) : condition;
    tl_add_guard(a, &b->join.guards, holds ? guard : tl_not(a->graph, guard));
    b->join.value = assume(a, b->join.value, (assumption){condition, holds, false}).expr;
    if (holds) {
        TL_PUSH(a->arena, b->present, condition);
        b->covered |= condition->indices;
    }
}

/* The one that covers the most new indices; NULL if none covers any. */
static const tl_expr *widest_condition(tl_expr_list conditions, tl_index_mask covered)
{
    const tl_expr *best = NULL;
    int best_score = 1;
    for (int i = 0; i < conditions.count; i++) {
        const tl_expr *condition = conditions.items[i];
        int score = 2 * __builtin_popcountll(condition->indices & ~covered) +
                    (condition->tensor && condition->tensor->is_sparse);
        if (score > best_score)
            best = condition, best_score = score;
    }
    return best;
}

/* Takes the conditions without which the value is negligible, and gives the others. */
static tl_expr_list require_conditions(const splitter *s, branch *b)
{
    for (;;) {
        tl_expr_list conditions = {0};
        list_conditions(s->analysis, b->join.value, b->present, &conditions);
        int taken = b->present.count;
        for (int i = 0; i < conditions.count; i++)
            if (is_negligible(s, b->join.value, (assumption){.condition = conditions.items[i]}))
                decide(s->analysis, b, conditions.items[i], true);
        if (b->present.count == taken)
            return conditions;
    }
}

static bool is_usually_negligible_without(const splitter *s, const tl_expr *expr,
                                          tl_expr_list conditions)
{
    for (int i = 0; i < conditions.count; i++) {
        assumption absent = {.condition = conditions.items[i]};
        if (is_within(usual_bounds(s->analysis, expr, absent), s->low, s->high))
            return true;
        expr = assume(s->analysis, expr, absent).expr;
    }
    return false;
}

static void split(splitter *s, branch b)
{
    const tl_analysis *a = s->analysis;
    while (!is_negligible(s, b.join.value, (assumption){0})) {
        tl_expr_list conditions = require_conditions(s, &b);
        const tl_expr *condition = widest_condition(conditions, b.covered);
        if (!condition || s->branches_left == 0 ||
            !is_usually_negligible_without(s, b.join.value, conditions)) {
            if (!is_negligible(s, b.join.value, (assumption){0}))
                TL_PUSH(a->arena, s->cases, b.join);
            return;
        }
        s->branches_left--;
        branch with = {{copy_of(a->arena, b.join.guards), b.join.value},
                       copy_of(a->arena, b.present),
                       b.covered};
        decide(a, &with, condition, true);
        split(s, with);
        decide(a, &b, condition, false);
    }
}

tl_cases tl_split_cases(const tl_analysis *analysis, const tl_expr *expr, double low, double high)
{
    splitter s = {analysis, low, high, .branches_left = TL_MAX_CASES - 1};
    split(&s, (branch){.join.value = assume(analysis, expr, (assumption){0}).expr});
    return s.cases;
}
