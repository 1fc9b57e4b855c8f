/* A sparse tensor as a tree of rows, one level for each axis in some order. Threads may add to it
 * at once if it has a directory, and they keep to different keys of its first level. */
#pragma once

#include <stdatomic.h>

#include "backends/sparse/store/row.h"
#include "ir/join.h"

typedef struct {
    tl_trie_row root;
    tl_trie_row *directory; /* the root's children by key, in place of its payloads; or NULL */
    int64_t cells;          /* as of tl_trie_settle */
    tl_join_heap *heap;
    struct tl_trie_part **parts; /* one for each thread, made on its first write */
    _Atomic int32_t root_count;  /* while threads write */
    int rank, threads;
    bool is_indexed;
    tl_level levels[];
} tl_trie;

typedef struct {
    const tl_node *tensor;
    const int *axes; /* for each level; NULL for the declared order */
    bool has_values, may_use_bits;
    int threads;
} tl_trie_layout;

static inline bool tl_has_directory(const tl_node *tensor, int first_axis)
{
    return tensor->rank > 1 && tensor->indices[first_axis].extent <= TL_WIDEST_DENSE_AXIS;
}

/* These need the heap's guard. */
tl_trie *tl_trie_create(tl_join_heap *heap, tl_trie_layout layout);
void tl_trie_clear(tl_trie *trie);

/* As tl_row_append and tl_row_merge, for the row at those keys of all levels but the last. The
 * batch must not be empty. */
void tl_trie_append(tl_trie *trie, int thread, const int32_t *prefix, const tl_key_batch *batch);
void tl_trie_merge(tl_trie *trie, int thread, const int32_t *prefix, tl_key_batch *batch,
                   tl_reducer reducer);

/* Makes what has been added ready to read. */
void tl_trie_settle(tl_trie *trie);

/* Makes tl_row_find fast on every row. Rows that are merged into stay so. */
void tl_trie_index(tl_trie *trie);

static inline const tl_level *tl_trie_last_level(const tl_trie *trie)
{
    return &trie->levels[trie->rank - 1];
}

/* The child at that place in a row of that level. */
static inline tl_trie_row *tl_trie_child(const tl_trie *trie, const tl_trie_row *row, int level,
                                         int32_t place)
{
    return level == 0 && trie->directory ? &trie->directory[((int32_t *)row->data)[place]]
                                         : (tl_trie_row *)tl_row_payloads(row) + place;
}
