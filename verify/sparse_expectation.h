/* What the sparse evaluator expects of a program's outputs, and holding a result to that. */
#pragma once

#include "backends/reference/sparse/evaluate.h"
#include "verify/verify.h"

/* All zero is an empty one. It must not move once it is made. */
typedef struct {
    const tl_graph *graph;
    tl_sparse_evaluation request, exact;
} tl_sparse_expectation;

/* Works out the exact values, in place of any that it has. TL_ERR_MEMORY, and it is left empty, if
 * the request's allowance is too small. The graph and the inputs must outlast it. */
tl_status tl_sparse_expect(tl_sparse_expectation *expected, const tl_graph *graph,
                           tl_sparse_evaluation request, tl_diag *diag);
void tl_sparse_expectation_release(tl_sparse_expectation *expected);

/* Sets the verdict and the figures. The cells that neither side lists count as one. */
tl_status tl_sparse_expectation_check(const tl_sparse_expectation *expected,
                                      const tl_tensors *outputs, tl_verification *verification,
                                      tl_diag *diag);
