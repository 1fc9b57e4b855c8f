/* For a fixpoint that is too large to be found again: a program that applies its equations once,
 * to the result itself.
 *
 *     Path max= f(Path)    becomes    Path = max(f(result), background)
 *
 * If that gives the result back, no cell is missing, and each has a derivation from the others.
 * Cells that only derive each other would pass, so this does not show that it is the least. */
#pragma once

#include "ir/tensor.h"

/* All zero is an empty one. */
typedef struct {
    tl_graph *graph;
    tl_tensors inputs; /* all borrowed */
} tl_one_round;

/* Opens each fixpoint whose recursive nodes are all outputs. TL_ERR_MEMORY if there is none.
 * Release it, whatever the status. */
tl_status tl_one_round_make(tl_one_round *round, const tl_graph *unoptimized,
                            const tl_tensors *inputs, const tl_tensors *outputs, tl_diag *diag);
void tl_one_round_release(tl_one_round *round);
