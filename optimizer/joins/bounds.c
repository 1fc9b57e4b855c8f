#include "optimizer/joins/bounds.h"

#include <math.h>

const tl_bounds tl_any_value = {.low = -INFINITY, .high = INFINITY, .may_be_nan = true};

static const tl_bounds truths = {.low = 0, .high = 1};

tl_bounds tl_bounds_hull(tl_bounds a, tl_bounds b)
{
    return (tl_bounds){.low = fmin(a.low, b.low),
                       .high = fmax(a.high, b.high),
                       .may_be_nan = a.may_be_nan || b.may_be_nan};
}

static bool is_exactly(tl_bounds a, double value)
{
    return tl_bounds_are_exact(a) && a.low == value;
}

static bool is_finite(tl_bounds a)
{
    return isfinite(a.low) && isfinite(a.high) && !a.may_be_nan;
}

static bool may_be_zero(tl_bounds a)
{
    return a.low <= 0 && a.high >= 0;
}

static bool is_fraction(tl_bounds a)
{
    return a.low >= 0 && a.high <= 1 && !a.may_be_nan;
}

static tl_bounds negated(tl_bounds a)
{
    return (tl_bounds){-a.high, -a.low, a.may_be_nan, a.is_absent};
}

static tl_bounds sum(tl_bounds a, tl_bounds b, bool is_tropical)
{
    if (is_tropical && a.is_absent && isinf(a.low))
        return a;
    if (is_tropical && b.is_absent && isinf(b.low))
        return b;
    if ((a.high == INFINITY && b.low == -INFINITY) || (a.low == -INFINITY && b.high == INFINITY))
        return tl_any_value;
    return (tl_bounds){
        .low = a.low + b.low, .high = a.high + b.high, .may_be_nan = a.may_be_nan || b.may_be_nan};
}

/* An end of an interval: 0 times an infinite end stands for a product that is small. */
static double end_product(double a, double b)
{
    return a == 0 || b == 0 ? 0 : a * b;
}

static tl_bounds product(tl_bounds a, tl_bounds b)
{
    if ((a.is_absent && a.low == 0) || (b.is_absent && b.low == 0))
        return tl_exactly(0);
    double p = end_product(a.low, b.low), q = end_product(a.low, b.high);
    double r = end_product(a.high, b.low), s = end_product(a.high, b.high);
    return (tl_bounds){.low = fmin(fmin(p, q), fmin(r, s)),
                       .high = fmax(fmax(p, q), fmax(r, s)),
                       .may_be_nan = a.may_be_nan || b.may_be_nan ||
                                     (may_be_zero(a) && !is_finite(b)) ||
                                     (may_be_zero(b) && !is_finite(a))};
}

static tl_bounds quotient(tl_bounds a, tl_bounds b)
{
    if (a.is_absent && a.low == 0)
        return a;
    if (may_be_zero(b) || !is_finite(b))
        return tl_any_value;
    double p = a.low / b.low, q = a.low / b.high, r = a.high / b.low, s = a.high / b.high;
    return (tl_bounds){.low = fmin(fmin(p, q), fmin(r, s)),
                       .high = fmax(fmax(p, q), fmax(r, s)),
                       .may_be_nan = a.may_be_nan};
}

/* Where one side is a NaN, it is the other. */
static tl_bounds least(tl_bounds a, tl_bounds b)
{
    double high = a.may_be_nan && b.may_be_nan ? fmax(a.high, b.high)
                  : a.may_be_nan               ? b.high
                  : b.may_be_nan               ? a.high
                                               : fmin(a.high, b.high);
    return (tl_bounds){
        .low = fmin(a.low, b.low), .high = high, .may_be_nan = a.may_be_nan && b.may_be_nan};
}

static tl_bounds below(tl_bounds a, tl_bounds b, bool or_equal)
{
    if (or_equal ? a.low > b.high : a.low >= b.high)
        return tl_exactly(0);
    bool holds = or_equal ? a.high <= b.low : a.high < b.low;
    return holds && !a.may_be_nan && !b.may_be_nan ? tl_exactly(1) : truths;
}

static tl_bounds equal(tl_bounds a, tl_bounds b)
{
    if (a.high < b.low || b.high < a.low)
        return tl_exactly(0);
    return tl_bounds_are_exact(a) && tl_bounds_are_exact(b) ? tl_exactly(1) : truths;
}

static tl_bounds either(tl_bounds a, tl_bounds b)
{
    if (is_exactly(a, 0) && (a.is_absent || is_finite(b)))
        return b;
    if (is_exactly(b, 0) && (b.is_absent || is_finite(a)))
        return a;
    if ((is_exactly(a, 1) && is_finite(b)) || (is_exactly(b, 1) && is_finite(a)))
        return tl_exactly(1);
    return is_fraction(a) && is_fraction(b) ? truths : tl_any_value;
}

static tl_bounds chosen(tl_bounds condition, tl_bounds a, tl_bounds b)
{
    if (is_exactly(condition, 1) || is_exactly(condition, 0))
        return condition.low == 1 ? a : b;
    return is_fraction(condition) && is_finite(a) && is_finite(b) ? tl_bounds_hull(a, b)
                                                                  : tl_any_value;
}

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static double relu(double x)
{
    return fmax(x, 0);
}

static double sign(double x)
{
    return (x > 0) - (x < 0);
}

static tl_bounds rising(double (*function)(double), tl_bounds a, double least_argument)
{
    if (a.high < least_argument)
        return tl_any_value;
    return (tl_bounds){.low = function(fmax(a.low, least_argument)),
                       .high = function(a.high),
                       .may_be_nan = a.may_be_nan || a.low < least_argument};
}

static tl_bounds of_function(tl_op op, tl_bounds a)
{
    switch (op) {
    case TL_OP_NEG:
        return negated(a);
    case TL_OP_ABS:
        return (tl_bounds){.low = may_be_zero(a) ? 0 : fmin(fabs(a.low), fabs(a.high)),
                           .high = fmax(fabs(a.low), fabs(a.high)),
                           .may_be_nan = a.may_be_nan};
    case TL_OP_RELU:
        return rising(relu, a, -INFINITY);
    case TL_OP_SQRT:
        return rising(sqrt, a, 0);
    case TL_OP_EXP:
        return rising(exp, a, -INFINITY);
    case TL_OP_LOG:
        return rising(log, a, 0);
    case TL_OP_TANH:
        return rising(tanh, a, -INFINITY);
    case TL_OP_SIGMOID:
        return rising(sigmoid, a, -INFINITY);
    case TL_OP_ERF:
        return rising(erf, a, -INFINITY);
    case TL_OP_LOG1P:
        return rising(log1p, a, -1);
    case TL_OP_EXPM1:
        return rising(expm1, a, -INFINITY);
    case TL_OP_FLOOR:
        return rising(floor, a, -INFINITY);
    case TL_OP_CEIL:
        return rising(ceil, a, -INFINITY);
    case TL_OP_ROUND:
        return rising(nearbyint, a, -INFINITY);
    case TL_OP_SIGN:
        return rising(sign, a, -INFINITY);
    default:
        return tl_any_value;
    }
}

static tl_bounds of_pair(tl_op op, tl_bounds a, tl_bounds b, bool is_tropical)
{
    switch (op) {
    case TL_OP_ADD:
        return sum(a, b, is_tropical);
    case TL_OP_SUB:
        return sum(a, negated(b), is_tropical);
    case TL_OP_MUL:
        return product(a, b);
    case TL_OP_DIV:
        return quotient(a, b);
    case TL_OP_MIN:
        return least(a, b);
    case TL_OP_MAX:
        return negated(least(negated(a), negated(b)));
    case TL_OP_FLIP:
        return is_exactly(a, 0) ? a : tl_bounds_hull(a, negated(a));
    case TL_OP_EITHER:
        return either(a, b);
    case TL_OP_EQ:
        return equal(a, b);
    case TL_OP_NE:
        return sum(tl_exactly(1), negated(equal(a, b)), false);
    case TL_OP_LT:
    case TL_OP_LE:
        return below(a, b, op == TL_OP_LE);
    case TL_OP_GT:
    case TL_OP_GE:
        return below(b, a, op == TL_OP_GE);
    default:
        return tl_any_value;
    }
}

tl_bounds tl_bounds_of_op(tl_op op, const tl_bounds *args, tl_type type, bool is_tropical)
{
    int arity = tl_op_describe(op)->arity;
    tl_bounds result = arity == 1   ? of_function(op, args[0])
                       : arity == 2 ? of_pair(op, args[0], args[1], is_tropical)
                                    : chosen(args[0], args[1], args[2]);
    if (type == TL_F32) {
        result.low = (float)result.low;
        result.high = (float)result.high;
    }
    result.is_absent = false;
    for (int i = 0; i < arity; i++)
        result.is_absent |= args[i].is_absent && tl_bounds_are_exact(result);
    return result;
}

tl_bounds tl_bounds_of_reduction(tl_reducer reducer, tl_bounds term, double count)
{
    term.is_absent = false;
    if (reducer == TL_REDUCE_NONE)
        return term;
    if (count == 0 || term.may_be_nan)
        return tl_any_value;
    if (reducer == TL_REDUCE_MAX || reducer == TL_REDUCE_MIN)
        return term;
    if (reducer == TL_REDUCE_PROD && is_fraction(term))
        return truths;
    if (reducer != TL_REDUCE_SUM || (term.low < 0 && !is_finite(term)))
        return tl_any_value;
    /* Twice as wide, for what rounding adds. */
    return (tl_bounds){.low = fmin(0, 2 * count * term.low),
                       .high = fmax(0, 2 * count * term.high)};
}
