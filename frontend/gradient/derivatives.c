#include "frontend/gradient/derivatives.h"

#include <math.h>

#include "ir/edit.h"

static const tl_expr *plus(tl_graph *g, const tl_expr *a, const tl_expr *b)
{
    return tl_binary(g, TL_OP_ADD, a, b);
}

static const tl_expr *times(tl_graph *g, const tl_expr *a, const tl_expr *b)
{
    return tl_binary(g, TL_OP_MUL, a, b);
}

static const tl_expr *scaled(tl_graph *g, double factor, const tl_expr *a)
{
    return times(g, tl_const(g, factor), a);
}

static const tl_expr *over(tl_graph *g, double numerator, const tl_expr *a)
{
    return tl_binary(g, TL_OP_DIV, tl_const(g, numerator), a);
}

static const tl_expr *equals(tl_graph *g, const tl_expr *a, double value)
{
    return tl_binary(g, TL_OP_EQ, a, tl_const(g, value));
}

static const tl_expr *only_if(tl_graph *g, const tl_expr *condition, const tl_expr *value)
{
    return tl_if(g, condition, value, tl_const(g, 0));
}

bool tl_is_differentiable(const tl_expr *expr)
{
    return (tl_op_is_arithmetic(expr->op) || expr->op == TL_OP_CAST ||
            (expr->op >= TL_OP_COMPLEX && expr->op <= TL_OP_CONJ)) &&
           !expr->is_position && (!tl_op_jumps(expr->op) || expr->op == TL_OP_REMAINDER);
}

/* Reducers */

static tl_int_list count_up(tl_graph *graph, int first, int end)
{
    tl_int_list indices = {0};
    for (int i = first; i < end; i++)
        TL_PUSH(&graph->arena, indices, i);
    return indices;
}

/* A new tensor of the node's shape, which reduces the same indices. */
static const tl_expr *reduced_like(const tl_differentiated *d, tl_reducer reducer,
                                   const tl_expr *body)
{
    const tl_node *node = d->node;
    int end = reducer ? node->index_count : node->rank;
    return tl_extract_as(d->graph, node, body, reducer, count_up(d->graph, 0, node->rank),
                         count_up(d->graph, node->rank, end));
}

static void make_opaque(const tl_expr *load, void *context)
{
    (void)context;
    load->tensor->is_opaque = load->tensor->body != NULL;
}

/* A piece's term is `IF it writes here THEN value ELSE nothing`, and its ties keep that form. */
static const tl_expr *seed_of_extreme(const tl_differentiated *d, const tl_expr *adjoint)
{
    tl_graph *g = d->graph;
    const tl_expr *body = d->node->body, *extreme = tl_load_at(g, d->node, NULL);
    bool is_piece = body->op == TL_OP_IF;
    tl_expr_visit_loads(is_piece ? body->args[1] : body, make_opaque, NULL);
    d->node->is_opaque = true;
    const tl_expr *wins = tl_binary(g, TL_OP_EQ, is_piece ? body->args[1] : body, extreme);
    const tl_expr *ties =
        reduced_like(d, TL_REDUCE_SUM, is_piece ? only_if(g, body->args[0], wins) : wins);
    const tl_expr *share =
        tl_binary(g, TL_OP_DIV, adjoint, tl_binary(g, TL_OP_MAX, ties, tl_const(g, 1)));
    return only_if(g, wins, reduced_like(d, TL_REDUCE_NONE, share));
}

/* The product of the other factors. `zero` is 0, but has the derivative of the factors that are, so
 * that second derivatives are right there too. */
static const tl_expr *other_factors(const tl_differentiated *d)
{
    tl_graph *g = d->graph;
    const tl_expr *factor = d->node->body, *is_zero = equals(g, factor, 0);
    const tl_expr *safe = tl_if(g, is_zero, tl_const(g, 1), factor);
    const tl_expr *rest = reduced_like(d, TL_REDUCE_PROD, safe),
                  *zeros = reduced_like(d, TL_REDUCE_SUM, is_zero),
                  *zero = reduced_like(d, TL_REDUCE_SUM, only_if(g, is_zero, factor));
    const tl_expr *other_zeros = tl_binary(g, TL_OP_SUB, zeros, is_zero),
                  *other_zero = tl_binary(g, TL_OP_SUB, zero, only_if(g, is_zero, factor));
    const tl_expr *others = tl_binary(g, TL_OP_DIV, rest, safe);
    return tl_if(g, equals(g, other_zeros, 0), others,
                 only_if(g, equals(g, other_zeros, 1), times(g, others, other_zero)));
}

static const tl_expr *chain(const tl_differentiated *d, const tl_expr *seed, const tl_expr *slope);

const tl_expr *tl_seed_of_body(const tl_differentiated *d, tl_node *adjoint)
{
    tl_graph *g = d->graph;
    const tl_expr *seed = tl_load_at(g, adjoint, NULL), *result = tl_load_at(g, d->node, NULL);
    switch (d->node->reducer) {
    case TL_REDUCE_MAX:
    case TL_REDUCE_MIN:
        return seed_of_extreme(d, seed);
    case TL_REDUCE_PROD:
        return chain(d, seed, other_factors(d));
    case TL_REDUCE_LOGSUMEXP: /* where every term is -inf, none counts */
        result = reduced_like(d, TL_REDUCE_NONE,
                              tl_if(g, equals(g, result, -INFINITY), tl_const(g, 0), result));
        return chain(d, seed,
                     tl_unary(g, TL_OP_EXP, tl_binary(g, TL_OP_SUB, d->node->body, result)));
    default:
        return seed;
    }
}

/* Operations */

/* As A[i, j] B[j, k] does, when a mask stands between it and its sum. */
static bool pairs_matrices(const tl_expr *body)
{
    if (body->op != TL_OP_MUL || body->count != 2)
        return false;
    tl_index_mask a = body->args[0]->indices, b = body->args[1]->indices;
    return (a & b) && (a & ~b) && (b & ~a);
}

/* seed * slope, where a cell that the loss does not use gives 0 whatever its slope. In a product of
 * matrices each slope meets many seeds, so there one that is not finite always counts as 0. */
static const tl_expr *chain(const tl_differentiated *d, const tl_expr *seed, const tl_expr *slope)
{
    tl_graph *g = d->graph;
    if (!d->may_be_unused || !slope->uses_tensors || slope->is_boolean)
        return times(g, seed, slope);
    const tl_expr *counts = tl_is_finite(g, slope);
    bool is_matrix_product = (d->node->reducer == TL_REDUCE_SUM || pairs_matrices(d->node->body)) &&
                             (seed->indices & ~slope->indices);
    if (!is_matrix_product)
        counts = tl_binary(g, TL_OP_MAX, counts, tl_binary(g, TL_OP_NE, seed, tl_const(g, 0)));
    return times(g, seed, only_if(g, counts, slope));
}

/* x sigmoid(u) has the slope s + x s (1 - s) u', with s = sigmoid(u). */
static const tl_expr *slope_of_gate(tl_graph *g, const tl_expr *u, const tl_expr *x_times_slope)
{
    const tl_expr *s = tl_unary(g, TL_OP_SIGMOID, u);
    return plus(g, s, times(g, times(g, s, tl_not(g, s)), x_times_slope));
}

static const tl_expr *slope_of_gelu(tl_graph *g, const tl_expr *x)
{
    double linear = 2 * sqrt(M_2_PI), cubic = 0.044715 * linear;
    const tl_expr *square = times(g, x, x), *base = tl_const(g, linear);
    return slope_of_gate(g, times(g, x, plus(g, base, scaled(g, cubic, square))),
                         times(g, x, plus(g, base, scaled(g, 3 * cubic, square))));
}

/* Of a function of x, whose value is y. */
static const tl_expr *slope_of_function(tl_graph *g, tl_op op, const tl_expr *x, const tl_expr *y)
{
    switch (op) {
    case TL_OP_ABS:
        return tl_unary(g, TL_OP_SIGN, x);
    case TL_OP_SQRT:
        return over(g, 0.5, y);
    case TL_OP_RSQRT:
        return times(g, scaled(g, -0.5, y), times(g, y, y));
    case TL_OP_EXP:
        return y;
    case TL_OP_EXPM1:
        return tl_unary(g, TL_OP_EXP, x);
    case TL_OP_LOG:
        return over(g, 1, x);
    case TL_OP_LOG1P:
        return over(g, 1, plus(g, x, tl_const(g, 1)));
    case TL_OP_TANH:
        return tl_not(g, times(g, y, y));
    case TL_OP_SIGMOID:
        return times(g, y, tl_not(g, y));
    case TL_OP_SOFTPLUS:
        return tl_unary(g, TL_OP_SIGMOID, x);
    case TL_OP_ERF:
        return scaled(g, M_2_SQRTPI,
                      tl_unary(g, TL_OP_EXP, tl_unary(g, TL_OP_NEG, times(g, x, x))));
    case TL_OP_GELU:
        return slope_of_gelu(g, x);
    case TL_OP_SILU:
        return slope_of_gate(g, x, x);
    case TL_OP_SIN:
        return tl_unary(g, TL_OP_COS, x);
    default:
        return tl_unary(g, TL_OP_NEG, tl_unary(g, TL_OP_SIN, x));
    }
}

static const tl_expr *slope_of_power(tl_graph *g, const tl_expr *power, int argument,
                                     const tl_expr *value)
{
    const tl_expr *base = power->args[0], *exponent = power->args[1], *zero = tl_const(g, 0);
    if (argument == 1)
        return tl_if(g, equals(g, base, 0), zero, times(g, value, tl_unary(g, TL_OP_LOG, base)));
    if (exponent->op == TL_OP_CONST && (exponent->value == 0 || exponent->value == 1))
        return exponent;
    if (tl_expr_is_const(exponent, 2))
        return scaled(g, 2, base);
    if (exponent->op == TL_OP_CONST)
        return times(g, exponent, tl_binary(g, TL_OP_POW, base, tl_const(g, exponent->value - 1)));
    const tl_expr *lower =
        tl_binary(g, TL_OP_POW, base, tl_binary(g, TL_OP_SUB, exponent, tl_const(g, 1)));
    const tl_expr *is_flat = tl_binary(g, TL_OP_MIN, equals(g, exponent, 0), equals(g, base, 0));
    return tl_if(g, is_flat, zero, times(g, exponent, lower));
}

/* Of a minimum or a maximum, whose equal arguments share equally. */
static const tl_expr *seed_of_rival(const tl_differentiated *d, const tl_expr *expr, int argument,
                                    const tl_expr *seed)
{
    tl_graph *g = d->graph;
    const tl_expr *own = expr->args[argument];
    if (expr->count == 2) {
        const tl_expr *other = expr->args[!argument];
        return tl_if(g, tl_binary(g, expr->op == TL_OP_MAX ? TL_OP_GT : TL_OP_LT, own, other), seed,
                     only_if(g, tl_binary(g, TL_OP_EQ, own, other), scaled(g, 0.5, seed)));
    }
    tl_expr_visit_loads(expr, make_opaque, NULL);
    const tl_expr *extreme = tl_load_at(g, d->node, NULL); /* only pieces are combined by many */
    for (int i = 0; i < expr->count; i++)
        tl_push_argument(g, tl_binary(g, TL_OP_EQ, expr->args[i], extreme));
    const tl_expr *ties = tl_apply(g, TL_OP_ADD, tl_pop_arguments(g, expr->count), expr->count);
    return only_if(g, tl_binary(g, TL_OP_EQ, own, extreme), tl_binary(g, TL_OP_DIV, seed, ties));
}

static const tl_expr *seed_of_choice(const tl_differentiated *d, const tl_expr *expr, int argument,
                                     const tl_expr *seed)
{
    tl_graph *g = d->graph;
    if (argument == 0)
        return chain(d, seed, tl_binary(g, TL_OP_SUB, expr->args[1], expr->args[2]));
    const tl_expr *zero = tl_const(g, 0);
    return tl_if(g, expr->args[0], argument == 1 ? seed : zero, argument == 1 ? zero : seed);
}

const tl_expr *tl_seed_of_argument(const tl_differentiated *d, const tl_expr *expr, int argument,
                                   const tl_expr *seed)
{
    tl_graph *g = d->graph;
    bool is_result = expr == d->node->body && !d->node->reducer;
    const tl_expr *value = is_result ? tl_load_at(g, d->node, NULL) : expr;
    const tl_expr *other = expr->args[expr->count == 2 ? !argument : 0]; /* of two */
    switch (expr->op) {
    case TL_OP_ADD:
    case TL_OP_CAST:
        return seed;
    case TL_OP_SUB:
    case TL_OP_NEG:
        return argument == expr->count - 1 ? tl_unary(g, TL_OP_NEG, seed) : seed;
    case TL_OP_MUL:
        return chain(d, seed, other);
    case TL_OP_DIV:
        if (argument == 0)
            return d->may_be_unused && other->uses_tensors ? chain(d, seed, over(g, 1, other))
                                                           : tl_binary(g, TL_OP_DIV, seed, other);
        return chain(d, seed,
                     tl_unary(g, TL_OP_NEG, tl_binary(g, TL_OP_DIV, value, expr->args[1])));
    case TL_OP_REMAINDER:
        value = tl_unary(g, TL_OP_FLOOR, tl_binary(g, TL_OP_DIV, expr->args[0], expr->args[1]));
        return argument == 0 ? seed : chain(d, seed, tl_unary(g, TL_OP_NEG, value));
    case TL_OP_POW:
        return chain(d, seed, slope_of_power(g, expr, argument, value));
    case TL_OP_EITHER:
        return chain(d, seed, tl_not(g, other));
    case TL_OP_MIN:
    case TL_OP_MAX:
        return seed_of_rival(d, expr, argument, seed);
    case TL_OP_IF:
        return seed_of_choice(d, expr, argument, seed);
    case TL_OP_RELU:
        return only_if(g, tl_binary(g, TL_OP_GT, value, tl_const(g, 0)), seed);
    default:
        return chain(d, seed, slope_of_function(g, expr->op, expr->args[0], value));
    }
}
