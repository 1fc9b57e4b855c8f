/* Where the reference cannot afford every cell, compiled code computes them all a second time: in
 * f64, and if that is affordable from the program as written, with no algebraic pass. It condemns
 * nothing itself. A cell on which the two runs differ goes to the reference. */
#pragma once

#include "verify/expectation.h"

/* The caller frees the outputs. TL_ERR_MEMORY if they would take too much. */
tl_status tl_second_run_compute(const tl_graph *unoptimized, const tl_tensors *inputs,
                                const tl_finished_run *first, tl_tensors *outputs, tl_diag *diag);

/* Likewise, but of the optimized graph in any case, and on inputs of either kind. */
tl_status tl_second_run_of_plan(const tl_tensors *inputs, const tl_finished_run *first,
                                tl_tensors *outputs, tl_diag *diag);

/* Where a result differs from the second run's by more than a tolerance. */
typedef struct {
    int64_t suspects;
    tl_tally worst; /* only its last fields; of the cell that differs most, suspect or not */
} tl_difference;

/* The tolerance is twice that share of the largest value, within what the type allows. */
tl_difference tl_second_run_compare(const tl_tensor *result, const tl_tensor *second,
                                    tl_dtype dtype, double share);
