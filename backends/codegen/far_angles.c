#include "backends/codegen/far_angles.h"

#include <math.h>

#include "backends/codegen/helpers.h"
#include "backends/codegen/shorthand.h"
#include "support/arena.h"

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
static LLVMValueRef reduce_far_angle(const tl_emitter *e, LLVMValueRef x)
{
    enum { FRACTION_BITS = 52, EXPONENT_OF_UNITS = 1075 };
    LLVMBuilderRef b = e->builder;
    LLVMValueRef bits = bits_of(e, magnitude(e, x));
    int64_t hidden_bit = INT64_C(1) << FRACTION_BITS;
    LLVMValueRef m = bitwise(e, bitwise(e, bits, LLVMAnd, hidden_bit - 1), LLVMOr, hidden_bit);
    LLVMValueRef window = window_at(
        e, bitwise(e, bitwise(e, bits, LLVMLShr, FRACTION_BITS), LLVMAdd, 64 - EXPONENT_OF_UNITS));
    LLVMValueRef turns = LLVMBuildMul(b, LLVMBuildZExt(b, m, LLVMTypeOf(window), ""), window, "");
    turns = LLVMBuildTrunc(b, bitwise(e, turns, LLVMLShr, 64), LLVMTypeOf(bits), "");
    LLVMValueRef angle =
        times(e, LLVMBuildSIToFP(b, turns, LLVMTypeOf(x), ""),
              call_binary(e, "llvm.copysign", real_like(x, 2 * M_PI * 0x1p-64), x));
    return choose(e, holds(e, magnitude(e, x), LLVMRealOLT, INFINITY), angle, x);
}

static LLVMValueRef reduce_each_lane(const tl_emitter *e, LLVMValueRef x)
{
    if (LLVMTypeOf(x) == element_type(LLVMTypeOf(x)))
        return reduce_far_angle(e, x);
    for (unsigned i = 0; i < lane_count(LLVMTypeOf(x)); i++) {
        LLVMValueRef lane = tl_emit_integer(LLVMInt32TypeInContext(e->context), i);
        LLVMValueRef angle = tl_emit_cold_call(e, "far_angle", reduce_far_angle,
                                               LLVMBuildExtractElement(e->builder, x, lane, ""));
        x = LLVMBuildInsertElement(e->builder, x, angle, lane, "");
    }
    return x;
}

LLVMValueRef tl_emit_near_angles(const tl_emitter *e, LLVMValueRef x)
{
    return tl_emit_unless_far(e, &(tl_far_case){"far_angles", 0x1p50, reduce_each_lane}, x, x);
}
