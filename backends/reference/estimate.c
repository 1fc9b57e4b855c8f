#include "backends/reference/estimate.h"

#include <float.h>
#include <stdint.h>

#include "backends/reference/scalar.h"

#define UNKNOWN INFINITY
#define FUNCTION_ROUNDINGS 3.0 /* a polynomial for exp, log or tanh is as good as this many */
#define UNDECIDED 0.5          /* the error of a comparison that could go either way */

tl_rounding tl_rounding_of_values(tl_dtype dtype)
{
    /* In f64 the reference rounds as much as what it checks, so the unit is doubled. */
    if (dtype == TL_F64)
        return (tl_rounding){DBL_EPSILON, DBL_MIN, DBL_MAX, 0x1p53, NULL};
    return (tl_rounding){FLT_EPSILON / 2, FLT_MIN, FLT_MAX, 0x1p24, NULL};
}

tl_rounding tl_rounding_of_operands(tl_dtype dtype)
{
    const tl_dtype_info *type = tl_dtype_describe(dtype);
    double unit = ldexp(1, -type->operand_digits);
    double smallest = fmax(ldexp(unit, type->lowest_exponent), FLT_MIN);
    /* These errors dwarf all others, so they count at their usual size and not their largest. */
    return (tl_rounding){unit / 2, smallest, type->largest, 1, NULL};
}

/* Errors from two causes, which may fall on the same side. */
static inline double join(double a, double b)
{
    return copysign(fabs(a) + fabs(b), fabs(a) > fabs(b) ? a : b);
}

static inline bool is_exact_whole(const tl_rounding *rounding, double value, double gross)
{
    return fabs(gross) <= rounding->largest_whole && value == (double)(int64_t)value &&
           gross == (double)(int64_t)gross;
}

/* Adds what `roundings` roundings of a finite result do. */
static inline tl_estimate rounded(const tl_rounding *rounding, double value, double error,
                                  double gross, double roundings)
{
    double own = roundings * rounding->unit * fabs(gross) + rounding->smallest;
    bool may_overflow = fabs(gross) + TL_SAFETY * fabs(error) > rounding->largest;
    return (tl_estimate){value,
                         {may_overflow ? UNKNOWN : join(error, copysign(own, value)), gross}};
}

/* Likewise for one sum or product, which is exact on small whole numbers. */
static inline tl_estimate rounded_once(const tl_rounding *rounding, double value, double error,
                                       double gross)
{
    if (error == 0 && is_exact_whole(rounding, value, gross))
        return (tl_estimate){value, {0, gross}};
    return rounded(rounding, value, error, gross, 1);
}

static double distance(double from, double to)
{
    if (from == to || (isnan(from) && isnan(to)))
        return 0;
    return isfinite(to - from) ? to - from : UNKNOWN;
}

/* The error in `value` when the operands move by this much, one way or the other. */
static double response(tl_op op, double a, double b, double value, double a_error, double b_error)
{
    if (a_error == 0 && b_error == 0)
        return 0;
    if (!isfinite(a_error + b_error))
        return UNKNOWN;
    double a_step = TL_SAFETY * a_error, b_step = TL_SAFETY * b_error;
    double with = distance(value, tl_scalar_apply(op, a + a_step, b + b_step));
    double against = distance(value, tl_scalar_apply(op, a - a_step, b - b_step));
    return (fabs(with) > fabs(against) ? with : -against) / TL_SAFETY;
}

static double inherited(tl_op op, tl_estimate a, tl_estimate b, double value)
{
    return join(response(op, a.value, b.value, value, a.doubt.error, 0),
                response(op, a.value, b.value, value, 0, b.doubt.error));
}

/* An infinity or a NaN is certain if the operands' errors cannot change it. */
static tl_estimate not_finite(tl_op op, tl_estimate a, tl_estimate b, double value)
{
    return (tl_estimate){value, {inherited(op, a, b, value), value}};
}

static inline tl_estimate add(const tl_rounding *rounding, tl_estimate a, tl_estimate b)
{
    double value = a.value + b.value;
    if (!isfinite(value))
        return not_finite(TL_OP_ADD, a, b, value);
    return rounded_once(rounding, value, join(a.doubt.error, b.doubt.error),
                        fabs(a.doubt.gross) + fabs(b.doubt.gross));
}

static inline tl_estimate negate(tl_estimate a)
{
    return (tl_estimate){-a.value, {-a.doubt.error, -a.doubt.gross}};
}

static inline tl_estimate as_factor(const tl_rounding *rounding, tl_estimate a)
{
    if (!rounding->factors)
        return a;
    return rounded_once(rounding->factors, a.value, a.doubt.error, a.doubt.gross);
}

__attribute__((always_inline)) static inline tl_estimate multiply(const tl_rounding *rounding,
                                                                  tl_estimate a, tl_estimate b)
{
    a = as_factor(rounding, a);
    b = as_factor(rounding, b);
    double value = a.value * b.value;
    if (!isfinite(value))
        return not_finite(TL_OP_MUL, a, b, value);
    double widest_b = copysign(fabs(b.value) + tl_estimate_tolerance(b), b.value);
    double gross = a.doubt.gross * b.doubt.gross, other = a.doubt.gross + b.doubt.gross;
    if (gross == 0 && fabs(other) < 1)
        gross = other; /* for a truth value, x 0 may become x - x (1 - 0) */
    return rounded_once(rounding, value, join(a.doubt.error * widest_b, b.doubt.error * a.value),
                        gross);
}

static tl_estimate compare(tl_op op, tl_estimate a, tl_estimate b)
{
    double value = tl_scalar_apply(op, a.value, b.value);
    double reach = tl_estimate_tolerance(a) + tl_estimate_tolerance(b);
    bool hangs = !isfinite(reach) || (reach > 0 && fabs(a.value - b.value) <= reach);
    return (tl_estimate){value, {hangs ? UNDECIDED : 0, value}};
}

static tl_estimate larger(tl_estimate a, tl_estimate b)
{
    tl_estimate winner = a.value > b.value ? a : b, loser = a.value > b.value ? b : a;
    if (isunordered(a.value, b.value) || !isfinite(a.doubt.error + b.doubt.error))
        return (tl_estimate){tl_scalar_apply(TL_OP_MAX, a.value, b.value), {UNKNOWN, 0}};
    double overtaking = fabs(loser.doubt.error) - (winner.value - loser.value) / TL_SAFETY;
    if (overtaking > fabs(winner.doubt.error))
        winner.doubt.error = overtaking;
    return winner;
}

static tl_estimate rectify(tl_estimate a)
{
    if (a.value < 0 && -a.value > tl_estimate_tolerance(a))
        return tl_estimate_exact(0);
    return a.value < 0 ? (tl_estimate){0, a.doubt} : a;
}

static bool may_be_zero(tl_estimate a)
{
    return a.doubt.error != 0 && fabs(a.value) <= tl_estimate_tolerance(a);
}

/* A quotient, or a power other than a square. */
static tl_estimate divide_or_raise(const tl_rounding *rounding, tl_op op, tl_estimate a,
                                   tl_estimate b)
{
    double value = tl_scalar_apply(op, a.value, b.value);
    if (op == TL_OP_DIV ? may_be_zero(b) : b.value < 0 && may_be_zero(a))
        return (tl_estimate){value, {UNKNOWN, value}};
    if (!isfinite(value))
        return not_finite(op, a, b, value);
    double error = inherited(op, a, b, value);
    if (op == TL_OP_DIV) /* perhaps by the reciprocal */
        return rounded(rounding, value, error, a.doubt.gross / b.value, 2);
    double exponent = value == 0 ? 0 : fabs(log(fabs(value)));
    return rounded(rounding, value, error, value, FUNCTION_ROUNDINGS * (1 + exponent));
}

static tl_estimate function(const tl_rounding *rounding, tl_op op, tl_estimate a)
{
    double value = tl_scalar_apply(op, a.value, 0), error = a.doubt.error;
    if (!isfinite(value) || !isfinite(a.value))
        return not_finite(op, a, tl_estimate_exact(0), value);
    /* Bringing the argument into a polynomial's range rounds it. */
    error = join(error, rounding->unit * a.value);
    if (op == TL_OP_SIN || op == TL_OP_COS)
        error = join(error, rounding->unit);
    else
        error = response(op, a.value, 0, value, error, 0);
    /* 1 + tanh cancels in gelu's lower tail, and tanh may be made as such a difference. */
    if (op == TL_OP_GELU || op == TL_OP_TANH)
        error = join(error, rounding->unit * (op == TL_OP_GELU ? a.value : 1));
    return rounded(rounding, value, error, value, FUNCTION_ROUNDINGS);
}

static inline tl_estimate apply(const tl_rounding *rounding, tl_op op, tl_estimate a, tl_estimate b)
{
    switch (op) {
    case TL_OP_ADD:
        return add(rounding, a, b);
    case TL_OP_SUB:
        return add(rounding, a, negate(b));
    case TL_OP_EITHER:
        return add(rounding, add(rounding, a, b), negate(multiply(rounding, a, b)));
    case TL_OP_MAX:
        return larger(a, b);
    case TL_OP_MIN:
        return negate(larger(negate(a), negate(b)));
    case TL_OP_NEG:
        return negate(a);
    case TL_OP_ABS:
        return signbit(a.value) ? negate(a) : a;
    case TL_OP_RELU:
        return rectify(a);
    case TL_OP_POW:
        return b.value == 2 && b.doubt.error == 0 ? multiply(rounding, a, a)
                                                  : divide_or_raise(rounding, op, a, b);
    case TL_OP_DIV:
        return divide_or_raise(rounding, op, a, b);
    default:
        if (tl_op_is_comparison(op))
            return compare(op, a, b);
        if (op >= TL_OP_SQRT && op <= TL_OP_COS)
            return function(rounding, op, a);
        return tl_estimate_exact(tl_scalar_apply(op, a.value, b.value));
    }
}

tl_estimate tl_estimate_constant(const tl_rounding *rounding, double value)
{
    if (!rounding || !isfinite(value) || rounding->largest == DBL_MAX || (float)value == value)
        return tl_estimate_exact(value);
    return rounded(rounding, value, 0, value, 1);
}

void tl_estimate_apply(const tl_rounding *rounding, tl_op op, tl_estimate *a, const tl_estimate *b,
                       int count)
{
    if (!rounding) {
        for (int i = 0; i < count; i++)
            a[i].value = tl_scalar_apply(op, a[i].value, b[i].value);
    } else if (op == TL_OP_MUL) {
        for (int i = 0; i < count; i++)
            a[i] = multiply(rounding, a[i], b[i]);
    } else {
        for (int i = 0; i < count; i++)
            a[i] = apply(rounding, op, a[i], b[i]);
    }
}

tl_estimate tl_estimate_if(const tl_rounding *rounding, tl_estimate condition, tl_estimate a,
                           tl_estimate b)
{
    double value = tl_scalar_if(condition.value, a.value, b.value);
    if (!rounding)
        return tl_estimate_exact(value);
    if (condition.doubt.error == 0 && (condition.value == 0 || condition.value == 1))
        return condition.value == 1 ? a : b;
    tl_estimate rest = add(rounding, tl_estimate_exact(1), negate(condition));
    tl_estimate blend =
        add(rounding, multiply(rounding, condition, a), multiply(rounding, rest, b));
    return (tl_estimate){value, blend.doubt};
}
