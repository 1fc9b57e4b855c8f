/* Divides the slices of a product among ranks. */
#pragma once

#include "optimizer/optimizer.h"
#include "optimizer/search/fit.h"

/* Whether the node's type lets its slices be divided. */
bool tl_product_can_be_divided(const tl_node *node);

/* As tl_product_rewrite, for a product that is sliced, but makes the steps of this rank's slices
 * alone. Adds to the options' shares. */
void tl_product_divide(tl_graph *graph, tl_arena *arena, tl_node *node, const tl_prices *prices,
                       tl_slicing slicing, const tl_optimizer_options *options);
