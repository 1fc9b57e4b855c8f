#include "optimizer/algebra/scales.h"

#include <math.h>

enum { GUESSED_SCALE_BITS = 20, MAX_DEPTH = 4 };

/* The body of the tensor that it loads, if that is made by this reducer and nothing more. */
static const tl_expr *body_behind(const tl_expr *expr, tl_reducer reducer)
{
    const tl_node *tensor = expr->tensor;
    return tensor && tensor->reducer == reducer && !tensor->epilogue ? tensor->body : NULL;
}

static const tl_expr *elementwise_behind(const tl_expr *expr)
{
    for (int depth = 0; depth < MAX_DEPTH && body_behind(expr, TL_REDUCE_NONE); depth++)
        expr = expr->tensor->body;
    return expr;
}

static bool is_square(const tl_expr *expr)
{
    return expr->op == TL_OP_POW
               ? tl_expr_is_const(expr->args[1], 2)
               : expr->op == TL_OP_MUL && expr->count == 2 && expr->args[0] == expr->args[1];
}

static bool may_be_extreme(const tl_expr *expr)
{
    for (int depth = 0; depth < MAX_DEPTH; depth++) {
        expr = elementwise_behind(expr);
        if (body_behind(expr, TL_REDUCE_SUM))
            expr = expr->tensor->body;
        else if (expr->op == TL_OP_NEG || expr->op == TL_OP_SQRT)
            expr = expr->args[0];
    }
    return expr->op == TL_OP_EXP || (expr->op == TL_OP_POW && !is_square(expr)) ||
           (expr->op == TL_OP_DIV && !expr->args[0]->indices);
}

bool tl_is_scale(tl_op op, const tl_expr *argument)
{
    if (op == TL_OP_ADD)
        return !argument->indices || elementwise_behind(argument)->op == TL_OP_NEG;
    return op == TL_OP_MUL && !argument->is_boolean &&
           (!argument->indices || may_be_extreme(argument));
}

double tl_scale_bits(const tl_expr *scale)
{
    if (scale->op != TL_OP_CONST)
        return GUESSED_SCALE_BITS;
    return isnan(scale->value) ? INFINITY : fabs(log2(fabs(scale->value)));
}

bool tl_is_softmax_total(const tl_expr *divisor)
{
    const tl_expr *term = body_behind(divisor, TL_REDUCE_SUM);
    const tl_expr *weight = term ? elementwise_behind(term) : NULL;
    if (!weight || weight->op != TL_OP_EXP)
        return false;
    const tl_expr *shifted = elementwise_behind(weight->args[0]);
    const tl_expr *candidate =
        shifted->op == TL_OP_SUB ? body_behind(shifted->args[1], TL_REDUCE_MAX) : NULL;
    return candidate && candidate->tensor && candidate->tensor == shifted->args[0]->tensor;
}

static bool is_never_negative(const tl_expr *expr, int depth)
{
    if (expr->is_boolean || expr->op == TL_OP_CONST)
        return expr->is_boolean || expr->value >= 0;
    if (depth == 0)
        return false;
    if (expr->tensor)
        return (body_behind(expr, TL_REDUCE_NONE) || body_behind(expr, TL_REDUCE_SUM)) &&
               is_never_negative(expr->tensor->body, depth - 1);
    if (tl_op_describe(expr->op)->associative && !is_square(expr)) {
        bool all = expr->count <= MAX_DEPTH;
        for (int i = 0; all && i < expr->count; i++)
            all = is_never_negative(expr->args[i], depth - 1);
        return all;
    }
    return is_square(expr) || expr->op == TL_OP_ABS || expr->op == TL_OP_RELU ||
           expr->op == TL_OP_EXP || expr->op == TL_OP_SIGMOID;
}

bool tl_is_never_negative(const tl_expr *expr)
{
    return is_never_negative(expr, MAX_DEPTH);
}
