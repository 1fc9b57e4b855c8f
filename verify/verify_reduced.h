/* For a program of which even one cell costs the reference too much: the same program at extents
 * that it can afford, on the leading corner of each input. */
#pragma once

#include "verify/verify_cells.h"

/* All zero is an empty one. It must not move once it is made. */
typedef struct {
    const tl_graph *original;
    tl_graph *graph; /* unoptimized, with the original's node ids */
    tl_tensors inputs;
    tl_expectation expected;
} tl_miniature;

tl_status tl_miniature_make(tl_miniature *miniature, const tl_graph *original,
                            const tl_tensors *inputs, const atomic_bool *cancel, tl_diag *diag);
void tl_miniature_release(tl_miniature *miniature);

/* Optimizes and runs it as the recipe says, and checks every cell. */
tl_status tl_miniature_check(const tl_miniature *miniature, const tl_finished_run *recipe,
                             tl_verification *verification, tl_diag *diag);

/* Holds the full-size outputs to those of another back end on the recipe's graph, within the
 * miniature's tolerances scaled up. */
tl_status tl_cross_check(const tl_miniature *miniature, const tl_finished_run *recipe,
                         const tl_tensors *inputs, const tl_tensors *outputs,
                         tl_verification *verification, tl_diag *diag);
