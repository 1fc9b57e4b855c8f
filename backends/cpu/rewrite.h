/* Rewrites of a prepared graph that only the CPU wants. Each sorts the graph. */
#pragma once

#include "backends/cpu/schedule/kernel.h"

/* Cuts a reduction in parts, which a second node combines, where it has too few results to go
 * round the threads or too many terms for one accumulator's precision. */
void tl_split_long_reductions(tl_graph *graph, int threads);

/* Stores the factors of bf16 contractions as pairs, for the dot-product instruction. */
void tl_pair_bf16_factors(tl_graph *graph);

/* Copies the factors of a contraction into matrices, and its result back, where its own kernel
 * would be slower: when every axis is far shorter than a vector, say, and there is much to sum. */
void tl_regroup_awkward_contractions(tl_kernel_set *kernels, int threads);
