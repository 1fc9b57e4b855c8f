#include "backends/reference/total.h"

#include <stdint.h>

#include "backends/reference/scalar.h"

tl_total tl_total_start(tl_reducer reducer)
{
    double identity = tl_reducer_identity(reducer);
    return (tl_total){.so_far = tl_estimate_exact(identity), .extreme = identity};
}

static inline void add_squared_error(tl_total *total, double error)
{
    if (error > total->error_scale) {
        double shrink = total->error_scale / error;
        total->squared_errors = total->squared_errors * shrink * shrink + 1;
        total->error_scale = error;
    } else if (error > 0x1p-30 * total->error_scale) {
        double share = error / total->error_scale;
        total->squared_errors += share * share;
    }
}

static inline void add_to_sum(tl_total *total, tl_estimate term)
{
    total->so_far.value += term.value;
    total->so_far.doubt.error += term.doubt.error;
    total->so_far.doubt.gross += term.doubt.gross;
    total->size += fabs(term.doubt.gross);
    add_squared_error(total, fabs(term.doubt.error));
    double partial = fabs(total->so_far.value);
    total->peak = partial > total->peak ? partial : total->peak;
    if (fabs(term.value) < 0x1p53 && term.value != (double)(int64_t)term.value) {
        total->repeats += term.value == total->last;
        total->last = term.value;
    }
}

/* No pass multiplies out the terms of a PROD, so what cancels within one does not pile up. */
static void add_to_product(const tl_rounding *rounding, tl_total *total, tl_estimate term)
{
    term.doubt.gross = term.value;
    tl_estimate_apply(rounding, TL_OP_MUL, &total->so_far, &term, 1);
}

static void add_to_extremum(tl_reducer reducer, tl_total *total, tl_estimate term)
{
    double reach = tl_estimate_tolerance(term);
    if (!isfinite(reach) || isnan(term.value))
        total->so_far.doubt.error = INFINITY;
    total->so_far.value = tl_scalar_combine(reducer, total->so_far.value, term.value);
    total->extreme = tl_scalar_combine(reducer, total->extreme,
                                       term.value + (reducer == TL_REDUCE_MIN ? -reach : reach));
}

void tl_total_add(const tl_rounding *rounding, tl_reducer reducer, tl_total *totals, int step,
                  const tl_estimate *terms, int count)
{
    for (int i = 0; i < count; i++, totals += step) {
        if (!rounding)
            totals->so_far.value = tl_scalar_combine(reducer, totals->so_far.value, terms[i].value);
        else if (reducer == TL_REDUCE_SUM)
            add_to_sum(totals, terms[i]);
        else if (reducer == TL_REDUCE_PROD)
            add_to_product(rounding, totals, terms[i]);
        else
            add_to_extremum(reducer, totals, terms[i]);
    }
}

static tl_estimate finish_sum(const tl_rounding *rounding, const tl_total *total, double term_count,
                              double inner_terms)
{
    tl_estimate sum = total->so_far;
    double error = hypot(sum.doubt.error, total->error_scale * sqrt(total->squared_errors));
    if (!isfinite(sum.value))
        return (tl_estimate){sum.value, {isfinite(error) ? 0 : INFINITY, sum.value}};
    double gross = fmax(fabs(sum.value), fabs(sum.doubt.gross));
    bool is_exact = error == 0 && total->last == 0 && total->size <= rounding->largest_whole;
    if (!is_exact) {
        /* Each addition rounds a partial sum; like steps of a random walk, most of that cancels. */
        double roundings = sqrt(term_count * inner_terms) / 2 + total->repeats * inner_terms / 8;
        error += rounding->unit * (total->size + roundings * fmax(total->peak, gross));
    }
    if (total->size > rounding->largest)
        error = INFINITY;
    return (tl_estimate){sum.value, {error, copysign(gross, sum.doubt.gross)}};
}

static tl_estimate finish_extremum(const tl_rounding *rounding, tl_reducer reducer,
                                   const tl_total *total, double term_count)
{
    double value = total->so_far.value, error = total->so_far.doubt.error;
    if (isfinite(value)) {
        error += fabs(total->extreme - value) / TL_SAFETY;
        if (reducer == TL_REDUCE_LOGSUMEXP)
            error += rounding->unit * (fabs(value) + 4) * (2 + sqrt(term_count) / 2);
    }
    return (tl_estimate){value, {error, value}};
}

tl_estimate tl_total_finish(const tl_rounding *rounding, tl_reducer reducer, const tl_total *total,
                            double term_count, double inner_terms)
{
    if (!rounding || reducer == TL_REDUCE_PROD)
        return total->so_far;
    if (reducer == TL_REDUCE_SUM)
        return finish_sum(rounding, total, term_count, inner_terms);
    return finish_extremum(rounding, reducer, total, term_count);
}
