/* The three parts of a counting sort, as steps. See rewrite/sorted_rows.h. */
#pragma once

#include "ir/graph.h"

/* The bytes that the node's step needs to work in. */
int64_t tl_sorting_scratch(const tl_node *node);

/* `tensors` has the node's cells, and then those of its operands. */
void tl_sorting_run(const tl_node *node, char *const *tensors, char *scratch);
