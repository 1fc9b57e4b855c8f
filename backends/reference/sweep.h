/* The reference's one loop nest. */
#pragma once

#include "backends/reference/scope.h"

enum { TL_NOT_WALKED = -1 };

/* For each combination of the slots of the walked indices, with `at` the sum of each slot times its
 * stride:  cells[at] = reducer(cells[at], expr).  With no reducer the value is just stored, and
 * TL_OP_REDUCED is what the cell held. */
typedef struct {
    const tl_expr *expr;
    tl_rounding rounding; /* of its values, beyond their own */
    tl_reducer reducer;
    const int64_t *strides; /* by index: 0 for one that is reduced, or TL_NOT_WALKED */
    double *cells;
} tl_sweep;

/* Every walked index must have a position. Stops early if the scope is cancelled. */
void tl_sweep_run(const tl_node_scope *scope, const tl_sweep *sweep);
