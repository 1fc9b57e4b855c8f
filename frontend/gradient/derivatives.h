/* The derivatives of the operations and the reducers. A *seed* is the derivative of the loss by
 * some part of a node's formula, as an expression over that node's indices. */
#pragma once

#include "ir/graph.h"

/* Whether the operation's value moves with its arguments, but for jumps. */
bool tl_is_differentiable(const tl_expr *expr);

typedef struct {
    tl_graph *graph;
    tl_node *node;
    bool may_be_unused; /* some cells have no effect on the loss, and may be infinite or NaN */
} tl_differentiated;

/* The seed of the node's body, from the node's adjoint. */
const tl_expr *tl_seed_of_body(const tl_differentiated *d, tl_node *adjoint);

/* The seed of an operation's argument, from that of the operation. */
const tl_expr *tl_seed_of_argument(const tl_differentiated *d, const tl_expr *expr, int argument,
                                   const tl_expr *seed);
