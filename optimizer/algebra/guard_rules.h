/* The parts of the pass `guards`. Each rule takes a node and its terms under their tests. It gives
 * an expression with the node's value, made of loads of new nodes; or NULL if it has no gain. */
#pragma once

#include "optimizer/algebra/guarded.h"

typedef const tl_expr *tl_guard_rule(tl_graph *graph, const tl_node *node, tl_guarded guarded);

/* Walks only the narrow band that the tests leave. */
tl_guard_rule tl_walk_band;

/* Reads or writes through a look-up, where a test equates an index with a tensor's cell. */
tl_guard_rule tl_follow_key;

/* Moves a test from around a product to one of its factors. */
tl_guard_rule tl_mask_one_factor;
