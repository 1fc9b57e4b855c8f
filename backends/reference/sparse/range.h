/* Interval arithmetic, by which the evaluator learns where a formula cannot differ from a constant.
 */
#pragma once

#include <math.h>

#include "ir/op.h"

typedef struct {
    double low, high; /* of the values that are numbers; low > high if there are none */
    bool may_be_nan;
} tl_value_range;

static const tl_value_range tl_no_value = {INFINITY, -INFINITY, false};

static inline tl_value_range tl_range_at(double value)
{
    return isnan(value) ? (tl_value_range){INFINITY, -INFINITY, true}
                        : (tl_value_range){value, value, false};
}

static inline bool tl_range_is_point(tl_value_range range)
{
    return range.low == range.high && !range.may_be_nan;
}

static inline tl_value_range tl_range_join(tl_value_range a, tl_value_range b)
{
    return (tl_value_range){a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high,
                            a.may_be_nan || b.may_be_nan};
}

/* A sparse plan skips absent cells, so it may give 0 for 0 times or over anything, and under a
 * minimum, maximum or exponential an infinity for an infinity plus anything. Ranges do the same. */
typedef struct {
    bool is_tropical;
    bool is_doubtful; /* is set if that may differ from what IEEE 754 gives */
} tl_leniency;

/* Of an operation on one or two values. Finite values are taken not to overflow. */
tl_value_range tl_range_apply(tl_op op, tl_value_range a, tl_value_range b, tl_leniency *leniency);

tl_value_range tl_range_of_if(tl_value_range condition, bool is_boolean, tl_value_range a,
                              tl_value_range b);

/* Of that many terms in a range. */
tl_value_range tl_range_reduce(tl_reducer reducer, tl_value_range range, double terms);
