/* Solves equations between positions for the indices of a sum, so that it need not walk them:
 *
 *     x + dx = a     gives   x = a - dx
 *     2 x + dx = a   gives   x = (a - dx) / 2, where (a - dx) % 2 == 0
 *     h / 4 = a      gives   h = 4 a + r, for a new index r
 *
 * What cannot be solved is left as a condition. */
#pragma once

#include "ir/edit.h"

/* What is enough to make a term add nothing, so that it needs no test of its bounds. */
typedef enum {
    TL_VANISHES_NEVER,
    TL_VANISHES_AS_LOAD,   /* it is a load, which reads 0 outside its tensor */
    TL_VANISHES_AS_FACTOR, /* or a plain product with such a load, even if that hides a NaN */
    TL_VANISHES_WITH_NANS, /* or any product of loads, since all their NaNs are added anyway */
} tl_vanishing;

typedef struct {
    tl_graph *graph;
    tl_node host; /* has the indices, and gains any that solving adds */
    tl_index_mask unknowns;
    bool *is_solved; /* by index, for the unknowns */
    tl_vanishing vanishing;

    /* Each solution is put into all of these. */
    const tl_expr *term;
    tl_expr_list positions, conditions;
} tl_solver;

/* position = target */
void tl_solve(tl_solver *solver, const tl_expr *position, const tl_expr *target);

/* index = position, where that lies within the index's extent. */
void tl_solver_assign(tl_solver *solver, int index, const tl_expr *position);

/* Likewise, with no test of the extent. */
void tl_solver_substitute(tl_solver *solver, int index, const tl_expr *position);

/* Whether a factor of 0 is enough to make it 0: the other is a tensor's cell, or is kept finite. */
bool tl_is_plain_product(const tl_expr *term);

/* Whether it is a test such as `(a - dx) % 2 == 0`. */
bool tl_is_stride_test(const tl_expr *condition);
