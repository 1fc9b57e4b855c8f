/* A connected piece of a tree as a network of its own. What hangs below the piece gives the
 * tensors, and what its top passes up gives the open indices. The rest of the tree costs the same
 * however the piece is ordered, so any method can be tried on it. */
#pragma once

#include "optimizer/search/methods.h"

typedef struct {
    tl_network network; /* its indices are in order of weight, and none is private to a tensor */
    tl_pair *tree;
    int *outer; /* the node of the whole tree that each of its nodes stands for */
} tl_window;

/* The piece made of the steps from `first_step` on. */
tl_window tl_window_from(tl_arena *arena, const tl_network *network, const tl_pair *tree,
                         const tl_tree_node *nodes, int first_step);

/* A piece of up to that many tensors, grown at random where the tree costs most. */
tl_window tl_window_choose(tl_arena *arena, const tl_network *network, const tl_pair *tree,
                           const tl_tree_node *nodes, int tensor_count, tl_searcher *searcher);

/* Orders the piece of `tree` as `piece` says, and renumbers the steps. */
void tl_window_graft(tl_arena *arena, const tl_window *window, const tl_pair *piece,
                     const tl_network *network, tl_pair *tree);
