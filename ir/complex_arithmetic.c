/* Each complex operation in terms of reals. A missing imaginary part is not multiplied by, so that
 * a real infinity times a complex number makes no needless NaN. */
#include "ir/complex.h"

bool tl_takes_complex(tl_op op, int argument)
{
    switch (op) {
    case TL_OP_ADD:
    case TL_OP_SUB:
    case TL_OP_MUL:
    case TL_OP_DIV:
    case TL_OP_NEG:
    case TL_OP_EQ:
    case TL_OP_NE:
    case TL_OP_ABS:
    case TL_OP_EXP:
    case TL_OP_LOG:
    case TL_OP_SQRT:
    case TL_OP_REAL:
    case TL_OP_IMAG:
    case TL_OP_CONJ:
        return true;
    default:
        return op == TL_OP_IF && argument > 0;
    }
}

/* In these four, NULL stands for 0. */
static const tl_expr *negated(tl_graph *g, const tl_expr *a)
{
    return a ? tl_unary(g, TL_OP_NEG, a) : NULL;
}

static const tl_expr *plus(tl_graph *g, const tl_expr *a, const tl_expr *b)
{
    return a && b ? tl_binary(g, TL_OP_ADD, a, b) : a ? a : b;
}

static const tl_expr *minus(tl_graph *g, const tl_expr *a, const tl_expr *b)
{
    return a && b ? tl_binary(g, TL_OP_SUB, a, b) : a ? a : negated(g, b);
}

static const tl_expr *scale(tl_graph *g, tl_op op, const tl_expr *a, const tl_expr *b)
{
    return a && b ? tl_binary(g, op, a, b) : NULL;
}

static const tl_expr *or_zero(tl_graph *g, const tl_expr *a)
{
    return a ? a : tl_const(g, 0);
}

static tl_parts product(tl_graph *g, tl_parts a, tl_parts b)
{
    return (tl_parts){minus(g, scale(g, TL_OP_MUL, a.real, b.real),
                            scale(g, TL_OP_MUL, a.imaginary, b.imaginary)),
                      plus(g, scale(g, TL_OP_MUL, a.real, b.imaginary),
                           scale(g, TL_OP_MUL, a.imaginary, b.real))};
}

/* The divisor is scaled by its larger part, so that its square cannot overflow. */
static tl_parts quotient(tl_graph *g, tl_parts a, tl_parts b)
{
    const tl_expr *divisor = b.real;
    if (b.imaginary) {
        const tl_expr *size = tl_binary(g, TL_OP_MAX, tl_unary(g, TL_OP_ABS, b.real),
                                        tl_unary(g, TL_OP_ABS, b.imaginary));
        tl_parts turned = {scale(g, TL_OP_DIV, b.real, size),
                           negated(g, scale(g, TL_OP_DIV, b.imaginary, size))};
        a = product(g, a, turned);
        divisor = product(g, b, turned).real;
    }
    return (tl_parts){scale(g, TL_OP_DIV, a.real, divisor),
                      scale(g, TL_OP_DIV, a.imaginary, divisor)};
}

/* The larger part of the root comes first, so that nothing cancels. */
static tl_parts root(tl_graph *g, const tl_expr *x, const tl_expr *y)
{
    const tl_expr *zero = tl_const(g, 0), *half = tl_const(g, 0.5);
    const tl_expr *sum = plus(g, tl_unary(g, TL_OP_ABS, x), tl_binary(g, TL_OP_HYPOT, x, y));
    const tl_expr *larger = tl_unary(g, TL_OP_SQRT, scale(g, TL_OP_MUL, sum, half));
    const tl_expr *smaller = tl_if(g, tl_binary(g, TL_OP_EQ, y, zero), zero,
                                   scale(g, TL_OP_DIV, scale(g, TL_OP_MUL, y, half), larger));
    const tl_expr *is_left = tl_binary(g, TL_OP_LT, x, zero);
    return (tl_parts){tl_if(g, is_left, tl_unary(g, TL_OP_ABS, smaller), larger),
                      tl_if(g, is_left, tl_binary(g, TL_OP_FLIP, larger, y), smaller)};
}

static tl_parts exponential(tl_graph *g, const tl_expr *x, const tl_expr *y)
{
    const tl_expr *size = tl_unary(g, TL_OP_EXP, x), *zero = tl_const(g, 0);
    const tl_expr *is_void = tl_binary(g, TL_OP_EQ, size, zero); /* whatever the angle */
    return (tl_parts){
        tl_if(g, is_void, zero, scale(g, TL_OP_MUL, size, tl_unary(g, TL_OP_COS, y))),
        tl_if(g, is_void, zero, scale(g, TL_OP_MUL, size, tl_unary(g, TL_OP_SIN, y)))};
}

static tl_parts of_one(tl_graph *g, tl_op op, tl_parts a)
{
    const tl_expr *x = a.real, *y = or_zero(g, a.imaginary);
    switch (op) {
    case TL_OP_NEG:
        return (tl_parts){negated(g, x), negated(g, a.imaginary)};
    case TL_OP_CONJ:
        return (tl_parts){x, negated(g, a.imaginary)};
    case TL_OP_REAL:
    case TL_OP_IMAG:
        return (tl_parts){op == TL_OP_REAL ? x : y, NULL};
    case TL_OP_ABS:
        return (tl_parts){tl_binary(g, TL_OP_HYPOT, x, y), NULL};
    case TL_OP_LOG:
        return (tl_parts){tl_unary(g, TL_OP_LOG, tl_binary(g, TL_OP_HYPOT, x, y)),
                          tl_binary(g, TL_OP_ANGLE, x, y)};
    case TL_OP_EXP:
        return exponential(g, x, y);
    default:
        return root(g, x, y);
    }
}

tl_parts tl_apply_to_parts(tl_graph *graph, tl_op op, const tl_parts *args)
{
    if (tl_op_describe(op)->arity == 1)
        return of_one(graph, op, args[0]);
    tl_parts a = args[0], b = args[1];
    switch (op) {
    case TL_OP_ADD:
        return (tl_parts){plus(graph, a.real, b.real), plus(graph, a.imaginary, b.imaginary)};
    case TL_OP_SUB:
        return (tl_parts){minus(graph, a.real, b.real), minus(graph, a.imaginary, b.imaginary)};
    case TL_OP_MUL:
        return product(graph, a, b);
    case TL_OP_DIV:
        return quotient(graph, a, b);
    case TL_OP_COMPLEX:
        return (tl_parts){a.real, b.real};
    case TL_OP_IF:
        return (tl_parts){
            tl_if(graph, a.real, b.real, args[2].real),
            tl_if(graph, a.real, or_zero(graph, b.imaginary), or_zero(graph, args[2].imaginary))};
    default:
        return (tl_parts){tl_binary(graph, op == TL_OP_EQ ? TL_OP_MIN : TL_OP_MAX,
                                    tl_binary(graph, op, a.real, b.real),
                                    tl_binary(graph, op, or_zero(graph, a.imaginary),
                                              or_zero(graph, b.imaginary))),
                          NULL};
    }
}
