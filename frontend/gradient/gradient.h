/* Reverse-mode differentiation of the graph, while it is being lowered. The *adjoint* of a tensor
 * is the derivative of the loss by each of its cells. It is the sum of one share for each load of
 * it:
 *
 *     C[i, k] = SUM j. A[i, j] B[j, k]    gives    dA[i, j] = SUM k. dC[i, k] B[j, k]
 *
 * These are ordinary nodes. The adjoints of a recurrence form a cycle that steps the other way. */
#pragma once

#include "frontend/ast.h"

typedef struct tl_gradients tl_gradients;

tl_gradients *tl_gradients_create(tl_ast *program);

/* No gradient is to pass through this node to what it reads. */
void tl_stop_gradient(tl_gradients *gradients, const tl_node *node);

/* The adjoint of `tensor`. All those of one loss share their nodes. `span` is for messages. */
tl_node *tl_gradient(tl_gradients *gradients, tl_node *loss, tl_node *tensor, tl_span span);
