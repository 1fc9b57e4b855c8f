#include "backends/codegen/expression.h"

#include <math.h>

#include "backends/codegen/shorthand.h"
#include "ir/edit.h"

LLVMTypeRef tl_emit_type(const tl_emitter *e, tl_type type)
{
    return type == TL_F32   ? LLVMFloatTypeInContext(e->context)
           : type == TL_F64 ? LLVMDoubleTypeInContext(e->context)
                            : LLVMIntTypeInContext(e->context, 8U * tl_type_size(type));
}

static bool is_leaf(const tl_expr *expr)
{
    return expr->op == TL_OP_INDEX || expr->op == TL_OP_ORIGIN || expr->op == TL_OP_READ ||
           expr->op == TL_OP_REDUCED;
}

/* Whether integers give its value. A position that might overflow them is worked out in reals. */
static bool fits_integers(const tl_expr_emitter *x, const tl_expr *expr)
{
    if (!expr->is_position)
        return expr->type == TL_I64;
    tl_range range = tl_position_range(expr, x->indices);
    return range.low > -0x1p53 && range.high < 0x1p53;
}

/* Whole numbers are compared as they are, since their reals may be rounded. */
static const tl_expr *without_cast(const tl_expr *expr)
{
    return expr->op == TL_OP_CAST && !tl_expr_is_rounding(expr) ? expr->args[0] : expr;
}

static LLVMValueRef whole_argument(const tl_expr_emitter *x, const tl_expr *argument,
                                   LLVMTypeRef type)
{
    return LLVMBuildIntCast2(x->e->builder, x->argument(x, argument, TL_AS_WHOLE), type, true, "");
}

static LLVMValueRef combine_wholes(const tl_expr_emitter *x, const tl_expr *expr, LLVMValueRef a,
                                   LLVMValueRef b)
{
    LLVMBuilderRef builder = x->e->builder;
    /* Knowing that nothing wraps, LLVM folds constants into a GPU's addresses. */
    bool never_wraps = x->e->is_gpu && expr->is_position;
    if (never_wraps && expr->op == TL_OP_ADD)
        return LLVMBuildNSWAdd(builder, a, b, "");
    if (never_wraps && expr->op == TL_OP_MUL)
        return LLVMBuildNSWMul(builder, a, b, "");
    bool divides = expr->op == TL_OP_FLOOR_DIV || expr->op == TL_OP_MOD;
    if (divides && tl_position_range(expr->args[0], x->indices).low >= 0)
        return LLVMBuildBinOp(builder, expr->op == TL_OP_MOD ? LLVMURem : LLVMUDiv, a, b, "");
    return tl_emit_position_op(x->e, expr->op, a, b);
}

static LLVMValueRef emit_position(const tl_expr_emitter *x, const tl_expr *real)
{
    real = without_cast(real);
    if (fits_integers(x, real))
        return whole_argument(x, real, x->integer);
    LLVMBuilderRef builder = x->e->builder;
    LLVMValueRef value = x->argument(x, real, TL_AS_VALUE), none = real_like(value, -1);
    value = choose(x->e, holds(x->e, magnitude(x->e, value), LLVMRealOLE, 0x1p53), value, none);
    LLVMValueRef whole = LLVMBuildFPToSI(builder, value, x->integer, "");
    LLVMValueRef is_whole =
        tl_emit_compare(x->e, TL_OP_EQ, LLVMBuildSIToFP(builder, whole, x->real, ""), value);
    return choose(x->e, is_whole, whole, integer_like(whole, -1));
}

static LLVMValueRef emit_whole(const tl_expr_emitter *x, const tl_expr *expr)
{
    if (expr->op == TL_OP_CONST)
        return tl_emit_integer(x->integer, (int64_t)fmax(-0x1p62, fmin(expr->value, 0x1p62)));
    if (is_leaf(expr))
        return x->leaf(x, expr);
    if (expr->op == TL_OP_POSITION)
        return emit_position(x, expr->args[0]);
    if (expr->op == TL_OP_IF) {
        LLVMValueRef condition = x->argument(x, expr->args[0], TL_AS_TRUTH);
        LLVMValueRef chosen = whole_argument(x, expr->args[1], x->integer);
        return choose(x->e, condition, chosen, whole_argument(x, expr->args[2], x->integer));
    }
    LLVMValueRef result = whole_argument(x, expr->args[0], x->integer);
    if (expr->op == TL_OP_NEG)
        return tl_emit_position_op(x->e, TL_OP_NEG, result, NULL);
    for (int i = 1; i < expr->count; i++)
        result = combine_wholes(x, expr, result, whole_argument(x, expr->args[i], x->integer));
    return result;
}

static unsigned integer_width(LLVMValueRef value)
{
    return LLVMGetIntTypeWidth(element_type(LLVMTypeOf(value)));
}

static LLVMValueRef emit_comparison(const tl_expr_emitter *x, const tl_expr *expr)
{
    const tl_expr *wholes[] = {without_cast(expr->args[0]), without_cast(expr->args[1])};
    bool is_whole = fits_integers(x, wholes[0]) && fits_integers(x, wholes[1]);
    LLVMValueRef sides[2];
    for (int i = 0; i < 2; i++)
        sides[i] = is_whole ? x->argument(x, wholes[i], TL_AS_WHOLE)
                            : x->argument(x, expr->args[i], TL_AS_VALUE);
    if (is_whole) {
        int narrower = integer_width(sides[1]) < integer_width(sides[0]);
        sides[narrower] = LLVMBuildSExtOrBitCast(x->e->builder, sides[narrower],
                                                 LLVMTypeOf(sides[!narrower]), "");
    }
    return tl_emit_compare(x->e, expr->op, sides[0], sides[1]);
}

static LLVMValueRef emit_truth(const tl_expr_emitter *x, const tl_expr *expr)
{
    LLVMBuilderRef builder = x->e->builder;
    if (tl_op_is_comparison(expr->op))
        return emit_comparison(x, expr);
    if (expr->is_boolean && expr->op == TL_OP_SUB)
        return LLVMBuildNot(builder, x->argument(x, expr->args[1], TL_AS_TRUTH), "");
    if (expr->is_boolean && tl_op_describe(expr->op)->commutative) {
        LLVMOpcode connective = expr->op == TL_OP_MIN || expr->op == TL_OP_MUL ? LLVMAnd : LLVMOr;
        LLVMValueRef result = x->argument(x, expr->args[0], TL_AS_TRUTH);
        for (int i = 1; i < expr->count; i++)
            result = LLVMBuildBinOp(builder, connective, result,
                                    x->argument(x, expr->args[i], TL_AS_TRUTH), "");
        return result;
    }
    LLVMValueRef value = x->argument(x, expr->op == TL_OP_ANY ? expr->args[0] : expr, TL_AS_VALUE);
    return tl_emit_compare(x->e, TL_OP_NE, value, LLVMConstNull(LLVMTypeOf(value)));
}

static LLVMValueRef emit_bit(const tl_expr_emitter *x, const tl_expr *expr)
{
    LLVMTypeRef word = tl_emit_type_like(x->real, tl_emit_type(x->e, TL_BITS));
    LLVMValueRef is_set = x->argument(x, expr->args[0], TL_AS_TRUTH);
    LLVMValueRef bit = LLVMBuildShl(x->e->builder, tl_emit_integer(word, 1),
                                    whole_argument(x, expr->args[1], word), "");
    return choose(x->e, is_set, bit, LLVMConstNull(word));
}

static LLVMValueRef emit_operation(const tl_expr_emitter *x, const tl_expr *expr)
{
    bool selects = expr->op == TL_OP_IF && expr->args[0]->is_boolean;
    int arity = tl_op_describe(expr->op)->arity;
    LLVMValueRef args[3] = {0};
    for (int i = 0; i < arity; i++)
        args[i] = x->argument(x, expr->args[i], selects && i == 0 ? TL_AS_TRUTH : TL_AS_VALUE);
    if (selects)
        return choose(x->e, args[0], args[1], args[2]);
    for (int i = arity; i < expr->count; i++) {
        args[0] = tl_emit_op(x->e, expr->op, args);
        args[1] = x->argument(x, expr->args[i], TL_AS_VALUE);
    }
    return tl_emit_op(x->e, expr->op, args);
}

static LLVMValueRef real_of_whole(const tl_expr_emitter *x, const tl_expr *whole)
{
    return LLVMBuildSIToFP(x->e->builder, x->argument(x, whole, TL_AS_WHOLE), x->real, "");
}

static LLVMValueRef emit_value(const tl_expr_emitter *x, const tl_expr *expr)
{
    if (expr->op == TL_OP_CONST)
        return tl_emit_real(x->real, expr->value);
    if (expr->op == TL_OP_BIT)
        return emit_bit(x, expr);
    if (expr->op == TL_OP_CAST && !tl_expr_is_rounding(expr))
        return real_of_whole(x, expr->args[0]);
    if (expr->op == TL_OP_ANY || tl_op_is_comparison(expr->op))
        return choose(x->e, x->argument(x, expr, TL_AS_TRUTH), tl_emit_real(x->real, 1),
                      tl_emit_real(x->real, 0));
    /* Products and signs stay real, since they can give -0. */
    if (expr->op == TL_OP_FLOOR_DIV || expr->op == TL_OP_MOD ||
        (expr->op != TL_OP_MUL && expr->op != TL_OP_NEG && fits_integers(x, expr)))
        return real_of_whole(x, expr);
    return is_leaf(expr) ? x->leaf(x, expr) : emit_operation(x, expr);
}

LLVMValueRef tl_emit_expr(const tl_expr_emitter *x, const tl_expr *expr, tl_reading reading)
{
    return reading == TL_AS_VALUE   ? emit_value(x, expr)
           : reading == TL_AS_WHOLE ? emit_whole(x, expr)
                                    : emit_truth(x, expr);
}
