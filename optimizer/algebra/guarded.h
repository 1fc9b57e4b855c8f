/* A reduction whose terms count only where some tests hold:
 *
 *     Y[u] = SUM x, i. IF u == 2 x + i THEN Z[x, i] ELSE 0
 */
#pragma once

#include "ir/solve.h"

typedef struct {
    tl_expr_list tests;
    const tl_expr *term;
    bool has_nans_added; /* those of every factor, wherever they are */
} tl_guarded;

/* Whether the node is an ordinary one, whose indices a pass may cut up. */
bool tl_may_reindex(const tl_node *node);

/* False if the node is no sum, maximum or minimum of that form. */
bool tl_guarded_of(tl_graph *graph, const tl_node *node, tl_guarded *guarded);

/* Adds each part of a conjunction as a test of its own. */
void tl_guarded_add_test(tl_graph *graph, const tl_node *node, const tl_expr *test,
                         tl_guarded *guarded);

/* The term under its tests, with the positions in both folded. */
const tl_expr *tl_guarded_body(tl_graph *graph, const tl_node *host, const tl_guarded *guarded);

/* Makes that body, reduced as the host is, a node with these axes, and returns its load. */
const tl_expr *tl_extract_guarded(tl_graph *graph, const tl_node *host, const tl_guarded *guarded,
                                  tl_int_list axes, tl_index_mask bound);

/* For the node's bound indices, with the tests for conditions. */
tl_solver tl_guarded_solver(tl_graph *graph, const tl_node *node, tl_guarded guarded);

/* The host's bound indices that are left, of those it had and those that solving added. */
tl_index_mask tl_unsolved_indices(const tl_solver *solver);

/* A node that reduces over those, and has the host's axes. Returns its load. */
const tl_expr *tl_extract_solved(const tl_solver *solver);

/* Whether a term reads, at all these indices, a tensor that is computed from inputs. Leaving out
 * terms would spare none of that work. */
bool tl_reads_computed(const tl_expr *term, tl_index_mask indices);

/* Likewise, if others read that tensor too, as they do a softmax's scores. */
bool tl_reads_shared(const tl_expr *term, tl_index_mask indices);
