/* The reference's loop over the steps of a recurrence. */
#pragma once

#include "backends/reference/evaluate.h"

/* Leaves the members' cells in the evaluation's views. The arena is released. */
tl_status tl_evaluate_recurrence(const tl_evaluation *evaluation, tl_arena *arena,
                                 const tl_recurrence *recurrence, tl_diag *diag);

/* If the node has a carry, gives that the node's view, a step behind. */
void tl_view_carry(tl_view *views, const tl_node *source);
