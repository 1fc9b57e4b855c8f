/* Orders of a node's axes under which it is walked like a neighbour. They are as in permute.h. */
#pragma once

#include "ir/graph.h"

enum { TL_SHORT_ROW = 8, TL_LONG_ROW = 16 }; /* cells */

/* Of its body, or NULL. */
const tl_expr *tl_largest_load(const tl_node *node);

/* Appends the node's free indices, in the order of its largest operand's axes. */
void tl_order_like_operand(tl_arena *arena, const tl_node *node, tl_int_list *order);

/* Likewise, as its first reader walks a tensor as large whose order is settled: the reader's own
 * result, or an input. Appends nothing if there is none. Allocates in the graph's scratch arena. */
void tl_order_like_reader(tl_graph *graph, const tl_node *node, tl_int_list *order);
