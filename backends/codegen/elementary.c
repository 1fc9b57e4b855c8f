#include "backends/codegen/elementary.h"

#include <float.h>
#include <math.h>

#include "backends/codegen/coefficients.h"
#include "backends/codegen/far_angles.h"
#include "backends/codegen/helpers.h"
#include "backends/codegen/shorthand.h"
#include "support/arena.h"

typedef struct {
    int fraction_bits, bias;
    double smallest;                /* normal number */
    double exp_lowest, exp_highest; /* where exp has come to 0, and to infinity */
} format;

static const format *format_of(LLVMValueRef real)
{
    static const format formats[2] = {{23, 127, FLT_MIN, -87.25, 89},
                                      {52, 1023, DBL_MIN, -708.25, 710}};
    return &formats[is_double(real)];
}

/* Adding this rounds a number to a whole one, which then stands in the sum's lowest bits. */
static double rounder_for(LLVMValueRef real)
{
    return ldexp(1.5, format_of(real)->fraction_bits);
}

static LLVMValueRef evaluate(const tl_emitter *e, const polynomial series[2], double scale,
                             LLVMValueRef x)
{
    const polynomial *p = &series[is_double(x)];
    LLVMValueRef sum = real_like(x, scale * p->coefficients[0]);
    for (int i = 1; i < p->count; i++)
        sum = offset_by(e, times(e, sum, x), scale * p->coefficients[i]);
    return sum;
}

/* x = n ln(2) + rest. */
typedef struct {
    LLVMValueRef n, rest;
    LLVMValueRef biased; /* its lowest bits count n's steps */
} exponent_split;

/* With n a multiple of `step`, which is a power of two. */
static exponent_split split_in_steps(const tl_emitter *e, LLVMValueRef x, double step, int bias)
{
    double rounder = step * (rounder_for(x) + bias);
    exponent_split split = {.rest = x, .biased = offset_by(e, scaled(e, x, M_LOG2E), rounder)};
    split.n = offset_by(e, split.biased, -rounder);
    for (int i = 0; i < 2; i++)
        split.rest = plus(e, split.rest, scaled(e, split.n, -LN2_PARTS[is_double(x)][i]));
    return split;
}

static exponent_split split_exponent(const tl_emitter *e, LLVMValueRef x)
{
    return split_in_steps(e, x, 1, format_of(x)->bias - 1);
}

/* 2^(n-1), which is finite for the highest n and 0 for the lowest. */
static LLVMValueRef half_power_of_two(const tl_emitter *e, exponent_split split)
{
    return from_bits(
        e, bitwise(e, bits_of(e, split.biased), LLVMShl, format_of(split.n)->fraction_bits));
}

/* scale * exp(rest) */
static LLVMValueRef exp_near_zero(const tl_emitter *e, LLVMValueRef rest, double scale)
{
    return offset_by(e, times(e, evaluate(e, EXP_SERIES, scale, rest), rest), scale);
}

/* value * 2^floor(n) on AVX-512; or 0 for an x whose exponential is, which avoids subnormals. */
static LLVMValueRef scale_by_power(const tl_emitter *e, LLVMValueRef value, LLVMValueRef n,
                                   LLVMValueRef x)
{
    enum { CURRENT_ROUNDING = 4 };
    LLVMTypeRef mask = LLVMIntTypeInContext(e->context, lane_count(LLVMTypeOf(x)));
    LLVMValueRef is_kept = holds(e, x, LLVMRealUGT, format_of(x)->exp_lowest);
    LLVMValueRef args[] = {value, n, real_like(x, 0),
                           LLVMBuildBitCast(e->builder, is_kept, mask, ""),
                           tl_emit_integer(LLVMInt32TypeInContext(e->context), CURRENT_ROUNDING)};
    const char *name =
        is_double(x) ? "llvm.x86.avx512.mask.scalef.pd.512" : "llvm.x86.avx512.mask.scalef.ps.512";
    return tl_emit_intrinsic(e, name, NULL, 0, args, 5);
}

/* Of 16 floats. Two registers hold 2 to the power of n's fraction, so a quadratic is enough for the
 * rest. That is never negative, and scalef by infinity is infinite, so x needs no upper limit. */
static LLVMValueRef exp_by_table(const tl_emitter *e, LLVMValueRef x)
{
    enum { LANES = 16, STEPS = 2 * LANES };
    LLVMValueRef powers[STEPS];
    for (int i = 0; i < STEPS; i++)
        powers[i] = tl_emit_real(element_type(LLVMTypeOf(x)), exp2((double)i / STEPS));
    exponent_split split = split_in_steps(e, x, 1.0 / STEPS, 0);
    LLVMValueRef args[] = {LLVMConstVector(powers, LANES), bits_of(e, split.biased),
                           LLVMConstVector(powers + LANES, LANES)};
    LLVMValueRef power =
        tl_emit_intrinsic(e, "llvm.x86.avx512.vpermi2var.ps.512", NULL, 0, args, 3);
    double widest = M_LN2 / STEPS / 2; /* this slope evens out the error of the missing cube */
    LLVMValueRef slope = offset_by(e, scaled(e, split.rest, 0.5), 1 + widest * widest / 8);
    return scale_by_power(e, plus(e, times(e, slope, times(e, split.rest, power)), power), split.n,
                          x);
}

/* The GPU's own 2^t, corrected for the rounding of t. */
static LLVMValueRef exp_by_ex2(const tl_emitter *e, LLVMValueRef x)
{
    LLVMValueRef t = scaled(e, x, M_LOG2E), rest = fused(e, t, -M_LN2, x);
    rest = plus(e, rest, scaled(e, t, (float)M_LN2 - M_LN2));
    LLVMValueRef power = tl_emit_intrinsic(e, "llvm.nvvm.ex2.approx.ftz.f", NULL, 0, &t, 1);
    return times(e, power, offset_by(e, rest, 1));
}

LLVMValueRef tl_emit_exp(const tl_emitter *e, LLVMValueRef x)
{
    const format *f = format_of(x);
    unsigned lanes = lane_count(LLVMTypeOf(x));
    if (e->has_avx512 && lanes == 16 && !is_double(x))
        return exp_by_table(e, x);
    x = at_most(e, x, f->exp_highest);
    if (e->has_avx512 && lanes == 8 && is_double(x)) {
        exponent_split split = split_exponent(e, x);
        return scale_by_power(e, exp_near_zero(e, split.rest, 1), split.n, x);
    }
    if (e->is_gpu && LLVMGetTypeKind(LLVMTypeOf(x)) == LLVMFloatTypeKind)
        return exp_by_ex2(e, at_least(e, x, f->exp_lowest - 1));
    exponent_split split = split_exponent(e, at_least(e, x, f->exp_lowest));
    return times(e, exp_near_zero(e, split.rest, 2), half_power_of_two(e, split));
}

/* (exp(x) - 1) / 2, for an x whose exponential is neither 0 nor far past the largest number. */
static LLVMValueRef half_expm1(const tl_emitter *e, LLVMValueRef x)
{
    exponent_split split = split_exponent(e, x);
    LLVMValueRef r = split.rest;
    LLVMValueRef near = times(e, r, offset_by(e, times(e, r, evaluate(e, EXPM1_SERIES, 1, r)), 1));
    LLVMValueRef half = half_power_of_two(e, split);
    return plus(e, times(e, half, near), offset_by(e, half, -0.5));
}

LLVMValueRef tl_emit_expm1(const tl_emitter *e, LLVMValueRef x)
{
    LLVMValueRef half = half_expm1(e, at_least(e, at_most(e, x, format_of(x)->exp_highest), -40));
    return call_binary(e, "llvm.copysign", plus(e, half, half), x);
}

/* tanh |x| = m / (m + 2) with m = exp(2|x|) - 1, which cancels nothing near 0. */
LLVMValueRef tl_emit_tanh(const tl_emitter *e, LLVMValueRef x)
{
    LLVMValueRef half = half_expm1(e, scaled(e, at_most(e, magnitude(e, x), 20), 2));
    return call_binary(e, "llvm.copysign", over(e, half, offset_by(e, half, 1)), x);
}

LLVMValueRef tl_emit_erf(const tl_emitter *e, LLVMValueRef x)
{
    LLVMValueRef size = at_most(e, magnitude(e, x), is_double(x) ? 6 : 4);
    LLVMValueRef square = times(e, size, size);
    LLVMValueRef near = times(e, size, evaluate(e, ERF_SERIES, 1, square));
    LLVMValueRef t = offset_by(e, over(e, real_like(x, 4), offset_by(e, size, 2)), -1);
    LLVMValueRef tail =
        times(e, evaluate(e, ERFC_SERIES, -1, t), tl_emit_exp(e, scaled(e, square, -1)));
    LLVMValueRef value = choose(e, holds(e, size, LLVMRealOGT, 1), offset_by(e, tail, 1), near);
    return call_binary(e, "llvm.copysign", value, x);
}

/* Two sizes: the larger, and the smaller as a share of it. */
typedef struct {
    LLVMValueRef larger, ratio, is_steep;
} sides;

static sides sides_of(const tl_emitter *e, LLVMValueRef x, LLVMValueRef y)
{
    x = magnitude(e, x), y = magnitude(e, y);
    sides s = {.is_steep = tl_emit_compare(e, TL_OP_GT, y, x)};
    s.larger = choose(e, s.is_steep, y, x);
    LLVMValueRef ratio = over(e, choose(e, s.is_steep, x, y), s.larger);
    LLVMValueRef of_equals = choose(e, holds(e, x, LLVMRealOEQ, 0), x, real_like(x, 1));
    s.ratio = choose(e, tl_emit_compare(e, TL_OP_EQ, x, y), of_equals, ratio);
    return s;
}

LLVMValueRef tl_emit_hypot(const tl_emitter *e, LLVMValueRef x, LLVMValueRef y)
{
    sides s = sides_of(e, x, y);
    return times(e, s.larger,
                 call_unary(e, "llvm.sqrt", offset_by(e, times(e, s.ratio, s.ratio), 1)));
}

LLVMValueRef tl_emit_angle(const tl_emitter *e, LLVMValueRef x, LLVMValueRef y)
{
    sides s = sides_of(e, x, y);
    LLVMValueRef is_turned = holds(e, s.ratio, LLVMRealOGT, M_SQRT2 - 1); /* back by pi / 4 */
    LLVMValueRef t =
        choose(e, is_turned, over(e, offset_by(e, s.ratio, -1), offset_by(e, s.ratio, 1)), s.ratio);
    LLVMValueRef square = times(e, t, t);
    LLVMValueRef angle =
        plus(e, t, times(e, times(e, t, square), evaluate(e, ATAN_SERIES, 1, square)));
    angle = choose(e, is_turned, offset_by(e, angle, M_PI_4), angle);
    angle = choose(e, s.is_steep, minus(e, real_like(x, M_PI_2), angle), angle);
    angle = choose(e, holds(e, x, LLVMRealOLT, 0), minus(e, real_like(x, M_PI), angle), angle);
    return choose(e, holds(e, y, LLVMRealOLT, 0), LLVMBuildFNeg(e->builder, angle, ""), angle);
}

/* LLVM's own rounding would call a library on a CPU that has no instruction for it. */
LLVMValueRef tl_emit_nearest_whole(const tl_emitter *e, LLVMValueRef x)
{
    double all_whole = ldexp(1, format_of(x)->fraction_bits);
    LLVMValueRef size = magnitude(e, x);
    LLVMValueRef rounded = offset_by(e, offset_by(e, size, all_whole), -all_whole);
    return choose(e, holds(e, size, LLVMRealOLT, all_whole),
                  call_binary(e, "llvm.copysign", rounded, x), x);
}

/* x = 2^n (1 + f), and log(1 + f) = 2s + tail with s = f / (2 + f). */
typedef struct {
    LLVMValueRef n, f, s, tail;
} logarithm_split;

static logarithm_split split_logarithm(const tl_emitter *e, LLVMValueRef x)
{
    int fraction_bits = format_of(x)->fraction_bits;
    LLVMValueRef is_subnormal = holds(e, x, LLVMRealOLT, format_of(x)->smallest);
    LLVMValueRef bits = bits_of(e, choose(e, is_subnormal, scaled(e, x, 0x1p60), x));
    LLVMValueRef excess = LLVMBuildSub(e->builder, bits, bits_of(e, real_like(x, M_SQRT1_2)), "");
    LLVMValueRef n = bitwise(e, excess, LLVMAShr, fraction_bits);
    LLVMValueRef reduced =
        LLVMBuildSub(e->builder, bits, bitwise(e, n, LLVMShl, fraction_bits), "");

    logarithm_split split = {.f = offset_by(e, from_bits(e, reduced), -1)};
    n = LLVMBuildTruncOrBitCast(e->builder, n, integers_like(e, n, 32), "");
    n = LLVMBuildSIToFP(e->builder, n, LLVMTypeOf(x), "");
    split.n = choose(e, is_subnormal, offset_by(e, n, -60), n);
    split.s = over(e, split.f, offset_by(e, split.f, 2));
    LLVMValueRef square = times(e, split.s, split.s);
    split.tail = times(e, times(e, split.s, square), evaluate(e, LOG_SERIES, 1, square));
    return split;
}

static LLVMValueRef join_logarithm(const tl_emitter *e, LLVMValueRef x, logarithm_split split)
{
    const double *ln2 = LN2_PARTS[is_double(x)];
    LLVMValueRef sum = plus(e, split.tail, scaled(e, split.n, ln2[1]));
    sum = plus(e, plus(e, sum, scaled(e, split.s, 2)), scaled(e, split.n, ln2[0]));
    sum = choose(e, holds(e, x, LLVMRealOLT, INFINITY), sum, x);
    sum = choose(e, holds(e, x, LLVMRealOLT, 0), real_like(x, NAN), sum);
    return choose(e, holds(e, x, LLVMRealOEQ, 0), real_like(x, -INFINITY), sum);
}

LLVMValueRef tl_emit_log(const tl_emitter *e, LLVMValueRef x)
{
    return join_logarithm(e, x, split_logarithm(e, x));
}

/* The logarithm of the rounded sum, and the first order of what rounding took from it. */
LLVMValueRef tl_emit_log1p(const tl_emitter *e, LLVMValueRef x)
{
    LLVMValueRef sum = offset_by(e, x, 1), logarithm = tl_emit_log(e, sum);
    LLVMValueRef lost = over(e, minus(e, x, offset_by(e, sum, -1)), sum);
    return choose(e, holds(e, magnitude(e, lost), LLVMRealOLT, INFINITY), plus(e, logarithm, lost),
                  logarithm);
}

/* A double as a sum. The product of two high parts is exact, with or without a fused add. */
typedef struct {
    LLVMValueRef high, low;
} two_parts;

static two_parts halve_digits(const tl_emitter *e, LLVMValueRef x)
{
    LLVMValueRef high = from_bits(e, bitwise(e, bits_of(e, x), LLVMAnd, -(INT64_C(1) << 27)));
    return (two_parts){high, minus(e, x, high)};
}

LLVMValueRef tl_emit_remainder(const tl_emitter *e, LLVMValueRef a, LLVMValueRef b)
{
    LLVMTypeRef own = LLVMTypeOf(a), wide = reals_like(e, a, true);
    a = LLVMBuildFPCast(e->builder, a, wide, "");
    b = LLVMBuildFPCast(e->builder, b, wide, "");
    LLVMValueRef count = tl_emit_nearest_whole(e, over(e, a, b));
    two_parts divisor = halve_digits(e, b);
    LLVMValueRef rest =
        minus(e, minus(e, a, times(e, count, divisor.high)), times(e, count, divisor.low));
    rest = choose(e, holds(e, count, LLVMRealOEQ, 0), a, rest);
    LLVMValueRef toward = times(e, rest, call_binary(e, "llvm.copysign", real_like(b, 1), b));
    rest = choose(e, holds(e, toward, LLVMRealOLT, 0), plus(e, rest, b), rest);
    return LLVMBuildFPCast(e->builder, rest, own, "");
}

static two_parts long_logarithm(const tl_emitter *e, logarithm_split split, LLVMValueRef rounded)
{
    two_parts f = halve_digits(e, split.f);
    LLVMValueRef s = halve_digits(e, split.s).high, twice_s = scaled(e, s, 2);
    LLVMValueRef left = minus(e, minus(e, split.f, twice_s), times(e, s, f.high));
    LLVMValueRef s_low = over(e, minus(e, left, times(e, s, f.low)), offset_by(e, split.f, 2));
    LLVMValueRef small = plus(e, scaled(e, s_low, 2), scaled(e, split.n, LN2_PARTS[1][1]));
    LLVMValueRef high = halve_digits(e, rounded).high;
    LLVMValueRef large = plus(e, minus(e, scaled(e, split.n, LN2_PARTS[1][0]), high), twice_s);
    return (two_parts){high, plus(e, plus(e, large, split.tail), small)};
}

/* Of a double that is not negative. exp magnifies the error of y log(x), hence the long product. */
static LLVMValueRef positive_power(const tl_emitter *e, LLVMValueRef x, LLVMValueRef y)
{
    logarithm_split split = split_logarithm(e, x);
    LLVMValueRef rounded = join_logarithm(e, x, split), rough = times(e, y, rounded);
    two_parts logarithm = long_logarithm(e, split, rounded), factor = halve_digits(e, y);
    LLVMValueRef high = times(e, factor.high, logarithm.high);
    LLVMValueRef low = plus(e, times(e, factor.low, logarithm.high), times(e, y, logarithm.low));
    LLVMValueRef sum = plus(e, high, low), lost = plus(e, minus(e, high, sum), low);
    LLVMValueRef is_in_range = holds(e, magnitude(e, rough), LLVMRealOLT, 1000);
    return times(e, tl_emit_exp(e, choose(e, is_in_range, sum, rough)),
                 choose(e, is_in_range, offset_by(e, lost, 1), real_like(x, 1)));
}

/* Doubles have the digits to spare, and make powers such as 2^10 exact. */
static LLVMValueRef positive_float_power(const tl_emitter *e, LLVMValueRef x, LLVMValueRef y)
{
    LLVMTypeRef doubles = reals_like(e, x, true);
    LLVMValueRef logarithm = tl_emit_log(e, LLVMBuildFPExt(e->builder, x, doubles, ""));
    LLVMValueRef product = times(e, LLVMBuildFPExt(e->builder, y, doubles, ""), logarithm);
    return LLVMBuildFPTrunc(e->builder, tl_emit_exp(e, product), LLVMTypeOf(x), "");
}

/* Of a number that is not negative. */
static LLVMValueRef has_fraction(const tl_emitter *e, LLVMValueRef x)
{
    double all_whole = ldexp(1, format_of(x)->fraction_bits);
    x = at_most(e, x, all_whole);
    LLVMValueRef rounded = offset_by(e, offset_by(e, x, all_whole), -all_whole);
    return LLVMBuildFCmp(e->builder, LLVMRealONE, rounded, x, "");
}

static LLVMValueRef whole_power(const tl_emitter *e, LLVMValueRef x, int exponent)
{
    if (exponent <= 1)
        return exponent ? x : real_like(x, 1);
    LLVMValueRef root = whole_power(e, x, exponent / 2), square = times(e, root, root);
    return exponent % 2 ? times(e, square, x) : square;
}

/* x^(exponent + 1/2). Unlike a square root, a power takes -0 for 0 and -inf for inf. */
static LLVMValueRef half_power(const tl_emitter *e, LLVMValueRef x, int exponent)
{
    x = choose(e, holds(e, x, LLVMRealOEQ, -INFINITY), real_like(x, INFINITY), offset_by(e, x, 0));
    return times(e, whole_power(e, x, exponent), call_unary(e, "llvm.sqrt", x));
}

LLVMValueRef tl_emit_pow(const tl_emitter *e, LLVMValueRef x, LLVMValueRef y)
{
    enum { MAX_MULTIPLIED = 8 };
    for (int exponent = 0; LLVMIsConstant(y) && exponent <= MAX_MULTIPLIED; exponent++) {
        if (y == real_like(y, exponent))
            return whole_power(e, x, exponent);
        if (y == real_like(y, -exponent))
            return whole_power(e, over(e, real_like(x, 1), x), exponent);
        if (y == real_like(y, exponent + 0.5))
            return half_power(e, x, exponent);
        if (y == real_like(y, -exponent - 0.5))
            return over(e, real_like(x, 1), half_power(e, x, exponent));
    }
    LLVMBuilderRef b = e->builder;
    LLVMValueRef size = magnitude(e, x), one = real_like(x, 1);
    LLVMValueRef power = (is_double(x) ? positive_power : positive_float_power)(e, size, y);
    power = choose(e, holds(e, y, LLVMRealOEQ, 0), one, power);
    power = choose(e, holds(e, size, LLVMRealOEQ, 1), one, power);

    LLVMValueRef is_fraction = has_fraction(e, magnitude(e, y));
    LLVMValueRef is_odd =
        LLVMBuildXor(b, is_fraction, has_fraction(e, scaled(e, magnitude(e, y), 0.5)), "");
    power = choose(e, is_odd, call_binary(e, "llvm.copysign", power, x), power);
    LLVMValueRef is_negative =
        LLVMBuildAnd(b, holds(e, x, LLVMRealOLT, 0), holds(e, x, LLVMRealOGT, -INFINITY), "");
    is_fraction = LLVMBuildOr(b, is_fraction, holds(e, y, LLVMRealUNO, 0), "");
    return choose(e, LLVMBuildAnd(b, is_negative, is_fraction, ""), real_like(x, NAN), power);
}

/* x = turns pi/2 + rest. Only the lowest bits of `turns` count. */
typedef struct {
    LLVMValueRef turns, rest;
} angle_split;

/* In doubles. The turns are taken in two halves, so that each product with a part of pi/2 is exact.
 */
static angle_split split_angle(const tl_emitter *e, LLVMValueRef x)
{
    LLVMValueRef rest =
        tl_emit_near_angles(e, LLVMBuildFPCast(e->builder, x, reals_like(e, x, true), ""));
    double rounder = rounder_for(rest), coarse_rounder = rounder * 0x1p24;
    LLVMValueRef exact = scaled(e, rest, M_2_PI);
    LLVMValueRef many = offset_by(e, offset_by(e, exact, coarse_rounder), -coarse_rounder);
    LLVMValueRef biased = offset_by(e, minus(e, exact, many), rounder);
    LLVMValueRef few = offset_by(e, biased, -rounder);
    for (int i = 0; i < 4; i++) {
        rest = plus(e, rest, scaled(e, many, -HALF_PI_PARTS[i]));
        rest = plus(e, rest, scaled(e, few, -HALF_PI_PARTS[i]));
    }
    return (angle_split){
        LLVMBuildTrunc(e->builder, bits_of(e, biased), integers_like(e, x, 32), ""),
        LLVMBuildFPCast(e->builder, rest, LLVMTypeOf(x), "")};
}

/* From here on, a float's count of turns could leave a rest beyond the polynomials' range. */
#define LARGE_FLOAT_ANGLE 0x1p17

static angle_split split_small_float_angle(const tl_emitter *e, LLVMValueRef x)
{
    LLVMValueRef biased = offset_by(e, scaled(e, x, M_2_PI), rounder_for(x));
    LLVMValueRef turns = offset_by(e, biased, -rounder_for(x));
    for (int i = 0; i < TL_COUNT(HALF_PI_FLOATS); i++)
        x = fused(e, turns, -HALF_PI_FLOATS[i], x);
    return (angle_split){bits_of(e, biased), x};
}

static LLVMValueRef has_bit(const tl_emitter *e, LLVMValueRef integer, int bit)
{
    return LLVMBuildIsNotNull(e->builder, bitwise(e, integer, LLVMAnd, bit), "");
}

static LLVMValueRef sine_of(const tl_emitter *e, angle_split angle, int quarter_turns)
{
    LLVMValueRef r = angle.rest, square = times(e, r, r),
                 turns = bitwise(e, angle.turns, LLVMAdd, quarter_turns);
    LLVMValueRef sine =
        plus(e, r, times(e, times(e, r, square), evaluate(e, SIN_SERIES, 1, square)));
    LLVMValueRef cosine = offset_by(e, times(e, square, evaluate(e, COS_SERIES, 1, square)), 1);
    LLVMValueRef value = choose(e, has_bit(e, turns, 1), cosine, sine);
    return choose(e, has_bit(e, turns, 2), LLVMBuildFNeg(e->builder, value, ""), value);
}

static LLVMValueRef any_sine(const tl_emitter *e, LLVMValueRef x)
{
    return sine_of(e, split_angle(e, x), 0);
}

static LLVMValueRef any_cosine(const tl_emitter *e, LLVMValueRef x)
{
    return sine_of(e, split_angle(e, x), 1);
}

LLVMValueRef tl_emit_sine(const tl_emitter *e, LLVMValueRef x, int quarter_turns)
{
    static const tl_far_case large[] = {{"sine", LARGE_FLOAT_ANGLE, any_sine},
                                        {"cosine", LARGE_FLOAT_ANGLE, any_cosine}};
    if (is_double(x) || !e->has_fma)
        return large[quarter_turns].formula(e, x);
    return tl_emit_unless_far(e, &large[quarter_turns], x,
                              sine_of(e, split_small_float_angle(e, x), quarter_turns));
}
