/* The form in which a graph says that only a few points of a loop nest matter.
 *
 *     join    %1[x, z] = MAX y. if((P[x, y] != 0) * (E[y, z] != 0), 1, 0)
 *     union   P[x, z] max= max(%0[x, z], %1[x, z])
 *     changes %2[x, y] = P[x, y]
 *
 * A *join* has a value where all its *guards* hold, and elsewhere its union's background. It is
 * never stored: its values go straight into the one *union* that reads it, which combines its joins
 * as each of them reduces. Two kinds of guard let a loop skip points. An *atom* says that a cell
 * differs from its tensor's background, and an *equation* gives an index its value.
 *
 * The *changes* of a recursive union need hold only the cells that its last update changed. They
 * may hold more, since a fixpoint is not harmed by deriving a value again. */
#pragma once

#include "ir/graph.h"

#define TL_VISIT_SECONDS 1.5e-9 /* of one point of a join, on a nominal core */

enum {
    TL_MAX_JOIN_INDICES = 63,
    TL_WIDEST_DENSE_AXIS = 1 << 24, /* along a longer one, nothing is kept for every position */
};

typedef struct {
    tl_expr_list guards;
    const tl_expr *value;
} tl_join;

tl_join tl_join_of(tl_arena *arena, const tl_node *join);

/* Makes a join over those indices, for a union whose background is set. */
tl_node *tl_join_add(tl_graph *graph, const tl_node *target, tl_reducer reducer,
                     const tl_index *indices, int index_count, tl_join join);

/* Makes the node the union of those joins, of which there may be none. */
void tl_union_define(tl_graph *graph, tl_node *node, tl_reducer reducer, tl_node_list joins);

/* How a union combines values. One that gives each cell a single value has NONE. */
tl_reducer tl_union_reducer(const tl_node *node);

const tl_expr *tl_atom(tl_graph *graph, const tl_expr *load);

/* The load of a guard that is an atom; else NULL. */
const tl_expr *tl_atom_load(const tl_expr *guard);

/* Whether loads of it can be atoms: its background is known, and positions fit in 32 bits. */
bool tl_node_can_be_listed(const tl_node *node);

/* Whether the join reduces over the cells of one sparse input, and reads nothing else sparse. */
bool tl_is_sparse_product(const tl_node *join);

/* If the guard equates that index with a whole number that lacks it, that number; else NULL. */
const tl_expr *tl_equation_for(const tl_expr *guard, int index);

/* Whether every cell that differs from the background has one value, 1 - background. */
static inline bool tl_node_is_pattern(const tl_node *node)
{
    return node->is_boolean && (node->background == 0 || node->background == 1);
}

/* Whether all its cells are in memory. A sparse tensor gets a dense copy for a plain reader. */
bool tl_node_is_held_dense(const tl_node *node);

double tl_listed_bytes(const tl_node *node); /* by its spread */
