/* Makes a copy of a graph ready to be evaluated. It uses none of ir/edit.h, so that a fault in the
 * rewrites that the passes and the back ends share cannot hide by being here too. */
#pragma once

#include "ir/graph.h"

/* In the copy, products are pairs taken from left to right, there are no regions, and large
 * elementwise tensors are worked out where they are read. */
tl_status tl_reference_prepare(const tl_graph *graph, tl_graph **prepared, tl_diag *diag);
