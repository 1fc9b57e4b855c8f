/* A reduction down the columns of a large matrix that is read at most a few times, as in
 * x[k] A[k, m]. A tile that ran down whole columns would take a sliver from each of thousands of
 * pages, at a third of the memory's rate. So a block is a few long rows, and fetches the next few.
 */
#pragma once

#include "backends/cpu/schedule/blocking.h"

/* Into how many parts the node's reduction is best split: 1 unless it is of that kind. Each part
 * is one stretch of memory, and has few enough blocks to be summed in its own type. */
int64_t tl_columns_parts(const tl_node *node, const tl_cpu_target *target);

/* Replaces both plans if the step is of that kind. */
bool tl_columns_plan(const tl_problem *problem, tl_tiling *tiling, tl_blocking *blocking);

void tl_columns_prefetch(const tl_problem *problem, tl_nest *nest);
