/* Tensor networks as plain hypergraphs, the trees that contract them, and what a tree costs.
 * Nothing in this folder knows the IR. A function that takes an arena leaves its working memory
 * there. */
#pragma once

#include <math.h>
#include <stdbool.h>

#include "support/arena.h"
#include "support/prices.h"

typedef TL_LIST(int) tl_ids;

typedef struct {
    int tensor_count, index_count;
    tl_ids *tensors; /* the distinct indices of each */
    double *weights; /* log2 of each index's extent */
    bool *is_open;   /* whether the result has that index */
    bool can_fold;   /* whether partial results may be combined one at a time */
} tl_network;

/* A tree is an array of tensor_count - 1 steps. Its first nodes are the tensors, and step i makes
 * node tensor_count + i from two earlier nodes. */
typedef struct {
    int operands[2];
} tl_pair;

static inline int tl_root_of(const tl_network *network)
{
    return 2 * network->tensor_count - 2;
}

/* Sizes stop growing here, so that sums and cubes of them stay finite. */
enum { TL_HEAVIEST = 320 };

static inline double tl_weight_cells(double weight)
{
    return exp2(weight < TL_HEAVIEST ? weight : TL_HEAVIEST);
}

typedef struct {
    double oversize; /* the largest intermediate if it passes the ceiling, else 0 */
    double cost;
} tl_score;

#define TL_WORST_SCORE ((tl_score){INFINITY, INFINITY})

/* By more than rounding could explain. */
static inline bool tl_score_beats(tl_score a, tl_score b)
{
    const double margin = 1 - 1e-9;
    if (a.oversize < b.oversize * margin)
        return true;
    return a.oversize * margin <= b.oversize && a.cost < b.cost * margin;
}

/* An index of a node that something outside it needs, and how many tensors inside it have it. */
typedef struct {
    int index, holders;
} tl_leg;

typedef struct {
    tl_leg *legs;
    int leg_count;
    double weight;      /* of the legs */
    double volume;      /* the weight of all the indices of its step, or of the whole tensor */
    double cost;        /* of its step */
    bool reduces_first; /* a tensor's private indices are best reduced in a step of their own */
} tl_tree_node;

/* Works out the nodes of a tree, a step at a time. */
typedef struct {
    tl_arena *arena;
    const tl_network *network;
    tl_pair *tree;
    tl_tree_node *nodes;
    int node_count;
    bool *is_spent; /* by node: whether a step has taken it */
    int *holders;   /* of each index; the result counts as one */
    int *tally;     /* zero between calls */
    tl_leg *draft;
} tl_joiner;

tl_joiner tl_joiner_start(tl_arena *arena, const tl_network *network);

/* The node that these two would make; its legs last until the next call. */
tl_tree_node tl_joiner_try(tl_joiner *joiner, int left, int right);

/* Makes that node, and returns its number. */
int tl_joiner_join(tl_joiner *joiner, int left, int right);

/* Makes one node of those of these that are not spent, always joining the two smallest. Returns its
 * number, or -1 if there were none. */
int tl_joiner_gather(tl_joiner *joiner, tl_ids nodes);

/* Gathers all that is left, and returns the tree. */
tl_pair *tl_joiner_finish(tl_joiner *joiner);

typedef struct {
    tl_tree_node *nodes;
    tl_score score;
} tl_measured;

/* Gives up, with the worst score, as soon as the tree is known to be worse than `bound`. */
tl_measured tl_tree_measure_within(tl_arena *arena, const tl_network *network, const tl_pair *tree,
                                   const tl_prices *prices, tl_score bound);

static inline tl_measured tl_tree_measure(tl_arena *arena, const tl_network *network,
                                          const tl_pair *tree, const tl_prices *prices)
{
    return tl_tree_measure_within(arena, network, tree, prices, TL_WORST_SCORE);
}

tl_pair *tl_tree_left_to_right(tl_arena *arena, const tl_network *network);
tl_pair *tl_tree_clone(tl_arena *arena, const tl_network *network, const tl_pair *tree);
void tl_tree_assign(const tl_network *network, tl_pair *tree, const tl_pair *source);

/* Renumbers steps that are in any order, except that the root's is last: depth first, and left
 * operands first. */
void tl_tree_sort(tl_arena *arena, const tl_network *network, tl_pair *tree);

/* For each index, the tensors that have it. */
tl_ids *tl_network_holders(tl_arena *arena, const tl_network *network);
