/* Arithmetic on f64 values that also estimates how far a right result in the program's own type may
 * lie from them. docs/verification.md has the reasoning. */
#pragma once

#include <math.h>

#include "ir/dtype.h"
#include "ir/op.h"

typedef struct {
    /* The likely size of the rounding error; not finite if the result could be anything. Its sign
     * is that of its largest cause, so that a sum can tell errors that pile up from those that
     * cancel. */
    double error;
    /* What the value would be if no + or - cancelled: the optimizer may multiply those out. */
    double gross;
} tl_doubt;

typedef struct {
    double value;
    tl_doubt doubt;
} tl_estimate;

/* A right result is within this many times the likely error. */
#define TL_SAFETY 4.0

static inline double tl_estimate_tolerance(tl_estimate x)
{
    return TL_SAFETY * fabs(x.doubt.error);
}

/* How a type rounds. */
typedef struct tl_rounding {
    double unit;              /* the largest relative error of one rounding */
    double smallest, largest; /* below the one a value may become 0, above the other infinite */
    double largest_whole;     /* up to which whole numbers are exact */
    const struct tl_rounding *factors; /* how a product rounds its factors first, or NULL */
} tl_rounding;

tl_rounding tl_rounding_of_values(tl_dtype dtype);
tl_rounding tl_rounding_of_operands(tl_dtype dtype);

static inline tl_estimate tl_estimate_exact(double value)
{
    return (tl_estimate){value, {0, value}};
}

/* In all that follows, a NULL `rounding` asks for the values alone. */

tl_estimate tl_estimate_constant(const tl_rounding *rounding, double value);

/* a[i] = op(a[i], b[i]). An operation on one value ignores what `b` holds. */
void tl_estimate_apply(const tl_rounding *rounding, tl_op op, tl_estimate *a, const tl_estimate *b,
                       int count);

tl_estimate tl_estimate_if(const tl_rounding *rounding, tl_estimate condition, tl_estimate a,
                           tl_estimate b);
