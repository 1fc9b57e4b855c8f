/* A join as a nest of loops, one for each index. The nest's *level* n is inside its first n loops.
 *
 *     for x in E.root                 T[x, z] = MAX y. E[x, y] F[y, z] (1 - G[x, z])
 *         for y in E[x], if F[y]
 *             for z in F[y], unless G[x] has z
 *                 gather z
 *         store the row T[x]
 *
 * Each load of a sparse tensor has a *cursor*, which takes one step down a trie as each subscript
 * becomes known. One cursor *drives* a loop with the keys of its row, and the others are tested. */
#pragma once

#include "backends/sparse/worker.h"

typedef enum {
    TL_DRIVES,   /* the loop */
    TL_DIRECT,   /* through the trie's directory */
    TL_MARKED,   /* see tl_slot */
    TL_SEARCHED, /* by tl_row_find */
} tl_step_access;

typedef struct {
    const tl_expr *subscript;
    int64_t extent; /* of its axis */
    int level;
    tl_step_access access;
    int slot; /* for the marks; the next is for narrowing the driver by them */
} tl_cursor_step;

typedef struct {
    const tl_expr *load;
    int *axes;             /* for each step; NULL for the declared order */
    tl_cursor_step *steps; /* one for each axis */
    bool is_required;      /* by an atom */
    bool has_directory, has_values;
    bool is_copy;     /* it cannot read the tensor's own trie, even in the declared order */
    bool needs_index; /* see tl_trie_index */
} tl_trie_cursor;

/* Over its driver's keys, its equation's one value, or else its whole extent. */
typedef struct {
    int index;
    const tl_expr *equation;
    int driver, depth; /* a cursor, or -1; and which of its steps drives */
    int slot;          /* for listing a bit row */
} tl_join_loop;

typedef struct {
    const tl_expr *truth;
    int level;
} tl_filter;

typedef enum {
    TL_ONE_THREAD,
    TL_DIVIDE_LOOP, /* threads write different cells */
    TL_ADD_COPIES,  /* they divide the loop, and each task has a result of its own */
    TL_OWN_KEYS,    /* each runs the outer loops in full, for its keys of one free index */
} tl_threading;

typedef struct {
    const tl_node *node, *target;
    tl_reducer reducer;
    const tl_expr *value;
    TL_LIST(tl_trie_cursor) cursors;
    TL_LIST(tl_filter) filters;
    tl_node_list dense; /* the tensors that it reads cell by cell */
    int slot_count;

    int depth;
    tl_join_loop *loops; /* from 1 */
    int *level_of;       /* by index */
    int lanes;           /* the index that is in vectors, or -1 */

    int cell_level;         /* where all free indices are known; deeper loops reduce in registers */
    int row_level;          /* of a sparse result: deeper loops gather one row */
    bool has_distinct_keys; /* in such a row */
    bool copies_rows;       /* the last loop only adds its driver's row to it */
    bool writes_every_cell; /* of a dense result, once */
    bool has_wide_cells;    /* a dense f32 sum is added up in f64, unless it is an exact count */

    tl_threading threading;
    int divided_level, owned_level; /* 0 for none */
    bool is_repeated;               /* it reads its own fixpoint, so it runs in every round */
    tl_join_fn *run;                /* once compiled */
} tl_join_nest;

/* The nests of all the union's joins, in the order of its operands. */
tl_join_nest *tl_nest_joins(tl_arena *arena, const tl_node *target);

const char *tl_join_nest_describe(tl_arena *arena, const tl_join_nest *nest);

/* Whether its trie has a value for each key. */
static inline bool tl_lists_values(const tl_node *tensor)
{
    const tl_node *whole = tensor->role == TL_CHANGES ? tensor->body->tensor : tensor;
    return whole->is_sparse && !tl_node_is_pattern(whole);
}
