/* A *choice* is a node `IF test THEN a ELSE b`, of a scalar and two whole tensors that nothing else
 * reads. It has no step: only the chosen one is computed, and in the choice's place. */
#pragma once

#include "ir/graph.h"

/* The choice whose place the node is computed in, or NULL. */
const tl_node *tl_choice_of(const tl_node *node);

/* Sets the branch of each node that only one side of a choice needs. */
void tl_mark_branches(tl_graph *graph);
