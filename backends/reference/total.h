/* Reductions of estimates. As in estimate.h, a NULL `rounding` asks for the value alone. */
#pragma once

#include "backends/reference/estimate.h"

typedef struct {
    tl_estimate so_far;
    /* Of a sum. */
    double squared_errors; /* in units of `error_scale`, so that no square overflows */
    double error_scale;
    double size;          /* of all the terms together */
    double peak;          /* the largest partial sum */
    double last, repeats; /* equal terms round alike, so their errors do not cancel */
    /* Of a maximum, a minimum or a logsumexp: the same, with each term as extreme as it may be. */
    double extreme;
} tl_total;

tl_total tl_total_start(tl_reducer reducer);

/* Adds terms[i] to totals[i * step]. */
void tl_total_add(const tl_rounding *rounding, tl_reducer reducer, tl_total *totals, int step,
                  const tl_estimate *terms, int count);

/* Each of the terms may stand for `inner_terms`, if sums are merged. */
tl_estimate tl_total_finish(const tl_rounding *rounding, tl_reducer reducer, const tl_total *total,
                            double term_count, double inner_terms);
