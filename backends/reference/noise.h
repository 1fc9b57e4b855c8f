/* Random errors that stand for the roundings of a program's type, as in Monte Carlo arithmetic.
 * How far they move a result says how far a right run may be from the exact one. */
#pragma once

#include "ir/dtype.h"
#include "support/random.h"

/* The errors of one evaluation. */
typedef struct {
    tl_random random;
    tl_dtype dtype;
    tl_random biases; /* a recurrence may repeat these in each step, as a rounded constant would */
    bool drifts;      /* it does */
    double gain;      /* how many times a real rounding each error of an f32 or f64 value is */
    double narrow_gain; /* likewise for a narrow type; 1 but in a probe */
    double scatter;     /* how much of an f32 or f64 error differs from value to value; likewise */
} tl_noise;

/* What happens to the values of one operation. All zero leaves them alone. */
typedef struct {
    double spread;      /* the largest relative error that differs from value to value */
    double bias;        /* the relative error that they share, as from a rounded constant */
    double tiny;        /* below which a value loses digits, or may become 0 */
    double underflow;   /* the largest absolute error of such a value, if it is not 0 */
    double largest;     /* past which a value becomes infinite */
    double exact_up_to; /* whole numbers this small are not rounded */
} tl_rounding;

/* Adds that many roundings to f32 or f64. Those of whole numbers start where the type has gaps. */
void tl_rounding_add(tl_noise *noise, tl_rounding *rounding, double count, bool is_whole);

/* Adds the rounding of a factor to a narrow type. */
void tl_rounding_add_narrow(tl_noise *noise, tl_rounding *rounding);

/* `out` may be `values`. */
enum { TL_ROW = 1024 }; /* the most values in one call, here and in scalar.h */
void tl_perturb(tl_noise *noise, const tl_rounding *rounding, const double *values, double *out,
                int count);

/* The largest relative error of one rounding to f32 or f64, whichever holds the values. */
double tl_unit_roundoff(tl_dtype dtype);

/* Below this, such a value may have become 0. */
double tl_underflow_limit(tl_dtype dtype);
