/* Lowering leaves a recurrence as a cycle of plain nodes, whose formulas can be differentiated like
 * any others. These two look at such cycles. */
#pragma once

#include "frontend/ast.h"

/* Whether the cycle steps along one axis, always the same way. Its first node is a named one. If
 * so, each node's step axis gets a `loop`, which tells differentiation what to solve for. */
bool tl_is_recurrence(tl_ast *program, tl_node_list cycle, tl_cycle_fault *fault);

/* Cuts each of the graph's cycles with carries (ir/recurrence.h), and takes those loops away. The
 * graph then needs sorting. */
void tl_carry_recurrences(tl_ast *program);

/* The graph must be sorted, and is so afterwards. */
void tl_unroll_sparse_recurrences(tl_graph *graph);
