/* For a program of which even one cell costs the reference too much: the same program at extents
 * that it can afford, on the leading corner of each input. */
#pragma once

#include "verify/expectation.h"

/* All zero is an empty one. It must not move once it is made. */
typedef struct {
    tl_graph *graph; /* unoptimized */
    tl_tensors inputs;
    tl_expectation expected;
} tl_reduced_program;

tl_status tl_reduced_program_make(tl_reduced_program *reduced, const tl_graph *original,
                                  const tl_tensors *inputs, const atomic_bool *cancel,
                                  tl_diag *diag);
void tl_reduced_program_release(tl_reduced_program *reduced);

/* Optimizes, compiles and runs it as that run was, and checks every cell. */
tl_status tl_reduced_program_check(tl_reduced_program *reduced, const tl_finished_run *run,
                                   tl_verification *verification, tl_diag *diag);
