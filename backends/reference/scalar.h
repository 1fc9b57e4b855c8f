/* What each operation and reducer means, on doubles. A word is held as its number. */
#pragma once

#include "ir/op.h"

/* Any operation on one or two values; `b` is ignored by the former. */
double tl_scalar_apply(tl_op op, double a, double b);

double tl_scalar_if(double condition, double a, double b);

double tl_scalar_combine(tl_reducer reducer, double so_far, double term);
