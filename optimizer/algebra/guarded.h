/* A reduction whose terms count only where some tests hold:
 *
 *     Y[u] = SUM x, i. IF u == 2 x + i THEN Z[x, i] ELSE 0
 */
#pragma once

#include "ir/graph.h"

typedef struct {
    tl_expr_list tests;
    const tl_expr *term;
} tl_guarded;

/* Whether the node is an ordinary one, whose indices a pass may cut up. */
bool tl_may_reindex(const tl_node *node);

/* False if the node is no sum, maximum or minimum of that form. */
bool tl_guarded_of(tl_graph *graph, const tl_node *node, tl_guarded *guarded);

/* The term under its tests, with the positions in both folded. */
const tl_expr *tl_guarded_body(tl_graph *graph, const tl_node *host, const tl_guarded *guarded);
