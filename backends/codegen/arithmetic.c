#include "backends/codegen/arithmetic.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "backends/codegen/elementary.h"
#include "backends/codegen/shorthand.h"

LLVMValueRef tl_emit_real(LLVMTypeRef type, double value)
{
    return LLVMConstReal(type, value);
}

LLVMValueRef tl_emit_integer(LLVMTypeRef type, int64_t value)
{
    enum { MAX_LANES = 256 };
    LLVMValueRef scalar = LLVMConstInt(element_type(type), (unsigned long long)value, true);
    if (type == element_type(type))
        return scalar;
    LLVMValueRef copies[MAX_LANES];
    unsigned lanes = lane_count(type);
    assert(lanes <= MAX_LANES);
    for (unsigned i = 0; i < lanes; i++)
        copies[i] = scalar;
    return LLVMConstVector(copies, lanes);
}

LLVMTypeRef tl_emit_type_like(LLVMTypeRef shape, LLVMTypeRef element)
{
    return shape == element_type(shape) ? element : LLVMVectorType(element, lane_count(shape));
}

LLVMValueRef tl_emit_intrinsic(const tl_emitter *e, const char *name, LLVMTypeRef *overloads,
                               int overload_count, LLVMValueRef *args, int count)
{
    unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
    assert(id != 0);
    LLVMValueRef callee =
        LLVMGetIntrinsicDeclaration(e->module, id, overloads, (size_t)overload_count);
    return LLVMBuildCall2(e->builder, LLVMGlobalGetValueType(callee), callee, args, (unsigned)count,
                          "");
}

LLVMValueRef tl_emit_compare(const tl_emitter *e, tl_op op, LLVMValueRef a, LLVMValueRef b)
{
    static const LLVMIntPredicate of_integers[] = {LLVMIntEQ,  LLVMIntNE,  LLVMIntSLT,
                                                   LLVMIntSLE, LLVMIntSGT, LLVMIntSGE};
    static const LLVMRealPredicate of_reals[] = {LLVMRealOEQ, LLVMRealUNE, LLVMRealOLT,
                                                 LLVMRealOLE, LLVMRealOGT, LLVMRealOGE};
    assert(tl_op_is_comparison(op));
    if (LLVMGetTypeKind(element_type(LLVMTypeOf(a))) == LLVMIntegerTypeKind)
        return LLVMBuildICmp(e->builder, of_integers[op - TL_OP_EQ], a, b, "");
    return LLVMBuildFCmp(e->builder, of_reals[op - TL_OP_EQ], a, b, "");
}

/* For a negative a, floor(a / b) is ~(~a / b). */
static LLVMValueRef divide_down(const tl_emitter *e, LLVMValueRef a, LLVMValueRef b)
{
    unsigned width = LLVMGetIntTypeWidth(element_type(LLVMTypeOf(a)));
    LLVMValueRef sign = bitwise(e, a, LLVMAShr, width - 1);
    LLVMValueRef quotient = LLVMBuildUDiv(e->builder, LLVMBuildXor(e->builder, a, sign, ""), b, "");
    return LLVMBuildXor(e->builder, quotient, sign, "");
}

LLVMValueRef tl_emit_position_op(const tl_emitter *e, tl_op op, LLVMValueRef a, LLVMValueRef b)
{
    switch (op) {
    case TL_OP_ADD:
        return LLVMBuildAdd(e->builder, a, b, "");
    case TL_OP_SUB:
        return LLVMBuildSub(e->builder, a, b, "");
    case TL_OP_MUL:
        return LLVMBuildMul(e->builder, a, b, "");
    case TL_OP_NEG:
        return LLVMBuildNeg(e->builder, a, "");
    case TL_OP_MIN:
    case TL_OP_MAX:
        return call_binary(e, op == TL_OP_MIN ? "llvm.smin" : "llvm.smax", a, b);
    case TL_OP_FLOOR_DIV:
        return divide_down(e, a, b);
    default:
        assert(op == TL_OP_MOD);
        return LLVMBuildSub(e->builder, a, LLVMBuildMul(e->builder, divide_down(e, a, b), b, ""),
                            "");
    }
}

static LLVMValueRef position_op_on_reals(const tl_emitter *e, tl_op op, LLVMValueRef a,
                                         LLVMValueRef b)
{
    LLVMTypeRef integers = integers_like(e, a, 64);
    LLVMValueRef result = tl_emit_position_op(e, op, LLVMBuildFPToSI(e->builder, a, integers, ""),
                                              LLVMBuildFPToSI(e->builder, b, integers, ""));
    return LLVMBuildSIToFP(e->builder, result, LLVMTypeOf(a), "");
}

/* Drops a NaN in b. */
static LLVMValueRef extreme(const tl_emitter *e, bool is_max, LLVMValueRef a, LLVMValueRef b)
{
    if (e->has_min_max)
        return call_binary(e, is_max ? "llvm.maxnum" : "llvm.minnum", a, b);
    return choose(e, tl_emit_compare(e, is_max ? TL_OP_GT : TL_OP_LT, b, a), b, a);
}

/* Flips all but the sign of a negative number, so that the bits rise with it as an integer's do. */
static LLVMValueRef exchange_key(const tl_emitter *e, LLVMValueRef a)
{
    LLVMValueRef bits = bits_of(e, a),
                 flips = bitwise(e, bitwise(e, bits, LLVMAShr, 31), LLVMLShr, 1);
    return from_bits(e, LLVMBuildXor(e->builder, bits, flips, ""));
}

static LLVMValueRef extreme_key(const tl_emitter *e, bool is_max, LLVMValueRef a, LLVMValueRef b)
{
    return from_bits(
        e, tl_emit_position_op(e, is_max ? TL_OP_MAX : TL_OP_MIN, bits_of(e, a), bits_of(e, b)));
}

static LLVMValueRef real_of_truth(const tl_emitter *e, LLVMValueRef truth)
{
    LLVMTypeRef type = reals_like(e, truth, e->dtype == TL_F64);
    return choose(e, truth, tl_emit_real(type, 1), tl_emit_real(type, 0));
}

/* The i1 that real_of_truth made this value of, or NULL. */
static LLVMValueRef truth_behind(LLVMValueRef real)
{
    bool is_truth = LLVMIsASelectInst(real) && LLVMGetOperand(real, 1) == real_like(real, 1) &&
                    LLVMGetOperand(real, 2) == real_like(real, 0);
    return is_truth ? LLVMGetOperand(real, 0) : NULL;
}

static LLVMValueRef emit_if(const tl_emitter *e, LLVMValueRef c, LLVMValueRef a, LLVMValueRef b)
{
    if (truth_behind(c))
        return choose(e, truth_behind(c), a, b);
    LLVMValueRef blend = plus(e, times(e, c, a), times(e, minus(e, real_like(c, 1), c), b));
    return choose(e, holds(e, c, LLVMRealOEQ, 1), a,
                  choose(e, holds(e, c, LLVMRealOEQ, 0), b, blend));
}

static LLVMValueRef emit_bit(const tl_emitter *e, LLVMValueRef truth, LLVMValueRef position)
{
    LLVMValueRef is_set = truth_behind(truth);
    if (!is_set)
        is_set = holds(e, truth, LLVMRealUNE, 0);
    return choose(e, is_set, LLVMBuildShl(e->builder, integer_like(position, 1), position, ""),
                  integer_like(position, 0));
}

/* scale / (1 + exp(x)). The divider works beside the polynomial, so an estimate and a Newton step
 * would only add instructions. */
static LLVMValueRef logistic(const tl_emitter *e, LLVMValueRef scale, LLVMValueRef x)
{
    return over(e, scale, offset_by(e, tl_emit_exp(e, x), 1));
}

/* (1 + tanh(u)) / 2 is sigmoid(2u). */
static LLVMValueRef emit_gelu(const tl_emitter *e, LLVMValueRef x)
{
    double linear = -2 * sqrt(M_2_PI), cubic = 0.044715 * linear;
    return logistic(e, x, times(e, x, offset_by(e, scaled(e, times(e, x, x), cubic), linear)));
}

/* The next whole number down, or up. */
static LLVMValueRef round_toward(const tl_emitter *e, LLVMValueRef x, bool is_up)
{
    LLVMValueRef nearest = tl_emit_nearest_whole(e, x);
    return choose(e, tl_emit_compare(e, is_up ? TL_OP_LT : TL_OP_GT, nearest, x),
                  offset_by(e, nearest, is_up ? 1 : -1), nearest);
}

static LLVMValueRef emit_softplus(const tl_emitter *e, LLVMValueRef x)
{
    LLVMValueRef small = tl_emit_exp(e, LLVMBuildFNeg(e->builder, magnitude(e, x), ""));
    return plus(e, at_least(e, x, 0), tl_emit_log1p(e, small));
}

static LLVMValueRef emit_unary(const tl_emitter *e, tl_op op, LLVMValueRef a)
{
    switch (op) {
    case TL_OP_NEG:
        return LLVMBuildFNeg(e->builder, a, "");
    case TL_OP_ABS:
        return magnitude(e, a);
    case TL_OP_RELU:
        return at_least(e, a, 0);
    case TL_OP_SQRT:
        return call_unary(e, "llvm.sqrt", a);
    case TL_OP_EXP:
        return tl_emit_exp(e, a);
    case TL_OP_LOG:
        return tl_emit_log(e, a);
    case TL_OP_TANH:
        return tl_emit_tanh(e, a);
    case TL_OP_SIGMOID:
        return logistic(e, real_like(a, 1), LLVMBuildFNeg(e->builder, a, ""));
    case TL_OP_SOFTPLUS:
        return emit_softplus(e, a);
    case TL_OP_ERF:
        return tl_emit_erf(e, a);
    case TL_OP_LOG1P:
        return tl_emit_log1p(e, a);
    case TL_OP_EXPM1:
        return tl_emit_expm1(e, a);
    case TL_OP_FLOOR:
    case TL_OP_CEIL:
        return round_toward(e, a, op == TL_OP_CEIL);
    case TL_OP_ROUND:
        return tl_emit_nearest_whole(e, a);
    case TL_OP_SIGN:
        return choose(e, holds(e, a, LLVMRealONE, 0),
                      call_binary(e, "llvm.copysign", real_like(a, 1), a), a);
    case TL_OP_RSQRT:
        return over(e, real_like(a, 1), call_unary(e, "llvm.sqrt", a));
    case TL_OP_SILU:
        return logistic(e, a, LLVMBuildFNeg(e->builder, a, ""));
    case TL_OP_GELU:
        return emit_gelu(e, a);
    case TL_OP_SIN:
    case TL_OP_COS:
        return tl_emit_sine(e, a, op == TL_OP_COS);
    case TL_OP_KEY:
        return exchange_key(e, a);
    case TL_OP_ANY:
        return real_of_truth(e, LLVMBuildIsNotNull(e->builder, a, ""));
    default:
        assert(op == TL_OP_CAST);
        return tl_emit_round(e, a);
    }
}

static LLVMValueRef emit_binary(const tl_emitter *e, tl_op op, LLVMValueRef a, LLVMValueRef b)
{
    switch (op) {
    case TL_OP_ADD:
        return plus(e, a, b);
    case TL_OP_SUB:
        return minus(e, a, b);
    case TL_OP_MUL:
        return times(e, a, b);
    case TL_OP_DIV:
        return over(e, a, b);
    case TL_OP_MIN:
    case TL_OP_MAX:
        return extreme(e, op == TL_OP_MAX, a, b);
    case TL_OP_KEY_MIN:
    case TL_OP_KEY_MAX:
        return extreme_key(e, op == TL_OP_KEY_MAX, a, b);
    case TL_OP_POW:
        return tl_emit_pow(e, a, b);
    case TL_OP_EITHER:
        return minus(e, plus(e, a, b), times(e, a, b));
    case TL_OP_HYPOT:
        return tl_emit_hypot(e, a, b);
    case TL_OP_ANGLE:
        return tl_emit_angle(e, a, b);
    case TL_OP_FLIP:
        return choose(e, holds(e, b, LLVMRealOLT, 0), LLVMBuildFNeg(e->builder, a, ""), a);
    case TL_OP_REMAINDER:
        return tl_emit_remainder(e, a, b);
    case TL_OP_FLOOR_DIV:
    case TL_OP_MOD:
        return position_op_on_reals(e, op, a, b);
    case TL_OP_BIT:
        return emit_bit(e, a, b);
    case TL_OP_BIT_AND:
        return LLVMBuildAnd(e->builder, a, b, "");
    case TL_OP_PAIR:
        return tl_emit_pair(e, a, b);
    case TL_OP_DOT2:
        return tl_emit_add_dot2(e, tl_emit_real(reals_like(e, a, false), -0.0), a, b);
    default:
        return real_of_truth(e, tl_emit_compare(e, op, a, b));
    }
}

LLVMValueRef tl_emit_op(const tl_emitter *e, tl_op op, const LLVMValueRef *args)
{
    if (op == TL_OP_IF)
        return emit_if(e, args[0], args[1], args[2]);
    return tl_op_describe(op)->arity == 1 ? emit_unary(e, op, args[0])
                                          : emit_binary(e, op, args[0], args[1]);
}

LLVMValueRef tl_emit_combine(const tl_emitter *e, tl_reducer reducer, LLVMValueRef so_far,
                             LLVMValueRef value)
{
    switch (reducer) {
    case TL_REDUCE_SUM:
        return plus(e, so_far, value);
    case TL_REDUCE_PROD:
        return times(e, so_far, value);
    case TL_REDUCE_KEY_MAX:
    case TL_REDUCE_KEY_MIN:
        return extreme_key(e, reducer == TL_REDUCE_KEY_MAX, so_far, value);
    case TL_REDUCE_BIT_OR:
        return LLVMBuildOr(e->builder, so_far, value, "");
    default:
        assert(reducer == TL_REDUCE_MAX || reducer == TL_REDUCE_MIN);
        return extreme(e, reducer == TL_REDUCE_MAX, so_far, value);
    }
}
