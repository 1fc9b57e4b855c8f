/* The ways to build a tree or improve one. Each has a file of its own, and takes a network of two
 * tensors or more. */
#pragma once

#include "optimizer/search/network.h"
#include "support/clock.h"
#include "support/random.h"

/* One thread's part in a search. */
typedef struct {
    const tl_prices *prices;
    tl_random random;
    const atomic_bool *cancel;
    bool is_timed; /* it goes by the clock, rather than by `worked` */
    double worked; /* what its work so far would take a nominal core, in seconds */
} tl_searcher;

/* Infinite once the search is cancelled, so that every deadline has passed. */
static inline double tl_searcher_now(const tl_searcher *searcher)
{
    if (tl_cancelled(searcher->cancel))
        return INFINITY;
    return searcher->is_timed ? tl_now() : searcher->worked;
}

static inline void tl_searcher_charge(tl_searcher *searcher, double nanoseconds)
{
    searcher->worked += 1e-9 * nanoseconds;
}

static inline double tl_searcher_draw(tl_searcher *searcher, double low, double high)
{
    return low + (high - low) * tl_random_unit(&searcher->random);
}

enum { TL_MOST_EXACT_TENSORS = 16 };

/* The best of all trees, outer products included. */
tl_pair *tl_tree_exact(tl_arena *arena, const tl_network *network, tl_searcher *searcher);
double tl_tree_exact_seconds(int tensor_count);

/* Joins whichever two nodes shrink the network most, with random noise in that judgement unless
 * `noise` is 0. The first `absorbed` steps are those that make nothing larger. */
tl_pair *tl_tree_greedy(tl_arena *arena, const tl_network *network, tl_searcher *searcher,
                        double noise, int *absorbed);
