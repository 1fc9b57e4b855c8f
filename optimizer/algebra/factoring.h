/* The parts of the pass `factor`. Each rule takes a reduction written over one host's indices and
 * gives an expression with the same value, made of loads of new nodes; or NULL if it has no gain.
 */
#pragma once

#include "ir/graph.h"

/* What makes an elementwise formula worth taking apart. */
enum {
    TL_JOINS = 1,     /* it has more indices than any operand, as `a[x, y] AND b[y, z]` has */
    TL_CONTRACTS = 2, /* it alone reads the result of a reduction */
};

typedef struct {
    tl_graph *graph;
    tl_arena *arena;
    const unsigned char *traits; /* by id, for the nodes that the pass began with */
    int known_ids;
    const tl_node *host; /* has fewer than 64 indices, and none of extent 0 */
    int steps_left;      /* for this host, so that the pass stays linear */
    double scale_bits;   /* of the scales that have left this host's sums */
} tl_factoring;

typedef struct {
    tl_reducer reducer;
    tl_index_mask bound;
    const tl_expr *body;
} tl_reduction;

/* TL_JOINS and TL_CONTRACTS, as seen through sums, products, minima and maxima. */
int tl_traits_of(const tl_factoring *f, const tl_expr *expr);

/* The reduction as the rules leave it. Never NULL. */
const tl_expr *tl_reduce(tl_factoring *f, tl_reduction reduction);

/* Takes out of a reduction what its bound indices do not touch. */
const tl_expr *tl_hoist(tl_factoring *f, tl_reduction reduction);

/* Runs first the reductions that concern only one factor, a premise, or a scatter's term. */
const tl_expr *tl_reduce_inside(tl_factoring *f, tl_reduction reduction);

/* Reduces once what overlapping windows have in common. */
const tl_expr *tl_separate_windows(tl_factoring *f, tl_reduction reduction);

/* Reduces once each row that many positions look up. */
const tl_expr *tl_share_repeats(tl_factoring *f, tl_reduction reduction);

/* Multiplies the body out, by De Morgan's laws too, and reduces term by term. */
const tl_expr *tl_distribute(tl_factoring *f, tl_reduction reduction);

/* For an elementwise host AB + AC, gives A(B + C). */
const tl_expr *tl_collect(tl_factoring *f);

/* `REDUCE bound. body` as a node of its own, with no rule applied. */
const tl_expr *tl_extract_reduction(tl_graph *graph, tl_arena *arena, const tl_node *host,
                                    tl_reduction reduction);

/* What combines two partial results of a sum, a maximum or a minimum. */
static inline tl_op tl_plus_of(tl_reducer reducer)
{
    return reducer == TL_REDUCE_SUM ? TL_OP_ADD : reducer == TL_REDUCE_MAX ? TL_OP_MAX : TL_OP_MIN;
}

static inline bool tl_is_extremum(tl_reducer reducer)
{
    return reducer == TL_REDUCE_MAX || reducer == TL_REDUCE_MIN;
}
