/* Short names for single instructions, so that this folder's formulas read as formulas. */
#pragma once

#include "backends/codegen/arithmetic.h"

static inline LLVMTypeRef element_type(LLVMTypeRef type)
{
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetElementType(type) : type;
}

static inline unsigned lane_count(LLVMTypeRef type)
{
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetVectorSize(type) : 1;
}

static inline bool is_double(LLVMValueRef value)
{
    return LLVMGetTypeKind(element_type(LLVMTypeOf(value))) == LLVMDoubleTypeKind;
}

static inline LLVMValueRef real_like(LLVMValueRef model, double value)
{
    return tl_emit_real(LLVMTypeOf(model), value);
}

static inline LLVMValueRef integer_like(LLVMValueRef model, int64_t value)
{
    return tl_emit_integer(LLVMTypeOf(model), value);
}

static inline LLVMTypeRef integers_like(const tl_emitter *e, LLVMValueRef shape, unsigned bits)
{
    return tl_emit_type_like(LLVMTypeOf(shape), LLVMIntTypeInContext(e->context, bits));
}

static inline LLVMTypeRef reals_like(const tl_emitter *e, LLVMValueRef shape, bool doubles)
{
    return tl_emit_type_like(LLVMTypeOf(shape), doubles ? LLVMDoubleTypeInContext(e->context)
                                                        : LLVMFloatTypeInContext(e->context));
}

static inline LLVMValueRef may_contract(LLVMValueRef value)
{
    if (LLVMIsAInstruction(value))
        LLVMSetFastMathFlags(value, LLVMFastMathAllowContract);
    return value;
}

static inline LLVMValueRef plus(const tl_emitter *e, LLVMValueRef a, LLVMValueRef b)
{
    return may_contract(LLVMBuildFAdd(e->builder, a, b, ""));
}

static inline LLVMValueRef minus(const tl_emitter *e, LLVMValueRef a, LLVMValueRef b)
{
    return may_contract(LLVMBuildFSub(e->builder, a, b, ""));
}

static inline LLVMValueRef times(const tl_emitter *e, LLVMValueRef a, LLVMValueRef b)
{
    return may_contract(LLVMBuildFMul(e->builder, a, b, ""));
}

static inline LLVMValueRef over(const tl_emitter *e, LLVMValueRef a, LLVMValueRef b)
{
    return LLVMBuildFDiv(e->builder, a, b, "");
}

static inline LLVMValueRef scaled(const tl_emitter *e, LLVMValueRef a, double factor)
{
    return times(e, a, real_like(a, factor));
}

static inline LLVMValueRef offset_by(const tl_emitter *e, LLVMValueRef a, double term)
{
    return plus(e, a, real_like(a, term));
}

/* a * factor + b, rounded once. */
static inline LLVMValueRef fused(const tl_emitter *e, LLVMValueRef a, double factor, LLVMValueRef b)
{
    return tl_emit_intrinsic(e, "llvm.fma", (LLVMTypeRef[]){LLVMTypeOf(a)}, 1,
                             (LLVMValueRef[]){a, real_like(a, factor), b}, 3);
}

static inline LLVMValueRef choose(const tl_emitter *e, LLVMValueRef condition, LLVMValueRef a,
                                  LLVMValueRef b)
{
    return LLVMBuildSelect(e->builder, condition, a, b, "");
}

static inline LLVMValueRef holds(const tl_emitter *e, LLVMValueRef a, LLVMRealPredicate relation,
                                 double b)
{
    return LLVMBuildFCmp(e->builder, relation, a, real_like(a, b), "");
}

/* Both keep a NaN. */
static inline LLVMValueRef at_least(const tl_emitter *e, LLVMValueRef a, double low)
{
    return choose(e, holds(e, a, LLVMRealOLT, low), real_like(a, low), a);
}

static inline LLVMValueRef at_most(const tl_emitter *e, LLVMValueRef a, double high)
{
    return choose(e, holds(e, a, LLVMRealOGT, high), real_like(a, high), a);
}

static inline LLVMValueRef call_unary(const tl_emitter *e, const char *name, LLVMValueRef a)
{
    return tl_emit_intrinsic(e, name, (LLVMTypeRef[]){LLVMTypeOf(a)}, 1, &a, 1);
}

static inline LLVMValueRef call_binary(const tl_emitter *e, const char *name, LLVMValueRef a,
                                       LLVMValueRef b)
{
    return tl_emit_intrinsic(e, name, (LLVMTypeRef[]){LLVMTypeOf(a)}, 1, (LLVMValueRef[]){a, b}, 2);
}

static inline LLVMValueRef magnitude(const tl_emitter *e, LLVMValueRef a)
{
    return call_unary(e, "llvm.fabs", a);
}

static inline LLVMValueRef bits_of(const tl_emitter *e, LLVMValueRef real)
{
    return LLVMBuildBitCast(e->builder, real, integers_like(e, real, is_double(real) ? 64 : 32),
                            "");
}

static inline LLVMValueRef from_bits(const tl_emitter *e, LLVMValueRef bits)
{
    bool doubles = LLVMGetIntTypeWidth(element_type(LLVMTypeOf(bits))) == 64;
    return LLVMBuildBitCast(e->builder, bits, reals_like(e, bits, doubles), "");
}

/* An integer instruction whose second operand is a constant. */
static inline LLVMValueRef bitwise(const tl_emitter *e, LLVMValueRef a, LLVMOpcode op, int64_t b)
{
    return LLVMBuildBinOp(e->builder, op, a, integer_like(a, b), "");
}
