/* The program that finds a CPU's peak rate of arithmetic. */
#pragma once

#include "ir/graph.h"

/* For each thread, many small products whose operands stay in cache, each summed many times over.
 * No two terms are alike, since a tile would compute those once and the rate count them twice. */
void tl_add_peak_products(tl_graph *graph, int64_t threads);
