/* What the reference expects of a program's outputs, and holding a result to that. */
#pragma once

#include "backends/reference/sample.h"
#include "verify/verdict.h"

/* All zero is an empty one. It must not move once it is planned. */
typedef struct {
    tl_graph *graph; /* prepared */
    tl_sample sample;
    const tl_tensors *inputs;
    const atomic_bool *cancel;
    bool may_jump;  /* see tl_node_may_jump */
    double largest; /* may be set to a value of the output that the sample is known to lack */

    /* From the first check on. */
    int draws;
    tl_expected *outputs;
    double *shares; /* for each output, its widest tolerance over its largest value */
} tl_expectation;

/* Plans to evaluate every cell of the outputs. The inputs are not read before the first check. */
tl_status tl_expectation_plan(tl_expectation *expected, const tl_graph *graph,
                              const tl_tensors *inputs, uint64_t seed, const atomic_bool *cancel,
                              tl_diag *diag);

/* Whether the plan fits that many times the usual budget of time and memory. */
bool tl_expectation_fits(const tl_expectation *expected, double budgets);

/* Plans as large a sample as fits instead. False if that is too small to be of use. */
bool tl_expectation_narrow(tl_expectation *expected);

/* Sets the verdict and the figures of the reference's cells. */
tl_status tl_expectation_check(tl_expectation *expected, const tl_tensors *outputs,
                               tl_verification *verification, tl_diag *diag);

void tl_expectation_release(tl_expectation *expected);
