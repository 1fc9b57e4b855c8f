/* Constant folding, and the identities of single operations. */
#pragma once

#include "ir/graph.h"

typedef struct {
    const tl_node *node;  /* that the expression belongs to */
    bool divides_exactly; /* a division must not turn into a product that rounds differently */
} tl_identity_context;

/* A tl_rewrite_fn, given a tl_identity_context. It drops no operand that a NaN could come from. */
const tl_expr *tl_apply_identities(tl_graph *graph, const tl_expr *expr, void *context);
