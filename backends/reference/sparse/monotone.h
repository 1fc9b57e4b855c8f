/* Which formulas of a fixpoint keep one direction from round to round. Their cells need not be
 * worked out afresh: it is enough to merge in the points whose operands have changed. */
#pragma once

#include "backends/reference/sparse/state.h"

/* Whether it plainly never falls (MAX), or never rises (MIN). */
bool tl_formula_moves(const tl_sparse_state *state, const tl_expr *formula, tl_reducer direction);

bool tl_formula_varies(const tl_sparse_state *state, const tl_expr *formula);
