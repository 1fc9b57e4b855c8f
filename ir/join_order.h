/* The order of a join's loops, and what they cost, from the spreads of its tensors. The optimizer
 * compares joins by this, and the back end follows it. */
#pragma once

#include "ir/join.h"

typedef struct {
    int indices[TL_MAX_JOIN_INDICES]; /* the outermost first */
    int lanes;                        /* the index that lies across vector lanes, or -1 */
    double points;                    /* at which all the guards hold */
    double visits;                    /* the whole cost, in units of TL_VISIT_SECONDS */
} tl_join_order;

/* `target` is the join's union. Neither needs to be in a sorted graph. */
tl_join_order tl_order_join(tl_arena *arena, const tl_node *join, const tl_node *target);

/* Whether a loop of the join may run over the cells of that atom's load. Listing the cells of a
 * dense tensor takes a scan of it, which must not be all that the join would do anyway. */
bool tl_atom_can_drive(const tl_node *join, const tl_expr *load);

/* Gives a union of those joins its spread and its storage, unless it is recursive and has them
 * already, and gives each join its visits. The result is their time in seconds. */
double tl_union_estimate(tl_graph *graph, tl_node *node, tl_node_list joins);

/* Whether a union with that spread is better stored sparse. */
bool tl_union_should_be_sparse(const tl_node *node);
