#include "ir/op.h"

#include <math.h>

static const tl_op_info ops[TL_OP_COUNT] = {
    [TL_OP_CONST] = {.name = "const"},
    [TL_OP_INDEX] = {.name = "index"},
    [TL_OP_LOAD] = {.name = "load"},
    [TL_OP_REDUCED] = {.name = "@"},
    [TL_OP_ADD] = {"+", 2, 1, .infix = true, .associative = true, .commutative = true},
    [TL_OP_MUL] = {"*", 2, 1, .infix = true, .associative = true, .commutative = true},
    [TL_OP_MIN] = {"min", 2, 1, .associative = true, .commutative = true},
    [TL_OP_MAX] = {"max", 2, 1, .associative = true, .commutative = true},
    [TL_OP_SUB] = {"-", 2, 1, .infix = true},
    [TL_OP_DIV] = {"/", 2, 12, .infix = true},
    [TL_OP_POW] = {"^", 2, 60, .infix = true},
    [TL_OP_EITHER] = {"either", 2, 2, .commutative = true},
    [TL_OP_HYPOT] = {"hypot", 2, .latency = 34},
    [TL_OP_ANGLE] = {"angle", 2, .latency = 40},
    [TL_OP_FLIP] = {"flip", 2, .latency = 1},
    [TL_OP_REMAINDER] = {"%", 2, 30, .infix = true},
    [TL_OP_FLOOR_DIV] = {"//", 2, 4, .infix = true},
    [TL_OP_MOD] = {"%", 2, 4, .infix = true},
    [TL_OP_EQ] = {"==", 2, 1, .infix = true, .commutative = true},
    [TL_OP_NE] = {"!=", 2, 1, .infix = true, .commutative = true},
    [TL_OP_LT] = {"<", 2, 1, .infix = true},
    [TL_OP_LE] = {"<=", 2, 1, .infix = true},
    [TL_OP_GT] = {">", 2, 1, .infix = true},
    [TL_OP_GE] = {">=", 2, 1, .infix = true},
    [TL_OP_NEG] = {"-", 1, .latency = 1},
    [TL_OP_ABS] = {"abs", 1, .latency = 1},
    [TL_OP_RELU] = {"relu", 1, .latency = 1},
    [TL_OP_SQRT] = {"sqrt", 1, .latency = 16},
    [TL_OP_EXP] = {"exp", 1, .latency = 14},
    [TL_OP_LOG] = {"log", 1, .latency = 24},
    [TL_OP_TANH] = {"tanh", 1, .latency = 28},
    [TL_OP_SIGMOID] = {"sigmoid", 1, .latency = 26},
    [TL_OP_SOFTPLUS] = {"softplus", 1, .latency = 52},
    [TL_OP_ERF] = {"erf", 1, .latency = 44},
    [TL_OP_LOG1P] = {"log1p", 1, .latency = 38},
    [TL_OP_EXPM1] = {"expm1", 1, .latency = 18},
    [TL_OP_FLOOR] = {"floor", 1, .latency = 6},
    [TL_OP_CEIL] = {"ceil", 1, .latency = 6},
    [TL_OP_ROUND] = {"round", 1, .latency = 4},
    [TL_OP_SIGN] = {"sign", 1, .latency = 3},
    [TL_OP_RSQRT] = {"rsqrt", 1, .latency = 24},
    [TL_OP_GELU] = {"gelu", 1, .latency = 30},
    [TL_OP_SILU] = {"silu", 1, .latency = 26},
    [TL_OP_SIN] = {"sin", 1, .latency = 40},
    [TL_OP_COS] = {"cos", 1, .latency = 40},
    [TL_OP_IF] = {"if", 3, .latency = 2},
    [TL_OP_BIT] = {"bit", 2, .latency = 2},
    [TL_OP_BIT_AND] = {"&", 2, 1, .infix = true, .commutative = true},
    [TL_OP_ANY] = {"any", 1, .latency = 1},
    [TL_OP_CAST] = {"cast", 1, .latency = 3},
    [TL_OP_POSITION] = {"position", 1, .latency = 6},
    [TL_OP_COMPLEX] = {.name = "complex", .arity = 2},
    [TL_OP_REAL] = {.name = "real", .arity = 1},
    [TL_OP_IMAG] = {.name = "imag", .arity = 1},
    [TL_OP_CONJ] = {"conj", 1, .latency = 1},
    [TL_OP_PAIR] = {"pair", 2, .latency = 6},
    [TL_OP_DOT2] = {"dot2", 2, 1, .commutative = true},
    [TL_OP_KEY] = {"key", 1, .latency = 3},
    [TL_OP_KEY_MIN] = {"key_min", 2, .latency = 1},
    [TL_OP_KEY_MAX] = {"key_max", 2, .latency = 1},
    [TL_OP_READ] = {.name = "read", .arity = 2},
    [TL_OP_ORIGIN] = {.name = "origin"},
};

static const struct {
    const char *name;
    double identity;
} reducers[] = {
    [TL_REDUCE_NONE] = {"", 0},
    [TL_REDUCE_SUM] = {"SUM", 0},
    [TL_REDUCE_PROD] = {"PROD", 1},
    [TL_REDUCE_MAX] = {"MAX", -INFINITY},
    [TL_REDUCE_MIN] = {"MIN", INFINITY},
    [TL_REDUCE_LOGSUMEXP] = {"LOGSUMEXP", -INFINITY},
    [TL_REDUCE_BIT_OR] = {"BITOR", 0},
    [TL_REDUCE_ARGMAX] = {"ARGMAX", -INFINITY},
    [TL_REDUCE_ARGMIN] = {"ARGMIN", INFINITY},
    [TL_REDUCE_KEY_MAX] = {"KEYMAX", -0x1.fffffcp-127}, /* has the bits of the key of -inf */
    [TL_REDUCE_KEY_MIN] = {"KEYMIN", INFINITY},
};

const tl_op_info *tl_op_describe(tl_op op)
{
    return &ops[op];
}

const char *tl_reducer_name(tl_reducer reducer)
{
    return reducers[reducer].name;
}

double tl_reducer_identity(tl_reducer reducer)
{
    return reducers[reducer].identity;
}

bool tl_distributes(tl_op product, tl_reducer reducer)
{
    switch (reducer) {
    case TL_REDUCE_SUM:
        return product == TL_OP_MUL;
    case TL_REDUCE_MAX:
        return product == TL_OP_MIN || product == TL_OP_ADD;
    case TL_REDUCE_MIN:
        return product == TL_OP_MAX || product == TL_OP_ADD;
    case TL_REDUCE_LOGSUMEXP:
        return product == TL_OP_ADD;
    default:
        return false;
    }
}

tl_op tl_reducer_op(tl_reducer reducer)
{
    return reducer == TL_REDUCE_SUM    ? TL_OP_ADD
           : reducer == TL_REDUCE_PROD ? TL_OP_MUL
           : reducer == TL_REDUCE_MAX  ? TL_OP_MAX
                                       : TL_OP_MIN;
}
