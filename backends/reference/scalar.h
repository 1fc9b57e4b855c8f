/* What each operation and reducer means, on doubles. A word is held as its number. */
#pragma once

#include "ir/op.h"

/* Any operation on one or two values but TL_OP_CAST; `b` is ignored by the former. */
double tl_scalar_apply(tl_op op, double a, double b);

double tl_scalar_if(double condition, double a, double b);

/* out[i] = op(a[i], b[i]), where `out` may be `a`. A minimum or maximum may drop a NaN or keep
 * it, and `keeps_nan` says which. */
void tl_row_apply(tl_op op, bool keeps_nan, const double *a, const double *b, double *out,
                  int count);

/* Likewise for one step of a reduction. */
void tl_row_combine(tl_reducer reducer, bool keeps_nan, const double *so_far, const double *terms,
                    double *out, int count);
