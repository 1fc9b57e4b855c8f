#pragma once

#include "ir/graph.h"

/* For each output of a graph as it was lowered: whether along every axis it is 0 except where
 * sparse inputs have cells. That goes by the formulas alone, and so is the same at every size and
 * density, unlike the optimizer's choice of storage. The array is in the graph's arena. */
const bool *tl_find_sparse_outputs(tl_graph *graph);
