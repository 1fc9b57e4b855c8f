/* What the CPU and the GPU share on the way from a graph to kernels. A back end clones the graph,
 * runs its passes on it (rewrites.h), and asks for the plan: flat loop nests over
 * buffers at fixed places. All of this allocates in the graph's arena. */
#pragma once

#include "ir/linear.h"

/* Whether the graph's tensors and loops are small enough to count in 64 bits. Only such a graph
 * has a plan. */
bool tl_plan_is_possible(const tl_graph *graph);

enum { TL_MAX_STEP_INDICES = 62 };

/* One node as a loop nest, over one block if it is in a region. Its indices are its own: those of
 * extent 1 are gone, and neighbours that every access walks as one are merged. The free ones are in
 * the order of the result's axes. Each LOAD has become a READ, whose offset counts cells and whose
 * guard is the constant 1 unless it may fall outside. */
typedef struct {
    tl_node *node;
    int rank, index_count;
    tl_index *indices;
    tl_reducer reducer;
    const tl_expr *body, *epilogue;
    const tl_expr *offset;   /* where a cell is written */
    const tl_expr *wanted;   /* NULL, or tests `position >= 0` outside which work may be skipped */
    const tl_expr *unwanted; /* the value of a cell there; NULL if the tests are of terms */
} tl_step;

/* Steps that run in order, once for each block of the region if there is one. */
typedef struct {
    const tl_region *region;
    int64_t block_count; /* of an ordered region: the chains, each of which takes all the steps */
    int64_t group_count; /* see tl_stage_group_block */
    int first_step, step_count;
    int64_t local_bytes; /* for one block */
    tl_branch branch;
    bool is_constant;   /* depends on no input, so it need run only once */
    bool is_conversion; /* of an input that is only read in the narrow type: it runs when that is
                           bound */
} tl_stage;

static inline bool tl_stage_is_timed(const tl_stage *stage)
{
    return !stage->is_constant && !stage->is_conversion;
}

typedef enum {
    TL_SPACE_INPUT,    /* `at` is its number in graph->inputs */
    TL_SPACE_OUTPUT,   /* likewise in graph->outputs */
    TL_SPACE_WORK,     /* `at` is a byte offset, a multiple of 256; the room is reused */
    TL_SPACE_CONSTANT, /* likewise, for what constant stages and conversions make */
    TL_SPACE_LOCAL,    /* likewise, among its stage's local tensors */
} tl_space;

typedef struct {
    tl_space space;
    int64_t at, bytes;
} tl_buffer;

typedef struct {
    tl_graph *graph;
    TL_LIST(tl_step) steps; /* a choice has none, nor a node with no cells */
    TL_LIST(tl_stage) stages;
    tl_buffer *buffers; /* by node id */
    int64_t work_bytes, constant_bytes;
} tl_plan;

/* The product of those indices' extents. */
int64_t tl_step_volume(const tl_step *step, tl_index_mask indices);

/* The step of one node, or false if it has no cells. */
bool tl_step_build(tl_graph *graph, tl_node *node, tl_step *step);

void tl_plan_build(tl_graph *graph, tl_plan *plan);

/* The value of TL_OP_ORIGIN for each loop in that block, but for an ordered one. The last block of
 * a loop moves back to end at its extent, so all blocks have one size and a few cells are computed
 * twice. */
void tl_stage_origins(const tl_stage *stage, int64_t block, int64_t *origins);

/* The steps of a recurrence, each of which is a *turn* of its stage. Any other stage has one. */
int64_t tl_stage_turn_count(const tl_stage *stage);

/* The turns in which a member of a recurrence runs: those at first..end-1 on its step axis. */
typedef struct {
    int64_t first, end;
} tl_due_steps;

tl_due_steps tl_due_steps_of(const tl_node *member);

/* Blocks that overlap write the same cells, so they must not run at the same time: a product by
 * OpenBLAS adds to what it has stored. They form one group, and any other block is a group by
 * itself. Gives the group's block of that number, or -1 past its last. Large groups come last. */
int64_t tl_stage_group_block(const tl_stage *stage, int64_t group, int64_t number);

/* Sample number `sample` of at most `count` blocks that are spread from the first to the last; or
 * -1 if the stage has no more. */
int64_t tl_stage_sampled_block(const tl_stage *stage, int sample, int count);

const tl_expr *tl_read(tl_graph *graph, tl_node *tensor, const tl_expr *offset,
                       const tl_expr *guard);
const tl_expr *tl_origin(tl_graph *graph, int loop, int64_t highest);

/* Puts positions[i] for index i throughout the step; a NULL entry leaves that index. */
void tl_step_substitute(tl_graph *graph, tl_step *step, const tl_expr *const *positions);

/* Whether every access takes the outer index for more of the inner one. */
bool tl_step_can_merge(const tl_step *step, int outer, int inner);

/* Merges neighbouring indices wherever that changes no access. */
void tl_step_merge_indices(tl_graph *graph, tl_step *step);
