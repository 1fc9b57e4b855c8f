/* Interval arithmetic, by which a formula is seen to be constant where a cell is absent:
 *
 *     relu(0 * E[y, z] - E[x, z])    is 0, if E holds truths */
#pragma once

#include "ir/graph.h"

typedef struct {
    double low, high;
    bool may_be_nan;
    bool is_absent; /* a constant that comes of absent cells; such a 0 times anything is 0 */
} tl_bounds;

extern const tl_bounds tl_any_value;

static inline tl_bounds tl_exactly(double value)
{
    return value == value ? (tl_bounds){.low = value, .high = value} : tl_any_value;
}

static inline bool tl_bounds_are_exact(tl_bounds bounds)
{
    return bounds.low == bounds.high && !bounds.may_be_nan;
}

tl_bounds tl_bounds_hull(tl_bounds a, tl_bounds b);

/* Of an arithmetic operation on its least number of arguments, in reals of that type. Where
 * `is_tropical`, an absent infinity plus anything is that infinity. */
tl_bounds tl_bounds_of_op(tl_op op, const tl_bounds *args, tl_type type, bool is_tropical);

/* Of a reduction over that many terms. */
tl_bounds tl_bounds_of_reduction(tl_reducer reducer, tl_bounds term, double count);
