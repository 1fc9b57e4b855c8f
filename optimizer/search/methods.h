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

enum { TL_MAX_EXACT_TENSORS = 16 };

/* The best of all trees, outer products included. Of equals, the most balanced. */
tl_pair *tl_tree_exact(tl_arena *arena, const tl_network *network, tl_searcher *searcher);
double tl_tree_exact_seconds(int tensor_count);

/* Joins whichever two nodes shrink the network most, with random noise in that judgement unless
 * `noise` is 0. If `absorbed` is given, it starts with that many steps that leave the network no
 * harder. */
tl_pair *tl_tree_greedy(tl_arena *arena, const tl_network *network, tl_searcher *searcher,
                        double noise, int *absorbed);

/* A step's cost, raised steeply where its result passes the ceiling: one number that sums over
 * steps, for methods that cannot work with a tl_score. */
static inline double tl_strain(const tl_prices *prices, double cost, double result)
{
    if (result <= prices->ceiling)
        return cost;
    double excess = result / prices->ceiling;
    return cost * excess * excess;
}

/* Sums out one index after another, always the one that adds fewest new neighbours to the others.
 * Needs memory for the square of the number of indices, in bits. NULL if the deadline passes. */
tl_pair *tl_tree_eliminate(tl_arena *arena, const tl_network *network, tl_searcher *searcher,
                           double noise, double deadline);

/* Starts at a random tensor, and always takes in the neighbour that adds least to the result. */
tl_pair *tl_tree_sweep(tl_arena *arena, const tl_network *network, tl_searcher *searcher);

/* Builds a tree from the root down, by cutting the network where few indices cross. Once the
 * deadline passes it finishes carelessly. */
tl_pair *tl_tree_dissect(tl_arena *arena, const tl_network *network, tl_searcher *searcher,
                         double deadline);

/* Simulated annealing for that long, where no index is private to a tensor, as in a window. `heat`
 * is the loss, in doublings of the cost of two steps, that a typical move may make at first. Leaves
 * the best tree that it saw. */
void tl_tree_anneal(tl_arena *arena, const tl_network *network, tl_pair *tree,
                    tl_searcher *searcher, double heat, double seconds);
