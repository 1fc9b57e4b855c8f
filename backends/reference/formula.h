/* Evaluates an expression for a row of positions at a time, which spreads the cost of walking it.
 * A row runs along one or several of the node's indices, and each place in it is a *lane*. */
#pragma once

#include "backends/reference/scope.h"

typedef struct {
    const tl_node_scope *scope;
    int capacity, lanes;
    int64_t **lane_slots;  /* by index: its slot in each lane, or NULL if the row is not along it */
    int64_t *slots;        /* by index: the slot of each of the others */
    const double *reduced; /* by lane, for an epilogue */
} tl_row;

typedef struct tl_formula tl_formula;

/* Under noise, `last` is a rounding of the result beyond its own. */
tl_formula *tl_formula_create(const tl_row *row, const tl_expr *expr, tl_rounding last);

/* Call it whenever the row's lanes have changed. */
void tl_formula_place(const tl_row *row, tl_formula *formula);

/* The value in each lane, until the next call. */
const double *tl_formula_evaluate(const tl_row *row, tl_formula *formula);
