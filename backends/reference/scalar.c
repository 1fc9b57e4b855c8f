#include "backends/reference/scalar.h"

#include <assert.h>
#include <math.h>
#include <stdint.h>

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static double gelu(double x)
{
    return 0.5 * x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
}

static double log_add_exp(double a, double b)
{
    if (a == b)
        return a + M_LN2; /* two equal infinities have no difference */
    return (a > b ? a : b) + log1p(exp(-fabs(a - b)));
}

double tl_scalar_apply(tl_op op, double a, double b)
{
    switch (op) {
    case TL_OP_ADD:
        return a + b;
    case TL_OP_MUL:
        return a * b;
    case TL_OP_MIN:
        return a < b || isnan(b) ? a : b;
    case TL_OP_MAX:
        return a > b || isnan(b) ? a : b;
    case TL_OP_SUB:
        return a - b;
    case TL_OP_DIV:
        return a / b;
    case TL_OP_POW:
        return b == 2 ? a * a : pow(a, b);
    case TL_OP_EITHER:
        return a + b - a * b;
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
    default:
        assert(!"not an operation on values");
        return NAN;
    }
}

double tl_scalar_if(double condition, double a, double b)
{
    if (condition == 1)
        return a;
    return condition == 0 ? b : condition * a + (1 - condition) * b;
}

double tl_scalar_combine(tl_reducer reducer, double so_far, double term)
{
    switch (reducer) {
    case TL_REDUCE_SUM:
        return so_far + term;
    case TL_REDUCE_PROD:
        return so_far * term;
    case TL_REDUCE_MAX:
        return term > so_far ? term : so_far;
    case TL_REDUCE_MIN:
        return term < so_far ? term : so_far;
    case TL_REDUCE_LOGSUMEXP:
        return log_add_exp(so_far, term);
    case TL_REDUCE_BIT_OR:
        return (uint32_t)so_far | (uint32_t)term;
    default:
        return term;
    }
}
