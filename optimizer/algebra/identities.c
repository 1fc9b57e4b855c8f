#include "optimizer/algebra/identities.h"

#include <math.h>

#include "optimizer/algebra/inline.h"

#define MASKING_SCORE 1e9 /* a back end knows such a mask only as an IF */

enum { REPEATABLE_SIZE = 8 };

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static double evaluate_function(tl_op op, double x)
{
    switch (op) {
    case TL_OP_NEG:
        return -x;
    case TL_OP_ABS:
        return fabs(x);
    case TL_OP_RELU:
        return x < 0 ? 0 : x;
    case TL_OP_SQRT:
        return sqrt(x);
    case TL_OP_EXP:
        return exp(x);
    case TL_OP_LOG:
        return log(x);
    case TL_OP_TANH:
        return tanh(x);
    case TL_OP_SIGMOID:
        return sigmoid(x);
    case TL_OP_GELU:
        return x * sigmoid(2 * sqrt(M_2_PI) * (x + 0.044715 * x * x * x));
    case TL_OP_SILU:
        return x * sigmoid(x);
    case TL_OP_SOFTPLUS:
        return fmax(x, 0) + log1p(exp(-fabs(x)));
    case TL_OP_ERF:
        return erf(x);
    case TL_OP_LOG1P:
        return log1p(x);
    case TL_OP_EXPM1:
        return expm1(x);
    case TL_OP_FLOOR:
        return floor(x);
    case TL_OP_CEIL:
        return ceil(x);
    case TL_OP_ROUND:
        return nearbyint(x);
    case TL_OP_SIGN:
        return isnan(x) ? x : (x > 0) - (x < 0);
    case TL_OP_RSQRT:
        return 1 / sqrt(x);
    case TL_OP_SIN:
        return sin(x);
    default:
        return cos(x);
    }
}

static double evaluate_pair(tl_op op, double a, double b)
{
    switch (op) {
    case TL_OP_ADD:
        return a + b;
    case TL_OP_MUL:
        return a * b;
    case TL_OP_MIN:
        return fmin(a, b);
    case TL_OP_MAX:
        return fmax(a, b);
    case TL_OP_SUB:
        return a - b;
    case TL_OP_DIV:
        return a / b;
    case TL_OP_POW:
        return pow(a, b);
    case TL_OP_EITHER:
        return a + b - a * b;
    case TL_OP_HYPOT:
        return hypot(a, b);
    case TL_OP_ANGLE:
        return atan2(b + 0, a + 0);
    case TL_OP_FLIP:
        return b < 0 ? -a : a;
    case TL_OP_REMAINDER:
        return fmod(a, b) + (fmod(a, b) * copysign(1, b) < 0 ? b : 0);
    case TL_OP_FLOOR_DIV:
        return floor(a / b);
    case TL_OP_MOD:
        return a - b * floor(a / b);
    case TL_OP_EQ:
        return a == b;
    case TL_OP_NE:
        return a != b;
    case TL_OP_LT:
        return a < b;
    case TL_OP_LE:
        return a <= b;
    case TL_OP_GT:
        return a > b;
    default:
        return a >= b;
    }
}

static double argument(const tl_expr *expr, int i, double variable)
{
    return expr->args[i]->op == TL_OP_CONST ? expr->args[i]->value : variable;
}

/* The operation's value, with `variable` for each argument that is not a constant. */
static double evaluate(const tl_expr *expr, double variable)
{
    double value = argument(expr, 0, variable);
    if (expr->op == TL_OP_IF) {
        double a = argument(expr, 1, variable), b = argument(expr, 2, variable);
        return value == 1 ? a : value == 0 ? b : value * a + (1 - value) * b;
    }
    if (expr->count == 1)
        return evaluate_function(expr->op, value);
    for (int i = 1; i < expr->count; i++)
        value = evaluate_pair(expr->op, value, argument(expr, i, variable));
    return value;
}

/* Folds an operation on constants. With one truth value among them there are just two cases to
 * try, which finds every form of `b` and of `NOT b`: b >= 0.5, b * b, relu(b), b == 0, ... */
static const tl_expr *fold(tl_graph *graph, const tl_node *node, const tl_expr *expr)
{
    const tl_expr *variable = NULL;
    for (int i = 0; i < expr->count; i++) {
        if (expr->args[i]->op == TL_OP_CONST)
            continue;
        if (!expr->args[i]->is_boolean || (variable && variable != expr->args[i]))
            return expr;
        variable = expr->args[i];
    }
    double if_false = evaluate(expr, 0), if_true = evaluate(expr, 1);
    if (!variable) {
        const tl_expr *value = tl_const(graph, if_false);
        return expr->is_position && !value->is_position ? expr : value;
    }
    if (if_false == 0 && if_true == 1)
        return variable;
    bool is_fixed = variable->tensor ? variable->tensor->is_constant : !variable->uses_tensors;
    if (is_fixed && expr->op != TL_OP_IF && fmax(fabs(if_false), fabs(if_true)) >= MASKING_SCORE)
        return tl_if(graph, variable, tl_const(graph, if_true), tl_const(graph, if_false));
    return if_false == 1 && if_true == 0 ? tl_complement(graph, node, variable) : expr;
}

static const tl_expr *drop_neutral(tl_graph *graph, const tl_expr *expr, double neutral)
{
    int kept = 0;
    for (int i = 0; i < expr->count; i++)
        kept += !tl_expr_is_const(expr->args[i], neutral);
    if (kept == expr->count || kept == 0)
        return expr;
    tl_expr_list args = {0};
    for (int i = 0; i < expr->count; i++)
        if (!tl_expr_is_const(expr->args[i], neutral))
            TL_PUSH(&graph->arena, args, expr->args[i]);
    return tl_apply(graph, expr->op, args.items, args.count);
}

/* The argument of that function, if `expr` is a call of it; else NULL. */
static const tl_expr *argument_of(tl_graph *graph, const tl_node *node, const tl_expr *expr,
                                  tl_op function)
{
    if (expr->tensor && expr->tensor->body && expr->tensor->body->op == function)
        expr = tl_formula_behind(graph, node, expr);
    return expr->op == function ? expr->args[0] : NULL;
}

static const tl_expr *simplify_difference(tl_graph *graph, const tl_node *node, const tl_expr *expr)
{
    const tl_expr *a = expr->args[0], *b = expr->args[1];
    if (tl_expr_is_const(b, 0))
        return a;
    if (tl_is_complement(expr))
        return tl_complement(graph, node, b);
    const tl_expr *negated = argument_of(graph, node, b, TL_OP_NEG);
    return negated ? tl_binary(graph, TL_OP_ADD, a, negated) : expr;
}

static const tl_expr *simplify_quotient(tl_graph *graph, const tl_expr *expr, bool exactly)
{
    const tl_expr *a = expr->args[0], *b = expr->args[1];
    if (tl_expr_is_const(b, 1))
        return a;
    if (b->op != TL_OP_CONST || !(fabs(b->value) > 1e-30 && fabs(b->value) < 1e30) ||
        a->is_position)
        return expr;
    int exponent;
    bool is_power_of_two = fabs(frexp(b->value, &exponent)) == 0.5;
    if (exactly && !is_power_of_two)
        return expr;
    return tl_binary(graph, TL_OP_MUL, a, tl_const(graph, 1 / b->value));
}

/* A power, unlike a root, gives +0 for -0 and infinity for -infinity. */
static const tl_expr *half_power(tl_graph *graph, const tl_expr *base)
{
    return tl_if(graph, tl_binary(graph, TL_OP_EQ, base, tl_const(graph, -INFINITY)),
                 tl_const(graph, INFINITY),
                 tl_unary(graph, TL_OP_ABS, tl_unary(graph, TL_OP_SQRT, base)));
}

/* NULL if there is nothing cheaper than the general power. */
static const tl_expr *small_power(tl_graph *graph, const tl_expr *base, double exponent)
{
    if (exponent == 1)
        return base;
    if (exponent == 0.5)
        return half_power(graph, base);
    if (exponent != 2 && exponent != 3 && exponent != 4)
        return NULL;
    const tl_expr *square = tl_binary(graph, TL_OP_MUL, base, base);
    return exponent == 2 ? square
                         : tl_binary(graph, TL_OP_MUL, square, exponent == 3 ? base : square);
}

static const tl_expr *simplify_power(tl_graph *graph, const tl_expr *expr)
{
    const tl_expr *base = expr->args[0], *exponent = expr->args[1];
    /* A product of positions is whole-number arithmetic, which could overflow. */
    if (exponent->op != TL_OP_CONST || base->is_position || base->size > REPEATABLE_SIZE)
        return expr;
    const tl_expr *power = small_power(graph, base, fabs(exponent->value));
    if (!power)
        return expr;
    return exponent->value > 0 ? power : tl_binary(graph, TL_OP_DIV, tl_const(graph, 1), power);
}

static const tl_expr *simplify_function(tl_graph *graph, const tl_node *node, const tl_expr *expr)
{
    const tl_expr *inner = argument_of(graph, node, expr->args[0], expr->op);
    if (!inner)
        return expr;
    return expr->op == TL_OP_NEG ? inner : expr->args[0];
}

const tl_expr *tl_apply_identities(tl_graph *graph, const tl_expr *expr, void *context)
{
    const tl_identity_context *where = context;
    if (!tl_op_is_arithmetic(expr->op) || tl_expr_is_whole(expr))
        return expr;
    if (expr->op == TL_OP_IF && expr->uses_complex) /* a real branch must not change its type */
        return expr;
    const tl_expr *folded = fold(graph, where->node, expr);
    if (folded != expr)
        return folded;
    switch (expr->op) {
    case TL_OP_ADD:
        return drop_neutral(graph, expr, 0);
    case TL_OP_MUL:
        return drop_neutral(graph, expr, 1);
    case TL_OP_MIN:
    case TL_OP_MAX:
        return expr->count == 2 && expr->args[0] == expr->args[1] ? expr->args[0] : expr;
    case TL_OP_SUB:
        return simplify_difference(graph, where->node, expr);
    case TL_OP_DIV:
        return simplify_quotient(graph, expr, where->divides_exactly);
    case TL_OP_FLOOR_DIV:
        return tl_expr_is_const(expr->args[1], 1) ? expr->args[0] : expr;
    case TL_OP_POW:
        return simplify_power(graph, expr);
    case TL_OP_NEG:
    case TL_OP_ABS:
    case TL_OP_RELU:
        return simplify_function(graph, where->node, expr);
    case TL_OP_IF:
        return tl_expr_is_const(expr->args[0], 1)   ? expr->args[1]
               : tl_expr_is_const(expr->args[0], 0) ? expr->args[2]
                                                    : expr;
    default:
        return expr;
    }
}
