/* How a step is spread over a grid of threads. */
#pragma once

#include "backends/plan/plan.h"

enum {
    TL_WARP = 32,
    TL_BLOCK_THREADS = 256,
    TL_TILE_SIDE = 16, /* threads along each side of a tile, and terms staged at a time */
    TL_MAX_STAGED = 4,
    TL_MAX_CELLS = 4, /* of one thread, along one side */
};

/* Indices that are counted through as one, outermost first. */
typedef struct {
    int count;
    int8_t items[TL_MAX_STEP_INDICES];
    tl_index_mask mask;
    int64_t volume;
} tl_index_group;

typedef enum {
    TL_KERNEL_FOLD,      /* any step: a team of threads for each cell */
    TL_KERNEL_TILE,      /* a reduction whose operands are shared along rows and columns */
    TL_KERNEL_TRANSPOSE, /* an elementwise step that reads across the way it writes */
} tl_kernel_kind;

typedef struct {
    tl_kernel_kind kind;
    tl_step step;
    const char *name;
    int threads;
    int64_t blocks;
    int64_t splits; /* 1, but while tl_kernel_wanted_splits tries what would fill the GPU */
    int64_t trips;  /* of the loop over the terms */

    /* A fold has all its free indices in `columns`. Neighbouring threads take neighbouring ones. */
    tl_index_group batch, rows, columns, terms;
    int row_cells, column_cells; /* of one thread */

    int team_size, unroll; /* of a fold: the threads that share a cell, and the terms of one trip */
    bool team_is_neighbours;

    tl_expr_list staged; /* of the others: what goes through shared memory */

    /* The parameters: the result, each tensor read, and the origin of each of the region's loops.
     */
    tl_node_list tensors;
    int origin_count;
} tl_cuda_kernel;

/* Sets the kind and the shape. */
void tl_kernel_schedule(tl_graph *graph, const tl_step *step, tl_cuda_kernel *kernel);

/* In how many parts a reduction with too few cells to fill the GPU should be cut. */
int64_t tl_kernel_wanted_splits(tl_graph *graph, const tl_step *step);

/* Of these indices, the one along which a READ moves least far, or -1 if it moves along none. */
int tl_read_finest_index(const tl_expr *read, tl_index_mask indices);

/* The READ that covers most of the step's indices, or NULL. */
const tl_expr *tl_widest_read(const tl_step *step, const tl_expr *expr);
