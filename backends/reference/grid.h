/* Which cells of each tensor are evaluated: some positions along each axis, in every combination.
 *
 * All axes of one extent are sampled in one order, so a count says which positions are meant, and
 * what several readers need of a tensor is the largest of their counts. */
#pragma once

#include "ir/graph.h"

typedef struct {
    int64_t *counts; /* for each of the node's indices; all of them, where that is the extent */
    bool is_needed;
    bool feeds_sum;  /* it is a sum, or its values reach one */
    int last_reader; /* the position of the last node to need it */
    double cells;
    double inner_terms; /* of sums nested straight inside, which may be merged with its own */
} tl_grid;

typedef struct {
    const tl_graph *graph;
    uint64_t seed;
    tl_grid *grids; /* by node id */
    double work;    /* about how many simple operations it takes to evaluate them */
    double peak_cells;
    double output_cells;
} tl_sample;

/* Makes a copy of a graph ready to be evaluated: its products are pairs, it has no regions, and its
 * large elementwise tensors are worked out where they are read. */
tl_status tl_reference_prepare(const tl_graph *graph, tl_graph **prepared, tl_diag *diag);

/* A sample of every cell of a prepared graph, in that graph's arena. Needs no guard. */
tl_status tl_sample_create(tl_graph *graph, uint64_t seed, tl_sample *sample, tl_diag *diag);

/* Takes at most limits[a] positions of each output's axis a, one of any further axis, and what
 * those cells depend on. NULL takes everything. */
void tl_sample_limit(tl_sample *sample, const int64_t *limits, int limit_count);

/* The position in a sampled axis's slot: the first, the last, then others spread evenly. */
int64_t tl_sample_position(const tl_sample *sample, int64_t extent, int64_t count, int64_t slot);
