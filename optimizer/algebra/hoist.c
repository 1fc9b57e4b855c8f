/* Moving a reducer inwards, past whatever does not use its indices. */
#include <math.h>

#include "ir/cost.h"
#include "optimizer/algebra/factoring.h"
#include "optimizer/algebra/inline.h"
#include "optimizer/algebra/product.h"
#include "optimizer/algebra/scales.h"

enum { ORDINARY_SCALE_BITS = 64 }; /* such a constant is neither 0 nor infinite in any type */

/* A shared tensor is computed anyway, so its formula is of use only if it is larger than its
 * operands. */
static const tl_expr *open_if_useful(tl_factoring *f, const tl_expr *expr)
{
    if (!expr->tensor || f->steps_left <= 0 ||
        (!tl_node_is_exclusive(expr->tensor) && !(tl_traits_of(f, expr) & TL_JOINS)))
        return expr;
    const tl_expr *formula = tl_formula_behind(f->graph, f->host, expr);
    f->steps_left -= formula != expr;
    return formula;
}

static const tl_expr *hoist_unused_indices(tl_factoring *f, tl_reduction r)
{
    tl_index_mask unused = r.bound & ~r.body->indices;
    if (!unused || r.reducer == TL_REDUCE_PROD)
        return NULL;
    const tl_expr *once = tl_reduce(f, (tl_reduction){r.reducer, r.bound & ~unused, r.body});
    double times = tl_mask_volume(f->host, unused);
    if (r.reducer == TL_REDUCE_SUM)
        return tl_binary(f->graph, TL_OP_MUL, once, tl_const(f->graph, times));
    if (r.reducer == TL_REDUCE_LOGSUMEXP)
        return tl_binary(f->graph, TL_OP_ADD, once, tl_const(f->graph, log(times)));
    return once;
}

static int sign_of_scale(const tl_expr *scale)
{
    if (scale->op != TL_OP_CONST || tl_scale_bits(scale) > ORDINARY_SCALE_BITS)
        return 0;
    return scale->value > 0 ? 1 : -1;
}

/* 1 if the operation rises with that argument, -1 if it falls, and 0 if that is not known. */
static int direction(const tl_expr *expr, int arg)
{
    switch (expr->op) {
    case TL_OP_EXP:
    case TL_OP_TANH:
    case TL_OP_SIGMOID:
    case TL_OP_RELU:
        return 1;
    case TL_OP_SQRT:
    case TL_OP_LOG:
        return tl_is_never_negative(expr->args[0]);
    case TL_OP_NEG:
        return -1;
    case TL_OP_SUB:
        return arg == 0 ? 1 : -1;
    case TL_OP_MUL:
        return sign_of_scale(expr->args[1 - arg]);
    case TL_OP_DIV:
        return arg == 0 ? sign_of_scale(expr->args[1]) : 0;
    default:
        return 0;
    }
}

/* MAX of exp(x) is exp(MAX of x), and MAX of 1 - x is 1 - MIN of x. */
static const tl_expr *hoist_monotone(tl_factoring *f, tl_reduction r, const tl_expr *formula)
{
    if (formula->tensor || formula->count == 0 || formula->count > 2)
        return NULL;
    const tl_expr *args[2] = {formula->args[0], formula->args[formula->count - 1]};
    int varying = !(args[0]->indices & r.bound);
    if (varying >= formula->count || (formula->count == 2 && (args[!varying]->indices & r.bound)))
        return NULL;
    int slope = direction(formula, varying);
    if (!tl_is_extremum(r.reducer) || slope == 0)
        return NULL;
    if (slope < 0)
        r.reducer = r.reducer == TL_REDUCE_MAX ? TL_REDUCE_MIN : TL_REDUCE_MAX;
    args[varying] = tl_reduce(f, (tl_reduction){r.reducer, r.bound, args[varying]});
    return tl_expr_like(f->graph, formula, args);
}

/* A product's factors, sorted by whether they stay in the reduction. */
typedef struct {
    tl_op op;
    tl_reduction reduction;
    tl_expr_list inside, outside, divisors;
    double constant;
    int moved;
} parting;

/* Whether a scale may leave the sum. `rest` is the indices of what it scales: if it has one of its
 * own, the sum gets that much smaller. */
static bool take_scale(tl_factoring *f, const tl_expr *scale, tl_index_mask rest, bool divides)
{
    bool is_paid = (scale->indices & ~rest) || (divides && tl_is_softmax_total(scale));
    double bits = f->scale_bits + tl_scale_bits(scale);
    if (bits > f->scale_bits && (!tl_may_move_scales(f->graph) ||
                                 bits > (is_paid ? TL_PAID_SCALE_BITS : TL_HARMLESS_SCALE_BITS)))
        return false;
    f->scale_bits = bits;
    return true;
}

/* A maximum of sums rounds alike wherever the offset is added, but LOGSUMEXP does not. */
static bool may_leave(tl_factoring *f, const parting *p, const tl_expr *factor, tl_index_mask rest)
{
    if (p->reduction.reducer == TL_REDUCE_LOGSUMEXP)
        return factor->indices & ~rest;
    return p->op != TL_OP_MUL || (factor->op != TL_OP_CONST && !tl_is_scale(p->op, factor)) ||
           take_scale(f, factor, rest, false);
}

static void part_factor(tl_factoring *f, parting *p, const tl_expr *factor, tl_index_mask rest);

/* False if the formula is no product, and so was left alone. */
static bool part_formula(tl_factoring *f, parting *p, const tl_expr *formula)
{
    bool multiplies = p->op == TL_OP_MUL;
    if (formula->op == p->op && tl_is_product(formula)) {
        tl_index_mask reduced = 0;
        for (int i = 0; i < formula->count; i++)
            reduced |=
                formula->args[i]->indices & p->reduction.bound ? formula->args[i]->indices : 0;
        for (int i = 0; i < formula->count; i++)
            part_factor(f, p, formula->args[i], reduced);
    } else if (multiplies && formula->op == TL_OP_NEG) {
        p->constant = -p->constant;
        p->moved++;
        part_factor(f, p, formula->args[0], formula->indices);
    } else if (multiplies && formula->op == TL_OP_DIV &&
               !(formula->args[1]->indices & p->reduction.bound) &&
               take_scale(f, formula->args[1], formula->args[0]->indices, true)) {
        TL_PUSH(f->arena, p->divisors, formula->args[1]);
        p->moved++;
        part_factor(f, p, formula->args[0], formula->indices);
    } else {
        return false;
    }
    return true;
}

/* Taking a product apart regroups what is left of it with its neighbours. */
static bool must_stay_whole(tl_op op, const tl_expr *formula)
{
    for (int i = 0; formula->op == op && i < formula->count; i++)
        if (tl_is_scale(op, formula->args[i]) &&
            (op != TL_OP_MUL || tl_scale_bits(formula->args[i]) > TL_HARMLESS_SCALE_BITS))
            return true;
    return false;
}

static void part_factor(tl_factoring *f, parting *p, const tl_expr *factor, tl_index_mask rest)
{
    int inside = p->inside.count, moved = p->moved;
    if (factor->indices & p->reduction.bound) {
        const tl_expr *formula = open_if_useful(f, factor);
        if (!must_stay_whole(p->op, formula))
            part_formula(f, p, formula);
    } else if (may_leave(f, p, factor, rest)) {
        if (p->op == TL_OP_MUL && factor->op == TL_OP_CONST)
            p->constant *= factor->value;
        else
            TL_PUSH(f->arena, p->outside, factor);
        p->moved++;
    }
    if (p->moved == moved) {
        p->inside.count = inside;
        TL_PUSH(f->arena, p->inside, factor);
    }
}

static const tl_expr *hoist_factors(tl_factoring *f, tl_reduction r, const tl_expr *formula)
{
    tl_graph *graph = f->graph;
    parting p = {
        .op = r.reducer == TL_REDUCE_SUM ? TL_OP_MUL : formula->op, .reduction = r, .constant = 1};
    if (!tl_distributes(p.op, r.reducer) || !part_formula(f, &p, formula) || p.moved == 0 ||
        p.inside.count == 0)
        return NULL;
    r.body = tl_apply(graph, p.op, p.inside.items, p.inside.count);
    const tl_expr *result = tl_reduce(f, r);
    for (int i = 0; i < p.outside.count; i++)
        result = tl_binary(graph, p.op, result, p.outside.items[i]);
    if (p.constant != 1)
        result = tl_binary(graph, TL_OP_MUL, result, tl_const(graph, p.constant));
    for (int i = 0; i < p.divisors.count; i++)
        result = tl_binary(graph, TL_OP_DIV, result, p.divisors.items[i]);
    return result;
}

const tl_expr *tl_hoist(tl_factoring *f, tl_reduction r)
{
    const tl_expr *result = hoist_unused_indices(f, r);
    if (result)
        return result;
    const tl_expr *formula = open_if_useful(f, r.body);
    result = hoist_monotone(f, r, formula);
    return result ? result : hoist_factors(f, r, formula);
}

/* SUM j, k. A[i, j] B[j, k] sums B's rows first. */
static const tl_expr *reduce_own_indices(tl_factoring *f, tl_reduction r, const tl_expr *product)
{
    for (int i = 0; i < product->count; i++) {
        const tl_expr *factor = product->args[i];
        tl_index_mask others = 0;
        for (int j = 0; j < product->count; j++)
            others |= j != i ? product->args[j]->indices : 0;
        tl_index_mask own = r.bound & factor->indices & ~others;
        if (!own ||
            !((others & ~factor->indices) ||
              (tl_traits_of(f, factor) & (must_stay_whole(product->op, product) ? TL_JOINS : ~0))))
            continue;
        const tl_expr **args =
            tl_arena_copy(f->arena, product->args, (size_t)product->count, sizeof *args);
        args[i] = tl_reduce(f, (tl_reduction){r.reducer, own, factor});
        return tl_reduce(
            f, (tl_reduction){r.reducer, r.bound & ~own, tl_expr_like(f->graph, product, args)});
    }
    return NULL;
}

/* Goedel's implication, IF a <= b THEN 1 ELSE b, is a step in its premise a. Over indices that only
 * the premise uses, it takes no values but those at the premise's maximum and minimum. Both are
 * needed, as the step goes upwards if b is above 1. */
static const tl_expr *reduce_premise(tl_factoring *f, tl_reduction r, const tl_expr *step)
{
    tl_graph *graph = f->graph;
    const tl_expr *test = tl_formula_behind(graph, f->host, step->args[0]);
    if (test->op != TL_OP_LE)
        return NULL;
    const tl_expr *premise = test->args[0], *threshold = test->args[1];
    tl_index_mask own = r.bound & premise->indices &
                        ~(threshold->indices | step->args[1]->indices | step->args[2]->indices);
    /* Only a minimum or a maximum was already free to drop a NaN. */
    tl_op op = tl_formula_behind(graph, f->host, premise)->op;
    if (!own || !(tl_traits_of(f, premise) & TL_JOINS) || (op != TL_OP_MIN && op != TL_OP_MAX))
        return NULL;
    const tl_expr *ends[2];
    for (int i = 0; i < 2; i++) {
        const tl_expr *extreme =
            tl_reduce(f, (tl_reduction){i == 0 ? TL_REDUCE_MAX : TL_REDUCE_MIN, own, premise});
        ends[i] = tl_if(graph, tl_binary(graph, TL_OP_LE, extreme, threshold), step->args[1],
                        step->args[2]);
    }
    const tl_expr *body = tl_apply(graph, tl_plus_of(r.reducer), ends, 2);
    if (body->size > TL_EXPR_SIZE_LIMIT)
        return NULL;
    return tl_extract_reduction(graph, f->arena, f->host,
                                (tl_reduction){r.reducer, r.bound & ~own, body});
}

/* A scatter of products multiplies first, so that each is a matrix product and no cell repeats it.
 */
static const tl_expr *reduce_before_scatter(tl_factoring *f, tl_reduction r, const tl_expr *choice)
{
    const tl_expr *test = choice->args[0], *term = choice->args[1], *identity = choice->args[2];
    tl_index_mask own = r.bound & ~test->indices;
    if (!own || own == r.bound || !test->is_boolean || !test->uses_tensors ||
        !(test->indices & ~r.bound & ~term->indices) ||
        (test->op == TL_OP_MIN ? test->args[0] : test)->op != TL_OP_EQ ||
        !tl_expr_is_const(identity, 0))
        return NULL;
    term = tl_reduce(f, (tl_reduction){r.reducer, own, term});
    return tl_extract_reduction(
        f->graph, f->arena, f->host,
        (tl_reduction){r.reducer, r.bound & ~own, tl_if(f->graph, test, term, identity)});
}

const tl_expr *tl_reduce_inside(tl_factoring *f, tl_reduction r)
{
    const tl_expr *formula = open_if_useful(f, r.body);
    if (tl_is_product(formula) && tl_distributes(formula->op, r.reducer))
        return reduce_own_indices(f, r, formula);
    if (formula->op == TL_OP_IF && r.reducer == TL_REDUCE_SUM)
        return reduce_before_scatter(f, r, formula);
    if (formula->op == TL_OP_IF && tl_is_extremum(r.reducer))
        return reduce_premise(f, r, formula);
    return NULL;
}
