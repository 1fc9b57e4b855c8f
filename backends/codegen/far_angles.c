#include "backends/codegen/far_angles.h"

#include <math.h>
#include <stdio.h>

#include "backends/codegen/machine.h"
#include "backends/codegen/shorthand.h"
#include "support/arena.h"

#define FAR_ANGLE 0x1p50

/* The bits of 1 / (2 pi), from 64 places before the point. */
static const uint64_t turns_per_radian[] = {0,
                                            0x28be60db9391054a,
                                            0x7f09d5f47d4d3770,
                                            0x36d8a5664f10e410,
                                            0x7f9458eaf7aef158,
                                            0x6dc91b8e909374b8,
                                            0x01924bba82746487,
                                            0x3f877ac72c4a69cf,
                                            0xba208d7d4baed121,
                                            0x3a671c09ad17df90,
                                            0x4e64758e60d4ce7d,
                                            0x272117e2ef7e4a0e,
                                            0xc7fe25fff7816603,
                                            0xfbcbc462d6829b47,
                                            0xdb4d9fb3c9f2c26d,
                                            0xd3d18fd9a797fa8b,
                                            0x5d49eeb1faf97c5e,
                                            0xcf41ce7de294a4ba,
                                            0x9afed7ec47e35742};

/* Starts an internal function of one value, with a builder of its own. */
static LLVMValueRef begin_function(tl_emitter *e, const char *name, LLVMTypeRef type,
                                   const char *attribute)
{
    LLVMValueRef function =
        LLVMAddFunction(e->module, name, LLVMFunctionType(type, &type, 1, false));
    LLVMSetLinkage(function, LLVMInternalLinkage);
    tl_llvm_add_attribute(function, LLVMAttributeFunctionIndex, "nounwind", 0);
    tl_llvm_add_attribute(function, LLVMAttributeFunctionIndex, attribute, 0);
    e->builder = LLVMCreateBuilderInContext(e->context);
    LLVMPositionBuilderAtEnd(e->builder, LLVMAppendBasicBlockInContext(e->context, function, ""));
    return function;
}

static LLVMValueRef call(const tl_emitter *e, LLVMValueRef function, LLVMValueRef argument)
{
    return LLVMBuildCall2(e->builder, LLVMGlobalGetValueType(function), function, &argument, 1, "");
}

static LLVMValueRef is_far(const tl_emitter *e, LLVMValueRef x)
{
    return LLVMBuildAnd(e->builder, holds(e, magnitude(e, x), LLVMRealOGE, FAR_ANGLE),
                        holds(e, magnitude(e, x), LLVMRealOLT, INFINITY), "");
}

/* The 128 bits of the table from that place on. Selecting them needs no memory of any kind. */
static LLVMValueRef window_at(const tl_emitter *e, LLVMValueRef place)
{
    LLVMBuilderRef b = e->builder;
    LLVMTypeRef word = LLVMTypeOf(place), wide = LLVMIntTypeInContext(e->context, 128);
    LLVMValueRef first = bitwise(e, place, LLVMLShr, 6), words[3], halves[2];
    for (int i = 0; i < 3; i++) {
        words[i] = LLVMConstNull(word);
        for (int k = 0; k + 2 < TL_COUNT(turns_per_radian); k++)
            words[i] = choose(e, LLVMBuildICmp(b, LLVMIntEQ, first, integer_like(first, k), ""),
                              LLVMConstInt(word, turns_per_radian[k + i], false), words[i]);
    }
    for (int i = 0; i < 2; i++)
        halves[i] =
            LLVMBuildZExt(b,
                          tl_emit_intrinsic(e, "llvm.fshl", &word, 1,
                                            (LLVMValueRef[]){words[i], words[i + 1], place}, 3),
                          wide, "");
    return LLVMBuildOr(b, bitwise(e, halves[0], LLVMShl, 64), halves[1], "");
}

/* With x = m 2^n, the bits of the table before place n only make whole turns, so they are skipped.
 */
static LLVMValueRef reducing_function(const tl_emitter *caller)
{
    enum { FRACTION_BITS = 52, EXPONENT_OF_UNITS = 1075 };
    LLVMValueRef function = LLVMGetNamedFunction(caller->module, "reduce_far_angle");
    if (function)
        return function;
    tl_emitter own = *caller, *e = &own;
    function = begin_function(e, "reduce_far_angle", LLVMDoubleTypeInContext(e->context), "cold");
    LLVMBuilderRef b = e->builder;
    LLVMValueRef x = LLVMGetParam(function, 0), bits = bits_of(e, magnitude(e, x));
    int64_t hidden_bit = INT64_C(1) << FRACTION_BITS;
    LLVMValueRef m = bitwise(e, bitwise(e, bits, LLVMAnd, hidden_bit - 1), LLVMOr, hidden_bit);
    LLVMValueRef window = window_at(
        e, bitwise(e, bitwise(e, bits, LLVMLShr, FRACTION_BITS), LLVMAdd, 64 - EXPONENT_OF_UNITS));
    LLVMValueRef turns = LLVMBuildMul(b, LLVMBuildZExt(b, m, LLVMTypeOf(window), ""), window, "");
    turns = LLVMBuildTrunc(b, bitwise(e, turns, LLVMLShr, 64), LLVMTypeOf(bits), "");
    LLVMValueRef angle =
        times(e, LLVMBuildSIToFP(b, turns, LLVMTypeOf(x), ""),
              call_binary(e, "llvm.copysign", real_like(x, 2 * M_PI * 0x1p-64), x));
    LLVMBuildRet(b, choose(e, is_far(e, x), angle, x));
    LLVMDisposeBuilder(b);
    return function;
}

static LLVMValueRef reduce_each_lane(const tl_emitter *e, LLVMValueRef x)
{
    LLVMValueRef reduce = reducing_function(e), result = x;
    if (LLVMTypeOf(x) == element_type(LLVMTypeOf(x)))
        return call(e, reduce, x);
    for (unsigned i = 0; i < lane_count(LLVMTypeOf(x)); i++) {
        LLVMValueRef lane = tl_emit_integer(LLVMInt32TypeInContext(e->context), i);
        result = LLVMBuildInsertElement(
            e->builder, result, call(e, reduce, LLVMBuildExtractElement(e->builder, x, lane, "")),
            lane, "");
    }
    return result;
}

/* The branch stands in a function to be inlined, since the caller may be writing into the middle of
 * a block. */
static LLVMValueRef testing_function(const tl_emitter *caller, LLVMTypeRef type)
{
    char name[32];
    bool is_vector = type != element_type(type);
    snprintf(name, sizeof name, "near_angles_%u", is_vector ? lane_count(type) : 0);
    LLVMValueRef function = LLVMGetNamedFunction(caller->module, name);
    if (function)
        return function;
    tl_emitter own = *caller, *e = &own;
    function = begin_function(e, name, type, "alwaysinline");
    LLVMValueRef x = LLVMGetParam(function, 0),
                 any = holds(e, magnitude(e, x), LLVMRealOGE, FAR_ANGLE);
    if (is_vector)
        any = tl_emit_intrinsic(e, "llvm.vector.reduce.or", (LLVMTypeRef[]){LLVMTypeOf(any)}, 1,
                                &any, 1);
    LLVMBasicBlockRef far = LLVMAppendBasicBlockInContext(e->context, function, ""),
                      near = LLVMAppendBasicBlockInContext(e->context, function, "");
    LLVMBuildCondBr(e->builder, any, far, near);
    LLVMPositionBuilderAtEnd(e->builder, far);
    LLVMBuildRet(e->builder, reduce_each_lane(e, x));
    LLVMPositionBuilderAtEnd(e->builder, near);
    LLVMBuildRet(e->builder, x);
    LLVMDisposeBuilder(e->builder);
    return function;
}

LLVMValueRef tl_emit_near_angles(const tl_emitter *e, LLVMValueRef x)
{
    return call(e, testing_function(e, LLVMTypeOf(x)), x);
}
