/* The narrow types in integer arithmetic, which every target has, but for a CPU's own casts of f16.
 * AVX-512's cast to bf16 would not do: it takes the smallest numbers for 0. */
#include <math.h>

#include "backends/codegen/shorthand.h"

enum { FLOAT_DIGITS = 24, FLOAT_BIAS = 127, FLOAT_EXPONENT = 0x7f800000, FLOAT_NAN = 0x7fc00000 };

static bool has_float_range(tl_dtype dtype)
{
    return dtype == TL_BF16 || dtype == TL_TF32;
}

static bool casts_natively(const tl_emitter *e)
{
    return e->dtype == TL_F16 && e->has_f16_casts;
}

static LLVMTypeRef halves_like(const tl_emitter *e, LLVMValueRef shape)
{
    return tl_emit_type_like(LLVMTypeOf(shape), LLVMHalfTypeInContext(e->context));
}

/* The bits of a float, rounded to even at that many digits. Those below them are left over. */
static LLVMValueRef round_bits(const tl_emitter *e, LLVMValueRef real, int digits)
{
    int dropped = FLOAT_DIGITS - digits;
    LLVMValueRef bits = bits_of(e, real);
    LLVMValueRef is_odd = bitwise(e, bitwise(e, bits, LLVMLShr, dropped), LLVMAnd, 1);
    bits =
        LLVMBuildAdd(e->builder, bitwise(e, bits, LLVMAdd, (1 << (dropped - 1)) - 1), is_odd, "");
    return choose(e, holds(e, real, LLVMRealUNO, 0), integer_like(bits, FLOAT_NAN), bits);
}

/* Adding `rounder` to the magnitude leaves, in `sum`, just the digits that f16 or fp8 keeps. */
typedef struct {
    LLVMValueRef rounder, sum;
} short_rounding;

static short_rounding round_short(const tl_emitter *e, LLVMValueRef real)
{
    const tl_dtype_info *type = tl_dtype_describe(e->dtype);
    double limit = e->dtype == TL_FP8 ? type->largest : 0x1p16; /* which encodes as infinity */
    LLVMValueRef size = at_most(e, magnitude(e, real), limit);
    LLVMValueRef power = from_bits(e, bitwise(e, bits_of(e, size), LLVMAnd, FLOAT_EXPONENT));
    LLVMValueRef rounder = scaled(e, at_least(e, power, ldexp(1, type->lowest_exponent)),
                                  ldexp(1, FLOAT_DIGITS - type->operand_digits));
    return (short_rounding){rounder, plus(e, size, rounder)};
}

LLVMValueRef tl_emit_round(const tl_emitter *e, LLVMValueRef real)
{
    const tl_dtype_info *type = tl_dtype_describe(e->dtype);
    if (!tl_type_is_narrow(e->dtype))
        return real;
    if (casts_natively(e))
        return tl_emit_widen(e, tl_emit_narrow(e, real));
    if (has_float_range(e->dtype))
        return from_bits(e, bitwise(e, round_bits(e, real, type->operand_digits), LLVMAnd,
                                    -(1 << (FLOAT_DIGITS - type->operand_digits))));
    short_rounding rounding = round_short(e, real);
    LLVMValueRef size = minus(e, rounding.sum, rounding.rounder);
    if (e->dtype == TL_F16)
        size =
            choose(e, holds(e, size, LLVMRealOGT, type->largest), real_like(size, INFINITY), size);
    return call_binary(e, "llvm.copysign", size, real);
}

static LLVMValueRef encode_short(const tl_emitter *e, LLVMValueRef real)
{
    const tl_dtype_info *type = tl_dtype_describe(e->dtype);
    int dropped = FLOAT_DIGITS - type->operand_digits, width = 8 * type->operand_size;
    int64_t sign_bit = INT64_C(1) << (width - 1);
    int64_t lowest = (int64_t)(FLOAT_BIAS + type->lowest_exponent + dropped)
                     << (type->operand_digits - 1);
    short_rounding rounding = round_short(e, real);
    LLVMValueRef rounder = bits_of(e, rounding.rounder);
    LLVMValueRef digits = LLVMBuildSub(e->builder, bits_of(e, rounding.sum), rounder, "");
    LLVMValueRef exponent = bitwise(e, bitwise(e, rounder, LLVMLShr, dropped), LLVMSub, lowest);
    LLVMValueRef code = LLVMBuildAdd(e->builder, digits, exponent, "");
    code = choose(e, holds(e, real, LLVMRealUNO, 0), integer_like(code, sign_bit - 1), code);
    LLVMValueRef sign = bitwise(e, bits_of(e, real), LLVMLShr, 32 - width);
    return LLVMBuildOr(e->builder, code, bitwise(e, sign, LLVMAnd, sign_bit), "");
}

static LLVMValueRef decode_short(const tl_emitter *e, LLVMValueRef code)
{
    const tl_dtype_info *type = tl_dtype_describe(e->dtype);
    int fraction_bits = type->operand_digits - 1, width = 8 * type->operand_size;
    int64_t sign_bit = INT64_C(1) << (width - 1);
    LLVMValueRef size = bitwise(e, code, LLVMAnd, sign_bit - 1);
    LLVMValueRef bits = bitwise(e, size, LLVMShl, FLOAT_DIGITS - type->operand_digits);
    bits = bitwise(e, bits, LLVMAdd,
                   (int64_t)(FLOAT_BIAS + type->lowest_exponent - 1) << (FLOAT_DIGITS - 1));
    LLVMValueRef is_finite =
        tl_emit_compare(e, TL_OP_LT, size, integer_like(size, e->dtype == TL_FP8 ? 0x7f : 0x7c00));
    bits = choose(e, is_finite, bits, bitwise(e, bits, LLVMOr, FLOAT_EXPONENT));

    LLVMValueRef subnormal = LLVMBuildSIToFP(e->builder, size, reals_like(e, size, false), "");
    subnormal = scaled(e, subnormal, ldexp(1, type->lowest_exponent - fraction_bits));
    LLVMValueRef is_normal =
        tl_emit_compare(e, TL_OP_GE, size, integer_like(size, 1 << fraction_bits));
    bits = choose(e, is_normal, bits, bits_of(e, subnormal));
    LLVMValueRef sign = bitwise(e, bitwise(e, code, LLVMAnd, sign_bit), LLVMShl, 32 - width);
    return from_bits(e, LLVMBuildOr(e->builder, bits, sign, ""));
}

LLVMTypeRef tl_emit_narrow_type(const tl_emitter *e)
{
    return LLVMIntTypeInContext(e->context, 8U * tl_dtype_describe(e->dtype)->operand_size);
}

LLVMValueRef tl_emit_narrow(const tl_emitter *e, LLVMValueRef real)
{
    if (e->dtype == TL_TF32)
        return bits_of(e, tl_emit_round(e, real));
    LLVMTypeRef stored = tl_emit_type_like(LLVMTypeOf(real), tl_emit_narrow_type(e));
    if (casts_natively(e))
        return LLVMBuildBitCast(
            e->builder, LLVMBuildFPTrunc(e->builder, real, halves_like(e, real), ""), stored, "");
    LLVMValueRef code = e->dtype == TL_BF16 ? bitwise(e, round_bits(e, real, 8), LLVMLShr, 16)
                                            : encode_short(e, real);
    return LLVMBuildTrunc(e->builder, code, stored, "");
}

LLVMValueRef tl_emit_widen(const tl_emitter *e, LLVMValueRef stored)
{
    if (e->dtype == TL_TF32)
        return from_bits(e, stored);
    if (casts_natively(e))
        return LLVMBuildFPExt(e->builder,
                              LLVMBuildBitCast(e->builder, stored, halves_like(e, stored), ""),
                              reals_like(e, stored, false), "");
    LLVMValueRef code = LLVMBuildZExt(e->builder, stored, integers_like(e, stored, 32), "");
    return e->dtype == TL_BF16 ? from_bits(e, bitwise(e, code, LLVMShl, 16))
                               : decode_short(e, code);
}

LLVMValueRef tl_emit_pair(const tl_emitter *e, LLVMValueRef low, LLVMValueRef high)
{
    return LLVMBuildOr(e->builder, bitwise(e, round_bits(e, low, 8), LLVMLShr, 16),
                       bitwise(e, round_bits(e, high, 8), LLVMAnd, -0x10000), "");
}

static LLVMValueRef add_dot2_natively(const tl_emitter *e, const char *name, LLVMValueRef so_far,
                                      LLVMValueRef a, LLVMValueRef b)
{
    LLVMTypeRef halves =
        LLVMVectorType(LLVMBFloatTypeInContext(e->context), 2 * lane_count(LLVMTypeOf(a)));
    LLVMValueRef args[] = {so_far, LLVMBuildBitCast(e->builder, a, halves, ""),
                           LLVMBuildBitCast(e->builder, b, halves, "")};
    return tl_emit_intrinsic(e, name, NULL, 0, args, 3);
}

LLVMValueRef tl_emit_add_dot2(const tl_emitter *e, LLVMValueRef so_far, LLVMValueRef a,
                              LLVMValueRef b)
{
    unsigned lanes = lane_count(LLVMTypeOf(a));
    if (e->has_bf16_dot && lanes == 16)
        return add_dot2_natively(e, "llvm.x86.avx512bf16.dpbf16ps.512", so_far, a, b);
    if (e->has_bf16_dot && lanes == 8)
        return add_dot2_natively(e, "llvm.x86.avx512bf16.dpbf16ps.256", so_far, a, b);
    LLVMValueRef low = times(e, from_bits(e, bitwise(e, a, LLVMShl, 16)),
                             from_bits(e, bitwise(e, b, LLVMShl, 16)));
    LLVMValueRef high = times(e, from_bits(e, bitwise(e, a, LLVMAnd, -0x10000)),
                              from_bits(e, bitwise(e, b, LLVMAnd, -0x10000)));
    return plus(e, plus(e, so_far, low), high);
}
