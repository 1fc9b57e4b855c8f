/* Which cells of each tensor are evaluated: some positions along each axis, in every combination.
 *
 * All axes of one extent are sampled in one order, so a count says which positions are meant, and
 * what several readers need of a tensor is the largest of their counts. */
#pragma once

#include "backends/reference/scope.h"

typedef struct {
    int64_t *counts; /* for each of the node's indices; all of them, where that is the extent */
    bool is_needed;
    bool feeds_sum;     /* it is a sum, or its values reach one */
    int last_reader;    /* the position of the last node to need it */
    double freed_cells; /* of others, once it has run */
} tl_grid;

typedef struct {
    const tl_graph *graph;
    uint64_t seed;
    tl_grid *grids;       /* by node id */
    const tl_node *focus; /* NULL, or the output whose cell `focus_cell` is all that is wanted */
    int64_t focus_cell;
    double nanoseconds; /* that one evaluation takes; see tl_node_effort */
    double peak_cells, output_cells;
    tl_positions *scratch; /* for any node's indices */
} tl_sample;

/* A sample of every cell of a prepared graph, in that graph's arena. Needs no guard. */
tl_status tl_sample_create(tl_graph *graph, uint64_t seed, tl_sample *sample, tl_diag *diag);

/* Takes at most limits[a] positions of each output's axis a, one of any further axis, and what
 * those cells depend on. NULL takes everything. */
void tl_sample_limit(tl_sample *sample, const int64_t *limits, int limit_count);

/* Takes a small grid through one cell of one output, and what it depends on. */
void tl_sample_focus(tl_sample *sample, const tl_node *output, int64_t cell);

/* Whether the reference holds every step of a recurrence's member, or else just the latest. */
bool tl_keeps_all_steps(const tl_node *member);

/* The position in a sampled axis's slot: the first, the last, then others spread evenly. */
int64_t tl_spread_position(uint64_t seed, int64_t extent, int64_t count, int64_t slot);

/* Those, or the ones that the focus has. */
tl_positions tl_sample_positions(tl_arena *arena, const tl_sample *sample, int64_t extent,
                                 int64_t count);
