/* How a step is spread over a grid of threads. */
#pragma once

#include "backends/plan/plan.h"

enum {
    TL_WARP = 32,
    TL_BLOCK_THREADS = 256,
    TL_ENOUGH_BLOCKS = 512, /* to fill a GPU */
    TL_ENOUGH_THREADS = TL_ENOUGH_BLOCKS * TL_BLOCK_THREADS,
    TL_MAX_LANES = 4,  /* reals in one load */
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
    int lanes; /* neighbours along the last index that a thread takes together; it divides that
                  extent */
} tl_index_group;

static inline int tl_group_last(const tl_index_group *group)
{
    return group->items[group->count - 1];
}

typedef enum {
    TL_KERNEL_FOLD,      /* any step: a team of threads for each cell */
    TL_KERNEL_LISTS,     /* likewise, where a cell has its terms in a list (lists.h) */
    TL_KERNEL_TILE,      /* a reduction whose operands are shared along rows and columns */
    TL_KERNEL_TRANSPOSE, /* an elementwise step that reads across the way it writes */
    TL_KERNEL_ROWS,      /* a region of folds: a team of threads for each block */
    TL_KERNEL_CHAIN,     /* likewise, of a recurrence: the team takes all the steps */
    TL_KERNEL_ATTENTION, /* a region of a product, a softmax and a product */
} tl_kernel_kind;

typedef struct tl_cuda_kernel {
    tl_kernel_kind kind;
    tl_step step;
    const char *name;
    int threads;
    int64_t blocks;
    int64_t splits; /* 1, but while tl_kernel_wanted_splits tries what would fill the GPU */
    int64_t trips;  /* of the loop over the terms */

    /* A fold has all its free indices in `columns`. Neighbouring threads take neighbouring ones. */
    tl_index_group batch, rows, columns, terms;
    int row_cells, column_cells; /* of one thread; a fold counts all its lanes as one */

    int team_size; /* of a fold: the threads that share a cell */
    int unroll;    /* a thread's terms in a trip, all its lanes as one; or the turns of a chain */
    bool team_is_neighbours;

    struct tl_term_lists *lists;
    tl_expr_list staged; /* of the others: what goes through shared memory */

    /* Of a whole region (fused.h). Its `step` is the last. */
    const struct tl_fusion *fusion;
    const tl_stage *stage;
    struct tl_cuda_kernel *members; /* one for each step, whose `blocks` are turns of a team */
    const tl_expr *ceiling;         /* of an attention's scores, if they have a mask */
    bool rereads;     /* a chain, whose weights the assembler must not try to keep in registers */
    int shared_bytes; /* that its launch must ask for */

    /* The parameters: the results, each tensor read, and the origin of each of the region's loops.
     * In place of those, a whole region has the number of a block that is to store its local
     * tensors for inspection, or -1. A kernel with lists has three more. */
    tl_node_list tensors;
    int result_count, number_count;
} tl_cuda_kernel;

/* Sets the kind and the shape. */
void tl_kernel_schedule(tl_graph *graph, const tl_step *step, tl_cuda_kernel *kernel);

/* Makes a member of a region a fold for that many threads. */
void tl_fold_schedule_for_team(tl_cuda_kernel *member, int threads);

/* In how many parts a reduction with too few cells to fill the GPU should be cut. */
int64_t tl_kernel_wanted_splits(tl_graph *graph, const tl_step *step);

/* In the order in which `read` lies in memory; else, and for a NULL one, in the step's order. */
tl_index_group tl_group_of(const tl_step *step, tl_index_mask indices, const tl_expr *read);

/* Gives the group that many lanes, if some READ in `expr` can then be one load. */
void tl_group_set_lanes(tl_index_group *group, const tl_step *step, const tl_expr *expr, int lanes);

/* Of these indices, the one along which a READ moves least far, or -1 if it moves along none. */
int tl_read_finest_index(const tl_expr *read, tl_index_mask indices);

/* The READ that covers most of the step's indices, or NULL. */
const tl_expr *tl_widest_read(const tl_step *step, const tl_expr *expr);

/* A cell's team in a fold is the threads whose numbers differ only from this bit up. */
static inline int tl_lowest_team_bit(const tl_cuda_kernel *fold)
{
    return fold->team_is_neighbours ? 1 : fold->threads / fold->team_size;
}

static inline bool tl_team_spans_warps(const tl_cuda_kernel *fold)
{
    return fold->team_size > 1 && tl_lowest_team_bit(fold) * fold->team_size > TL_WARP;
}

/* Of a part that a tile stages. */
static inline bool tl_tile_is_by_column(const tl_cuda_kernel *tile, const tl_expr *operand)
{
    return operand->indices & tile->columns.mask;
}

static inline bool tl_tile_runs_along_terms(const tl_cuda_kernel *tile, const tl_expr *operand)
{
    return tl_read_finest_index(tl_widest_read(&tile->step, operand), ~tile->batch.mask) >=
           tile->step.rank;
}
