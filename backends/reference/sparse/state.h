/* What the sparse evaluator knows of a graph's tensors while it works. */
#pragma once

#include "backends/reference/scope.h"
#include "backends/reference/sparse/range.h"
#include "backends/reference/sparse/store.h"

enum { TL_WHOLE = -1, TL_MAX_SEARCHED_INDICES = 63 };

typedef struct {
    int32_t *rows;
    int32_t count, capacity;
} tl_changed_rows;

typedef struct tl_held_tensor {
    tl_store store;
    tl_store wanted;      /* in its place, of a node whose cells are worked out as they are read */
    tl_value_range range; /* of the listed cells, or else of all; in a fixpoint, of any round's */
    bool feeds_sum;
    int last_reader; /* its position */
    bool is_kept;    /* even after that */

    int sampled_axis; /* only cells at the positions of `sample` on it are right; or TL_WHOLE */
    tl_store sample;

    /* Of a member of a fixpoint. */
    bool varies;
    tl_reducer direction;            /* MAX if its cells only rise, MIN if they only fall */
    tl_changed_rows changed, coming; /* by its last update and by this one, if it has a direction */
} tl_held_tensor;

typedef struct {
    tl_graph *graph;
    tl_arena *arena;      /* lasts as long as the graph */
    tl_held_tensor *held; /* by id */
    tl_view *views;       /* likewise */
    tl_noise *noise;      /* NULL for the exact values */
    tl_allowance *allowance;
    bool is_doubtful; /* see tl_leniency */
} tl_sparse_state;

static inline tl_held_tensor *tl_held(const tl_sparse_state *state, const tl_node *node)
{
    return &state->held[node->id];
}

/* Whether it is 0 or 1, by its form or by the cells that it reads. */
static inline bool tl_is_zero_or_one(const tl_sparse_state *state, const tl_expr *expr)
{
    if (expr->is_boolean || !expr->tensor)
        return expr->is_boolean;
    const tl_held_tensor *held = tl_held(state, expr->tensor);
    return state->views[expr->tensor->id].numbers == TL_COUNTS && held->range.high <= 1 &&
           held->store.background <= 1;
}

static inline tl_index_mask tl_indices_below(int count)
{
    return tl_index_bit(count) - 1;
}
