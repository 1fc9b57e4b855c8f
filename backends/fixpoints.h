/* How a fixpoint is spoken of, whatever runs it. */
#pragma once

#include "ir/graph.h"

/* The first of its recursive members that has a name, or else the last. */
const tl_node *tl_named_member(const tl_fixpoint *fixpoint);

enum { TL_NAMED_AXES = 64 }; /* the most that a message shows of a cell */

/* For one that has used up its rounds. `cell` has the positions of one that the last round changed.
 * Returns the status. */
tl_status tl_fail_unsettled(tl_diag *diag, const tl_node *node, const int64_t *cell,
                            int64_t rounds);
