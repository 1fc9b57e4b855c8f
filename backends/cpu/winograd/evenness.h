/* Whether a convolution's values let Winograd's transforms round as well as the plain sum does. */
#pragma once

#include "backends/cpu/winograd/convolution.h"

/* A load of a scalar, which each run sets to 1 or 0. The image must be a load of a copy. */
const tl_expr *tl_test_evenness(tl_graph *graph, const tl_node *node, const tl_convolution *c);
