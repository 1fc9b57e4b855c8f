/* One try at a better tree. A search is many of them. */
#pragma once

#include "optimizer/search/methods.h"

typedef struct {
    tl_pair *tree;
    tl_score score;
} tl_candidate;

/* Returns a variant of the tree, better or not, after about that many seconds. The first few
 * numbers try each way to build a tree from nothing; later ones choose what to do at random. */
tl_candidate tl_attempt(tl_arena *arena, const tl_network *network, const tl_pair *tree,
                        tl_searcher *searcher, int number, double seconds);

/* The first number that is left to chance. */
enum { TL_OPENING_ATTEMPTS = 5 };
