/* The scalar operations and the reducers. */
#pragma once

#include <stdbool.h>

typedef enum {
    TL_OP_CONST,
    TL_OP_INDEX,   /* the position of one of the node's indices */
    TL_OP_LOAD,    /* a tensor's cell, or 0 outside it; the arguments are the subscripts */
    TL_OP_REDUCED, /* in an epilogue: the result of the reduction */

    /* Two arguments or more. */
    TL_OP_ADD,
    TL_OP_MUL,
    TL_OP_MIN,
    TL_OP_MAX,

    TL_OP_SUB,
    TL_OP_DIV,
    TL_OP_POW,
    TL_OP_EITHER,    /* a + b - ab */
    TL_OP_HYPOT,     /* the size of a + bi */
    TL_OP_ANGLE,     /* its angle, above -pi and up to pi; -0 counts as 0 */
    TL_OP_FLIP,      /* -a where b is negative, and else a; it counts as no operation */
    TL_OP_REMAINDER, /* of reals, with the sign of the divisor */
    TL_OP_FLOOR_DIV, /* of a whole number by a positive whole constant */
    TL_OP_MOD,       /* likewise; never negative */
    TL_OP_EQ,
    TL_OP_NE,
    TL_OP_LT,
    TL_OP_LE,
    TL_OP_GT,
    TL_OP_GE,

    TL_OP_NEG,
    TL_OP_ABS,
    TL_OP_RELU, /* keeps a NaN */
    TL_OP_SQRT,
    TL_OP_EXP,
    TL_OP_LOG,
    TL_OP_TANH,
    TL_OP_SIGMOID,
    TL_OP_SOFTPLUS,
    TL_OP_ERF,
    TL_OP_LOG1P,
    TL_OP_EXPM1,
    TL_OP_FLOOR,
    TL_OP_CEIL,
    TL_OP_ROUND, /* a half goes to the even side */
    TL_OP_SIGN,  /* keeps a NaN */
    TL_OP_RSQRT,
    TL_OP_GELU,
    TL_OP_SILU,
    TL_OP_SIN,
    TL_OP_COS,

    TL_OP_IF, /* (c, a, b): a if c is 1, b if c is 0, else ca + (1-c)b */

    TL_OP_CAST,     /* see tl_cast */
    TL_OP_POSITION, /* a real as a whole number; -1 if it is none */

    TL_OP_COMPLEX, /* a + bi */
    TL_OP_REAL,
    TL_OP_IMAG,
    TL_OP_CONJ,

    /* A word holds 32 bits. */
    TL_OP_BIT,     /* (truth, position 0..31): the word with that bit set if truth is not 0 */
    TL_OP_BIT_AND, /* of two words */
    TL_OP_ANY,     /* 1 if a word is not zero, else 0 */

    /* Only back ends make these, in their own copy of a graph. */
    TL_OP_PAIR, /* (a, b): a word of two bf16 values, a in the low half */
    TL_OP_DOT2, /* of two such words: the sum of the two products */
    TL_OP_KEY,  /* from an f32 to its key, or back; see backends/cpu/schedule/keys.h */
    TL_OP_KEY_MIN,
    TL_OP_KEY_MAX,
    TL_OP_READ,   /* (offset, guard): the cell at a flat offset, or 0 where the guard is 0 */
    TL_OP_ORIGIN, /* where the current block starts in one of a region's loops */

    TL_OP_COUNT
} tl_op;

typedef enum {
    TL_REDUCE_NONE,
    TL_REDUCE_SUM,
    TL_REDUCE_PROD,
    TL_REDUCE_MAX,
    TL_REDUCE_MIN,
    TL_REDUCE_LOGSUMEXP,
    TL_REDUCE_BIT_OR, /* of words */

    /* The first position of the extreme along one index, with no epilogue. They pass over a NaN. */
    TL_REDUCE_ARGMAX,
    TL_REDUCE_ARGMIN,

    /* Only in a back end's kernels; see TL_OP_KEY. */
    TL_REDUCE_KEY_MAX,
    TL_REDUCE_KEY_MIN,
} tl_reducer;

static inline bool tl_reducer_finds_position(tl_reducer reducer)
{
    return reducer == TL_REDUCE_ARGMAX || reducer == TL_REDUCE_ARGMIN;
}

static inline bool tl_reducer_takes_keys(tl_reducer reducer)
{
    return reducer == TL_REDUCE_KEY_MAX || reducer == TL_REDUCE_KEY_MIN;
}

typedef struct {
    const char *name;
    int arity;   /* the least, for an associative operation */
    int latency; /* about how many simple instructions it takes */
    bool infix, associative, commutative;
} tl_op_info;

const tl_op_info *tl_op_describe(tl_op op);

static inline bool tl_op_is_comparison(tl_op op)
{
    return op >= TL_OP_EQ && op <= TL_OP_GE;
}

/* Whether the last bit of an argument can move its value far. */
static inline bool tl_op_jumps(tl_op op)
{
    return tl_op_is_comparison(op) || (op >= TL_OP_FLOOR && op <= TL_OP_SIGN) ||
           op == TL_OP_REMAINDER || op == TL_OP_POSITION;
}

/* Whether it is a function of its real arguments' values alone. */
static inline bool tl_op_is_arithmetic(tl_op op)
{
    return op >= TL_OP_ADD && op <= TL_OP_IF;
}

const char *tl_reducer_name(tl_reducer reducer);

/* The result over nothing; or, for a position, the extreme so far. */
double tl_reducer_identity(tl_reducer reducer);

/* Whether the two form a semiring, so that a factor may move in or out of the reduction:
 * sums of products, max-min, min-max, max-plus, min-plus and logsumexp-plus. */
bool tl_distributes(tl_op product, tl_reducer reducer);

/* Whether it just repeats one arithmetic operation, and which. */
static inline bool tl_reducer_is_plain(tl_reducer reducer)
{
    return reducer == TL_REDUCE_SUM || reducer == TL_REDUCE_PROD || reducer == TL_REDUCE_MAX ||
           reducer == TL_REDUCE_MIN;
}

tl_op tl_reducer_op(tl_reducer reducer);
