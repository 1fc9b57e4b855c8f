/* Cuts a network in two. METIS does this for graphs, but an index shared by many tensors must count
 * once however it is cut, and METIS keeps its random state in globals. */
#pragma once

#include "optimizer/search/methods.h"

/* The network with a tensor for each group, and only the closed indices that lie between groups.
 * A tensor of group -1 is left out, along with its indices. */
tl_network tl_network_grouped(tl_arena *arena, const tl_network *network, const int *groups,
                              int group_count);

/* For each tensor its side, 0 or 1, so that the indices on both sides weigh little. Each side has
 * at least one tensor, and about `min_share` of them or more. */
int *tl_network_bisect(tl_arena *arena, const tl_network *network, double min_share,
                       tl_searcher *searcher);
