/* What backends/sparse/ keeps for one executable, shared by this folder's files. */
#pragma once

#include "backends/cpu/runtime/jit.h"
#include "backends/sparse/joins.h"
#include "backends/sparse/nest.h"
#include "backends/sparse/store/convert.h"

/* A tensor's cells with their axes in another order, or in a form of their own. */
typedef struct tl_trie_view {
    struct tl_trie_view *next;
    const int *axes;
    tl_trie *trie;
    bool is_current;
} tl_trie_view;

/* What a tensor has in the working heap. All zero is nothing yet. */
typedef struct {
    tl_trie *trie; /* of a sparse union */
    tl_trie_view *views;
    bool has_dense_copy; /* that is up to date */

    /* Of a recursive union. */
    tl_trie *changes, *next_changes;
    uint8_t *is_changed; /* by cell, if it is dense: while an update runs */
    uint8_t *is_reached; /* likewise: ever */
    int64_t reached;

    double *wide_cells;
} tl_joined_tensor;

typedef struct {
    const tl_node *changes; /* the node that stands for them, if there is one */
    tl_join_nest *nests;    /* of a union */
    void ***operands;       /* for each of those; see tl_join_fn */
    bool *is_due;           /* likewise, in this update */
    tl_trie *resident;      /* of a sparse input */
    const char *description;
} tl_planned_node;

struct tl_joins {
    tl_graph *graph;
    const tl_tensor *dense;
    const atomic_bool *cancel;
    tl_cpu_target target;
    tl_jit_functions functions;
    tl_code *code;
    tl_pool *pool;
    int threads, slot_count;

    int id_count;
    tl_planned_node *planned; /* by id */
    tl_joined_tensor *held;   /* likewise */

    tl_join_heap resident, working; /* the second is emptied after a run that failed */
    tl_converter converter;
    tl_worker **workers;     /* each made on its first task */
    tl_scratch_array copies; /* see TL_ADD_COPIES */
    int64_t *cuts;           /* where each task starts */
};

enum { TL_TASKS_PER_THREAD = 48 };

/* views.c. These need the heap's guard. */

/* The trie with the tensor's cells in the declared order; NULL for a dense tensor. */
tl_trie *tl_own_trie(tl_joins *joins, const tl_node *tensor);
tl_trie *tl_new_trie(tl_joins *joins, const tl_node *tensor, const int *axes);

/* The trie that the cursor reads, brought up to date. */
tl_trie *tl_trie_for(tl_joins *joins, const tl_trie_cursor *cursor);

/* Adds to a recursive union's views what its last update changed. */
void tl_extend_views(tl_joins *joins, const tl_node *node);

/* tasks.c. Runs a join whose operands are set, on as many threads as its work is worth. */
void tl_run_join(tl_joins *joins, const tl_join_nest *nest, void *const *operands);

/* dense_cells.c. Before and after a dense union's joins; the second only if it has wide cells. */
void tl_clear_cells(const tl_joins *joins, const tl_node *node);
void tl_narrow_cells(const tl_joins *joins, const tl_node *node);

/* update.c. These need the heap's guard. */
void tl_start_union(tl_joins *joins, const tl_node *node);
tl_update tl_update_union(tl_joins *joins, const tl_node *node, int64_t round, double *seconds);

static inline tl_worker *tl_worker_of(tl_joins *joins, int thread)
{
    if (!joins->workers[thread])
        joins->workers[thread] =
            tl_worker_create(&joins->working, thread, joins->slot_count, joins->cancel);
    return joins->workers[thread];
}

/* Where a dense union's joins put their values. */
static inline tl_tensor tl_cells_for(const tl_joins *joins, const tl_node *node)
{
    tl_tensor cells = joins->dense[node->id];
    if (joins->held[node->id].wide_cells) {
        cells.data = joins->held[node->id].wide_cells;
        cells.type = TL_F64;
    }
    return cells;
}
