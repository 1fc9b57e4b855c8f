/* The reference evaluator: a prepared graph's nodes, one at a time, straight from their formulas.
 */
#pragma once

#include <stdatomic.h>

#include "backends/reference/estimate.h"
#include "backends/reference/grid.h"
#include "ir/tensor.h"

/* The cells of a node's grid, row-major. */
typedef struct {
    double *values;
    tl_doubt *doubts; /* NULL unless errors are estimated */
} tl_cells;

typedef struct {
    const tl_sample *sample;
    const tl_tensors *inputs;
    bool estimates_errors;
    const atomic_bool *cancel;
    double *node_seconds; /* NULL, or gets the time of each of the graph's nodes */
    tl_cells *cells;      /* by node id; tl_evaluate leaves those of the outputs */
} tl_evaluation;

/* Release it afterwards, whatever the status. */
tl_status tl_evaluate(tl_evaluation *evaluation, tl_diag *diag);
void tl_evaluation_release(tl_evaluation *evaluation); /* accepts an all-zero one */
