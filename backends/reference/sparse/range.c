#include "backends/reference/sparse/range.h"

#include <float.h>

#include "backends/reference/scalar.h"

static const tl_value_range any_finite = {-DBL_MAX, DBL_MAX, false};
static const tl_value_range anything = {-INFINITY, INFINITY, true};
static const tl_value_range truth = {0, 1, false};

static bool is_finite(tl_value_range a)
{
    return !a.may_be_nan && a.low > -INFINITY && a.high < INFINITY;
}

static bool has(tl_value_range a, double value)
{
    return a.low <= value && value <= a.high;
}

static bool is_only(tl_value_range a, double value)
{
    return tl_range_is_point(a) && a.low == value;
}

/* For an operation that is monotone in each argument. */
static tl_value_range by_corners(tl_op op, tl_value_range a, tl_value_range b)
{
    tl_value_range range = tl_no_value;
    for (int corner = 0; corner < 4; corner++) {
        double x = corner & 1 ? a.high : a.low, y = corner & 2 ? b.high : b.low,
               value = tl_scalar_apply(op, x, y);
        if (isnan(value))
            return anything;
        bool overflows = isinf(value) && isfinite(x) && isfinite(y) && op != TL_OP_LOG;
        range = tl_range_join(range, tl_range_at(overflows ? copysign(DBL_MAX, value) : value));
    }
    range.may_be_nan = a.may_be_nan || b.may_be_nan;
    return range;
}

static tl_value_range negated(tl_value_range a)
{
    return (tl_value_range){-a.high, -a.low, a.may_be_nan};
}

static tl_value_range magnitude(tl_value_range a)
{
    return (tl_value_range){fmax(0, fmax(a.low, -a.high)), fmax(a.high, -a.low), a.may_be_nan};
}

static bool may_spoil(tl_value_range a, tl_value_range b, double infinity)
{
    return has(a, infinity) && (b.may_be_nan || has(b, -infinity));
}

static tl_value_range sum(tl_value_range a, tl_value_range b, tl_leniency *leniency)
{
    leniency->is_doubtful |= may_spoil(a, b, INFINITY) || may_spoil(a, b, -INFINITY) ||
                             may_spoil(b, a, INFINITY) || may_spoil(b, a, -INFINITY);
    for (int side = 0; leniency->is_tropical && side < 2; side++)
        if (tl_range_is_point(side ? b : a) && !is_finite(side ? b : a))
            return side ? b : a;
    return by_corners(TL_OP_ADD, a, b);
}

static tl_value_range product(tl_value_range a, tl_value_range b, tl_leniency *leniency)
{
    bool is_doubtful = (has(a, 0) && !is_finite(b)) || (has(b, 0) && !is_finite(a));
    leniency->is_doubtful |= is_doubtful;
    if (is_only(a, 0) || is_only(b, 0))
        return tl_range_at(0);
    return is_doubtful ? anything : by_corners(TL_OP_MUL, a, b);
}

static tl_value_range quotient(tl_value_range a, tl_value_range b, tl_leniency *leniency)
{
    leniency->is_doubtful |= has(a, 0) && (has(b, 0) || b.may_be_nan);
    if (is_only(a, 0))
        return a;
    return has(b, 0) ? anything : by_corners(TL_OP_DIV, a, b);
}

/* A NaN is dropped, which leaves the other side. */
static tl_value_range extreme(tl_op op, tl_value_range a, tl_value_range b, tl_leniency *leniency)
{
    leniency->is_doubtful |= a.may_be_nan || b.may_be_nan;
    tl_value_range range = {tl_scalar_apply(op, a.low, b.low), tl_scalar_apply(op, a.high, b.high),
                            false};
    range = a.may_be_nan ? tl_range_join(range, b) : range;
    range = b.may_be_nan ? tl_range_join(range, a) : range;
    range.may_be_nan = a.may_be_nan && b.may_be_nan;
    return range;
}

static tl_value_range comparison(tl_op op, tl_value_range a, tl_value_range b)
{
    bool is_equality = op == TL_OP_EQ || op == TL_OP_NE;
    if (is_equality)
        return a.high < b.low || b.high < a.low ? tl_range_at(op == TL_OP_NE) : truth;
    bool is_open = a.may_be_nan || b.may_be_nan;
    a.may_be_nan = b.may_be_nan = false;
    return tl_range_join(by_corners(op, a, b), is_open ? tl_range_at(0) : tl_no_value);
}

static tl_value_range power(tl_value_range a, tl_value_range b)
{
    if (is_only(b, 2))
        return by_corners(TL_OP_MUL, magnitude(a), magnitude(a));
    if (a.low > 0 || (a.low == 0 && b.low > 0))
        return by_corners(TL_OP_POW, a, b);
    bool is_polynomial = tl_range_is_point(b) && b.low >= 0 && b.low == floor(b.low);
    return is_polynomial && is_finite(a) ? any_finite : anything;
}

static tl_value_range apply_to_ranges(tl_op op, tl_value_range a, tl_value_range b,
                                      tl_leniency *leniency)
{
    switch (op) {
    case TL_OP_ADD:
        return sum(a, b, leniency);
    case TL_OP_SUB:
        return sum(a, negated(b), leniency);
    case TL_OP_MUL:
        return product(a, b, leniency);
    case TL_OP_DIV:
        return quotient(a, b, leniency);
    case TL_OP_MIN:
    case TL_OP_MAX:
        return extreme(op, a, b, leniency);
    case TL_OP_POW:
        return power(a, b);
    case TL_OP_EITHER:
        product(a, b, leniency);
        return is_finite(a) && is_finite(b) ? by_corners(op, a, b) : anything;
    case TL_OP_MOD:
        return (tl_value_range){0, b.high - 1, false};
    case TL_OP_ABS:
        return magnitude(a);
    case TL_OP_FLOOR_DIV:
        return by_corners(op, a, b);
    case TL_OP_NEG:
    case TL_OP_RELU:
    case TL_OP_SQRT:
    case TL_OP_EXP:
    case TL_OP_LOG:
    case TL_OP_TANH:
    case TL_OP_SIGMOID:
    case TL_OP_SOFTPLUS:
    case TL_OP_ERF:
    case TL_OP_EXPM1:
    case TL_OP_FLOOR:
    case TL_OP_CEIL:
    case TL_OP_ROUND:
    case TL_OP_SIGN:
        return by_corners(op, a, a);
    case TL_OP_LOG1P:
    case TL_OP_RSQRT:
        return a.low > (op == TL_OP_LOG1P ? -1 : 0) ? by_corners(op, a, a) : anything;
    case TL_OP_FLIP:
        return tl_range_join(a, negated(a));
    case TL_OP_REMAINDER:
        return is_finite(a) && is_finite(b) && (b.low > 0 || b.high < 0) ? any_finite : anything;
    default:
        if (tl_op_is_comparison(op))
            return comparison(op, a, b);
        return is_finite(a) && is_finite(b) ? any_finite : anything;
    }
}

tl_value_range tl_range_apply(tl_op op, tl_value_range a, tl_value_range b, tl_leniency *leniency)
{
    a = a.low > a.high ? (a.may_be_nan ? anything : any_finite) : a;
    b = b.low > b.high ? (b.may_be_nan ? anything : any_finite) : b;
    tl_value_range range = apply_to_ranges(op, a, b, leniency);
    if (!tl_range_is_point(a) || !tl_range_is_point(b) || !tl_op_is_arithmetic(op))
        return range;
    double value = tl_scalar_apply(op, a.low, b.low);
    return isnan(value) ? range : tl_range_at(value);
}

tl_value_range tl_range_of_if(tl_value_range condition, bool is_boolean, tl_value_range a,
                              tl_value_range b)
{
    if (is_only(condition, 1) || is_only(condition, 0))
        return condition.low == 1 ? a : b;
    if (is_boolean)
        return tl_range_join(a, b);
    if (!is_finite(condition) || !is_finite(a) || !is_finite(b))
        return anything;
    if (tl_range_is_point(condition) && tl_range_is_point(a) && tl_range_is_point(b))
        return tl_range_at(tl_scalar_if(condition.low, a.low, b.low));
    return is_only(a, 0) && is_only(b, 0) ? a : any_finite;
}

tl_value_range tl_range_reduce(tl_reducer reducer, tl_value_range range, double terms)
{
    if (reducer == TL_REDUCE_NONE)
        return range;
    tl_value_range nothing = tl_range_at(tl_reducer_identity(reducer));
    if (terms == 0)
        return nothing;
    if (reducer == TL_REDUCE_MAX || reducer == TL_REDUCE_MIN)
        return range.may_be_nan ? tl_range_join(range, nothing) : range;
    return is_finite(range) ? any_finite : anything;
}
