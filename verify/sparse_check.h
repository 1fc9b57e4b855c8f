/* Checks the outputs of a program that has fixpoints or runs joins, against the sparse evaluator.
 * What that will take is not known beforehand, so each method is tried within its allowance. */
#pragma once

#include "verify/sparse_expectation.h"

/* Set the fields up to `scale`. It must not move once it is used. */
typedef struct {
    const tl_graph *graph; /* unoptimized */
    const tl_tensors *inputs;
    uint64_t seed;
    const atomic_bool *cancel;
    double scale; /* of every allowance of time; 1 but in tests */

    bool has_tried;
    tl_sparse_expectation expected; /* empty if even a sample is too costly */
} tl_sparse_checker;

/* By the methods `full` and `sampled`. The verdict is left as it is if neither can be afforded. */
tl_status tl_check_sparse(tl_sparse_checker *checker, const tl_tensors *outputs,
                          tl_verification *verification, tl_diag *diag);

/* By the method `reduced`. */
tl_status tl_check_sparse_reduced(const tl_sparse_checker *checker, const tl_finished_run *run,
                                  tl_verification *verification, tl_diag *diag);
