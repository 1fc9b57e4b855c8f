/* Which cells must be worked out for some positions on one axis of the results. In
 *
 *     Path[x, z] max= MAX y. min(Path[x, y], Edge[y, z])
 *
 * the cells at each x need no others of Path, so even a fixpoint can be found for a few of them. */
#pragma once

#include "backends/reference/sparse/state.h"

/* Sets the `sampled_axis` of every node. An output that lacks the axis has its last one sampled,
 * and no axis of up to `count` positions is. False if no output gains by it. */
bool tl_choose_sampled_axes(const tl_sparse_state *state, int axis, int64_t count);
