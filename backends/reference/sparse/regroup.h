/* A program is lowered to a node for each operator, with products in pairs, and many of those
 * nodes are far larger than the facts. So they are first merged into their readers; then, once
 * their operands' sizes are known, products are divided again where an index can go early:
 *
 *     MAX a, b. min(E[a, x], S[a, b], E[b, y])    becomes    T[x, b] = MAX a. min(E[a, x], S[a, b])
 *                                                            MAX b. min(T[x, b], E[b, y])
 */
#pragma once

#include "backends/reference/sparse/state.h"

/* The graph is left sorted, with no region, epilogue or unused node. */
void tl_merge_nodes(tl_graph *graph);

/* Makes a node of some of its factors, which is to be worked out first. NULL if none is worth it.
 */
tl_node *tl_split_off_factors(tl_sparse_state *state, tl_node *node);
