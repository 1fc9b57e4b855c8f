#include "backends/reference/scalar.h"

#include <assert.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "ir/dtype.h"

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

/* (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel in the lower tail. */
static double gelu(double x)
{
    return x * sigmoid(2 * sqrt(2 / M_PI) * (x + 0.044715 * x * x * x));
}

static double log_add_exp(double a, double b)
{
    if (a == b)
        return a + M_LN2; /* two equal infinities have no difference */
    return (a > b ? a : b) + log1p(exp(-fabs(a - b)));
}

static double remainder_like(double a, double divisor)
{
    double rest = fmod(a, divisor);
    return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

static uint32_t bf16_bits(double value)
{
    float rounded = (float)tl_dtype_round(TL_BF16, value);
    uint32_t bits;
    memcpy(&bits, &rounded, sizeof bits);
    return bits >> 16;
}

static double half_of_pair(double pair, int half)
{
    uint32_t bits = (uint32_t)pair >> 16 * half << 16;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

__attribute__((always_inline)) static inline double apply(tl_op op, double a, double b)
{
    switch (op) {
    case TL_OP_ADD:
        return a + b;
    case TL_OP_MUL:
        return a * b;
    case TL_OP_MIN:
        return (a < b) | isnan(b) ? a : b;
    case TL_OP_MAX:
        return (a > b) | isnan(b) ? a : b;
    case TL_OP_SUB:
        return a - b;
    case TL_OP_DIV:
        return a / b;
    case TL_OP_POW:
        return b == 2 ? a * a : pow(a, b);
    case TL_OP_EITHER:
        return a + b - a * b;
    case TL_OP_HYPOT:
        return hypot(a, b);
    case TL_OP_ANGLE:
        return atan2(b + 0, a + 0);
    case TL_OP_FLIP:
        return b < 0 ? -a : a;
    case TL_OP_REMAINDER:
        return remainder_like(a, b);
    case TL_OP_FLOOR_DIV:
        return floor(a / b);
    case TL_OP_MOD:
        return a - b * floor(a / b);
    case TL_OP_EQ:
        return a == b;
    case TL_OP_NE:
        return a != b;
    case TL_OP_LT:
        return a < b;
    case TL_OP_LE:
        return a <= b;
    case TL_OP_GT:
        return a > b;
    case TL_OP_GE:
        return a >= b;
    case TL_OP_NEG:
        return -a;
    case TL_OP_ABS:
        return fabs(a);
    case TL_OP_RELU:
        return a < 0 ? 0 : a;
    case TL_OP_SQRT:
        return sqrt(a);
    case TL_OP_EXP:
        return exp(a);
    case TL_OP_LOG:
        return log(a);
    case TL_OP_TANH:
        return tanh(a);
    case TL_OP_SIGMOID:
        return sigmoid(a);
    case TL_OP_SOFTPLUS:
        return log_add_exp(a, 0);
    case TL_OP_ERF:
        return erf(a);
    case TL_OP_LOG1P:
        return log1p(a);
    case TL_OP_EXPM1:
        return expm1(a);
    case TL_OP_FLOOR:
        return floor(a);
    case TL_OP_CEIL:
        return ceil(a);
    case TL_OP_ROUND:
        return nearbyint(a);
    case TL_OP_SIGN:
        return a > 0 ? 1 : a < 0 ? -1 : a;
    case TL_OP_RSQRT:
        return 1 / sqrt(a);
    case TL_OP_POSITION:
        return a == floor(a) && fabs(a) <= 0x1p53 ? a : -1;
    case TL_OP_GELU:
        return gelu(a);
    case TL_OP_SILU:
        return a * sigmoid(a);
    case TL_OP_SIN:
        return sin(a);
    case TL_OP_COS:
        return cos(a);
    case TL_OP_BIT:
        return a != 0 ? (uint32_t)1 << (int)b : 0;
    case TL_OP_BIT_AND:
        return (uint32_t)a & (uint32_t)b;
    case TL_OP_ANY:
        return a != 0;
    case TL_OP_PAIR:
        return bf16_bits(a) | bf16_bits(b) << 16;
    case TL_OP_DOT2:
        return half_of_pair(a, 0) * half_of_pair(b, 0) + half_of_pair(a, 1) * half_of_pair(b, 1);
    default:
        assert(!"not an operation on values");
        return NAN;
    }
}

double tl_scalar_apply(tl_op op, double a, double b)
{
    return apply(op, a, b);
}

double tl_scalar_if(double condition, double a, double b)
{
    if (condition == 1)
        return a;
    return condition == 0 ? b : condition * a + (1 - condition) * b;
}

static void keep_nan_in_extreme(bool is_max, const double *a, const double *b, double *out,
                                int count)
{
    for (int i = 0; i < count; i++) {
        double x = a[i], y = b[i], high = x > y ? x : y, low = x < y ? x : y;
        out[i] = isnan(x) ? x : is_max ? high : low;
    }
}

/* A loop of its own for each cheap operation lets the compiler vectorize it. */
#define ROW_OF(op)                                                                                 \
    case op:                                                                                       \
        for (int i = 0; i < count; i++)                                                            \
            out[i] = apply(op, a[i], b[i]);                                                        \
        break

void tl_row_apply(tl_op op, bool keeps_nan, const double *a, const double *b, double *out,
                  int count)
{
    if (keeps_nan && (op == TL_OP_MIN || op == TL_OP_MAX)) {
        keep_nan_in_extreme(op == TL_OP_MAX, a, b, out, count);
        return;
    }
    switch (op) {
        ROW_OF(TL_OP_ADD);
        ROW_OF(TL_OP_SUB);
        ROW_OF(TL_OP_MUL);
        ROW_OF(TL_OP_DIV);
        ROW_OF(TL_OP_MIN);
        ROW_OF(TL_OP_MAX);
        ROW_OF(TL_OP_EITHER);
        ROW_OF(TL_OP_NEG);
        ROW_OF(TL_OP_ABS);
        ROW_OF(TL_OP_RELU);
        ROW_OF(TL_OP_LE);
        ROW_OF(TL_OP_GE);
    default:
        for (int i = 0; i < count; i++)
            out[i] = apply(op, a[i], b[i]);
    }
}

void tl_row_combine(tl_reducer reducer, bool keeps_nan, const double *so_far, const double *terms,
                    double *out, int count)
{
    if (reducer == TL_REDUCE_LOGSUMEXP)
        for (int i = 0; i < count; i++)
            out[i] = log_add_exp(so_far[i], terms[i]);
    else if (reducer == TL_REDUCE_BIT_OR)
        for (int i = 0; i < count; i++)
            out[i] = (uint32_t)so_far[i] | (uint32_t)terms[i];
    else
        tl_row_apply(tl_reducer_op(reducer), keeps_nan, so_far, terms, out, count);
}
