/* The reference's value of one node, straight from its formula. */
#pragma once

#include "backends/reference/scope.h"

/* Gives the cells at the scope's positions, row-major; the caller frees result->cells.data. The
 * scope's arena is released. */
tl_status tl_evaluate_node(const tl_node_scope *scope, tl_view *result, tl_diag *diag);

/* The noise of a reduction of that many terms: what each gets, and what the results get. */
tl_rounding tl_term_rounding(const tl_node_scope *scope, double terms);
void tl_perturb_totals(const tl_node_scope *scope, double terms, double *cells, int64_t count);

/* What evaluating a node takes. */
typedef struct {
    double nanoseconds; /* on a nominal core, so that the choice of a method is the same anywhere */
    double cells;       /* of the result */
    double extra_cells; /* held meanwhile */
} tl_node_effort;

tl_node_effort tl_effort_of(const tl_node *node, const tl_positions *positions);

/* Whether an error in the last digit of some value can change a result by far more, by deciding
 * a comparison or a rounding the other way. */
bool tl_node_may_jump(const tl_node *node);
