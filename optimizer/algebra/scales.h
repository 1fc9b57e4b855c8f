/* Scales: the factors and divisors with which a program keeps its values in range.
 *
 *     p[i] = exp(a[i]) / total     is near 1, though both its parts may be near 1e38
 *
 * Moving one across a sum or another factor makes a value that the program never had. So a scale
 * stays where it is written, unless it is known to be harmless or moving it saves real work. */
#pragma once

#include "ir/graph.h"

/* How far moved scales may shift an exponent in one rewrite: for free, and for a clear gain. */
enum { TL_HARMLESS_SCALE_BITS = 2, TL_PAID_SCALE_BITS = 32 };

/* A narrow type with little range has room for none. */
static inline bool tl_may_move_scales(const tl_graph *graph)
{
    return graph->dtype != TL_F16 && graph->dtype != TL_FP8;
}

/* Of an argument of the semiring product `op`. Under `*` that is a scalar, a reciprocal, or a power
 * or an exponential, or a sum of those. Under `+` it is an offset: a scalar or a negation. */
bool tl_is_scale(tl_op op, const tl_expr *argument);

/* How far multiplying or dividing by this may shift an exponent. For anything but a constant that
 * is a guess, so large that a rewrite can pay for only one. */
double tl_scale_bits(const tl_expr *scale);

/* Whether it is the sum of a softmax's weights, which lies between 1 and their number. */
bool tl_is_softmax_total(const tl_expr *divisor);

bool tl_is_never_negative(const tl_expr *expr);
