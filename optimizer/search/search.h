/* Finds a good order in which to contract a network. */
#pragma once

#include <stdatomic.h>

#include "optimizer/search/network.h"

/* The most that a search takes, in seconds, and as a share of the time that its product would run
 * at peak rates, which large networks are far from. */
#define TL_STANDARD_SEARCH_SECONDS 0.2 /* for each product */
#define TL_STANDARD_SEARCH_SHARE 0.25
#define TL_AGGRESSIVE_SEARCH_SECONDS 5.0 /* for the whole graph */
#define TL_AGGRESSIVE_SEARCH_SHARE 2.0

typedef struct {
    tl_prices prices;  /* what to minimise */
    tl_prices seconds; /* what running takes */

    /* The search ends after `max_seconds`, or once it has taken `share` of the time that the best
     * tree so far would take to run. The share may be infinite. */
    double max_seconds, share;

    /* Whether those are the clock's seconds. If not, they count work on one nominal core, and the
     * result depends on nothing but the network and these options. */
    bool is_timed;
    int threads; /* for a timed search */
    const atomic_bool *cancel;
    int seed;
    int helpers; /* other ranks that would take some of the slices */

    /* Some tensors are the same one. Then a balanced tree is worth more than it seems, since its
     * halves may be equal, and a tie does not go to left to right. */
    bool has_twins;
} tl_search_options;

/* So few tensors get their best tree, whatever the options. */
enum { TL_ALWAYS_EXACT = 8 };

/* For two tensors or more. The tree is left to right unless another is better. Cancelling gives
 * the best so far. */
tl_pair *tl_search(tl_arena *arena, const tl_network *network, const tl_search_options *options);

/* Improves a tree in place, without starting afresh. */
void tl_search_near(tl_arena *arena, const tl_network *network, const tl_search_options *options,
                    tl_pair *tree);
