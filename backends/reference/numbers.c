/* Which values are whole numbers. */
#include <math.h>

#include "backends/reference/scope.h"

static tl_number_kind wider(tl_number_kind a, tl_number_kind b)
{
    return a > b ? a : b;
}

static tl_number_kind numbers_like(double value)
{
    if (!(fabs(value) < 0x1p53) || value != (double)(int64_t)value)
        return TL_REAL_NUMBERS;
    return value < 0 ? TL_WHOLE_NUMBERS : TL_COUNTS;
}

tl_number_kind tl_numbers_in(const tl_tensor *tensor)
{
    tl_number_kind numbers = TL_COUNTS;
    for (int64_t cell = 0; cell < tensor->cells && numbers != TL_REAL_NUMBERS; cell++)
        numbers = wider(numbers, numbers_like(tl_tensor_get(tensor, cell)));
    return numbers;
}

static tl_number_kind numbers_of_arguments(const tl_node_scope *scope, const tl_expr *expr)
{
    tl_number_kind numbers = TL_COUNTS;
    for (int i = 0; i < expr->count && numbers != TL_REAL_NUMBERS; i++)
        numbers = wider(numbers, tl_numbers_of(scope, expr->args[i]));
    return numbers;
}

tl_number_kind tl_numbers_of(const tl_node_scope *scope, const tl_expr *expr)
{
    if (expr->is_boolean || tl_type_is_word(expr->type))
        return TL_COUNTS;
    switch (expr->op) {
    case TL_OP_CONST:
        return numbers_like(expr->value);
    case TL_OP_LOAD:
        return scope->views[expr->tensor->id].numbers;
    case TL_OP_REDUCED:
        return tl_numbers_reduced(scope);
    case TL_OP_INDEX:
    case TL_OP_ADD:
    case TL_OP_MUL:
    case TL_OP_MIN:
    case TL_OP_MAX:
    case TL_OP_ABS:
    case TL_OP_RELU:
    case TL_OP_FLOOR_DIV:
    case TL_OP_MOD:
        return numbers_of_arguments(scope, expr);
    case TL_OP_CAST:
        return tl_expr_is_rounding(expr) ? TL_REAL_NUMBERS : numbers_of_arguments(scope, expr);
    case TL_OP_POW:
        return tl_expr_is_const(expr->args[1], 2) ? numbers_of_arguments(scope, expr)
                                                  : TL_REAL_NUMBERS;
    case TL_OP_FLOOR:
    case TL_OP_CEIL:
    case TL_OP_ROUND:
    case TL_OP_SIGN:
    case TL_OP_POSITION:
        return TL_WHOLE_NUMBERS;
    case TL_OP_REMAINDER:
        return numbers_of_arguments(scope, expr);
    case TL_OP_FLIP:
    case TL_OP_SUB:
    case TL_OP_NEG:
    case TL_OP_EITHER:
    case TL_OP_IF:
        return wider(TL_WHOLE_NUMBERS, numbers_of_arguments(scope, expr));
    default:
        return TL_REAL_NUMBERS;
    }
}

/* A sum of both signs is exact only in some orders, and the optimizer may choose another. */
tl_number_kind tl_numbers_reduced(const tl_node_scope *scope)
{
    tl_reducer reducer = scope->node->reducer;
    if (tl_reducer_finds_position(reducer))
        return TL_COUNTS;
    tl_number_kind terms = tl_numbers_of(scope, scope->node->body);
    bool may_round = reducer == TL_REDUCE_SUM ? terms != TL_COUNTS || scope->has_narrow_products
                                              : reducer == TL_REDUCE_LOGSUMEXP;
    return may_round ? TL_REAL_NUMBERS : terms;
}
