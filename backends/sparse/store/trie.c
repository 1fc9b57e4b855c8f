#include "backends/sparse/store/trie.h"

#include <string.h>

enum {
    ROOT_BATCH = 60,  /* new keys of the root that a thread gathers before it shares them */
    BUSY_SHARE = 64,  /* a directory with one row in this many is worth huge pages */
    SCANNED_SHARE = 8 /* and with one in this many, a scan that sorts the root */
};

struct tl_trie_part {
    tl_row_memory memory;
    int64_t new_cells;
    bool is_used;
    int32_t root_count, roots[ROOT_BATCH];
};

tl_trie *tl_trie_create(tl_join_heap *heap, tl_trie_layout layout)
{
    const tl_node *tensor = layout.tensor;
    int rank = tensor->rank, first = layout.axes ? layout.axes[0] : 0;
    tl_trie *trie = tl_join_heap_alloc(heap, sizeof *trie + (size_t)rank * sizeof(tl_level), false);
    trie->heap = heap;
    trie->rank = rank;
    trie->threads = layout.threads;
    trie->parts = (struct tl_trie_part **)tl_join_heap_alloc(
        heap, (size_t)layout.threads * sizeof(void *), false);
    for (int level = 0; level < rank; level++)
        trie->levels[level] =
            (tl_level){(int32_t)tensor->indices[layout.axes ? layout.axes[level] : level].extent,
                       level < rank - 1    ? (int32_t)sizeof(tl_trie_row)
                       : layout.has_values ? (int32_t)sizeof(double)
                                           : 0,
                       level == rank - 1 && !layout.has_values && layout.may_use_bits};
    if (tl_has_directory(tensor, first)) {
        size_t extent = (size_t)trie->levels[0].extent;
        bool is_busy = tensor->spread->distinct[first] * BUSY_SHARE > (double)extent;
        trie->directory = tl_join_heap_alloc(heap, extent * sizeof(tl_trie_row), is_busy);
        trie->root.data = tl_join_heap_alloc(heap, extent * sizeof(int32_t), false);
        trie->levels[0].payload_bytes = 0;
    }
    return trie;
}

void tl_trie_clear(tl_trie *trie)
{
    const int32_t *keys = trie->root.data;
    for (int32_t i = 0; trie->directory && i < trie->root.count; i++)
        trie->directory[keys[i]] = (tl_trie_row){0};
    trie->root = (tl_trie_row){.data = trie->directory ? trie->root.data : NULL};
    atomic_store_explicit(&trie->root_count, 0, memory_order_relaxed);
    trie->cells = 0;
    trie->is_indexed = false;
    for (int thread = 0; thread < trie->threads; thread++) {
        struct tl_trie_part *part = trie->parts[thread];
        if (part && part->is_used) {
            tl_row_memory_clear(&part->memory);
            part->is_used = false;
        }
    }
}

static struct tl_trie_part *part_of(tl_trie *trie, int thread)
{
    struct tl_trie_part **part = &trie->parts[thread];
    if (!*part) {
        *part = tl_join_heap_alloc(trie->heap, sizeof **part, false);
        (*part)->memory.heap = trie->heap;
    }
    (*part)->is_used = true;
    return *part;
}

static void share_roots(tl_trie *trie, struct tl_trie_part *part)
{
    int32_t first =
        atomic_fetch_add_explicit(&trie->root_count, part->root_count, memory_order_relaxed);
    memcpy((int32_t *)trie->root.data + first, part->roots,
           (size_t)part->root_count * sizeof(int32_t));
    part->root_count = 0;
}

static inline tl_trie_row *last_row(tl_trie *trie, struct tl_trie_part *part, const int32_t *prefix)
{
    tl_trie_row *row = trie->directory ? &trie->directory[prefix[0]] : &trie->root;
    if (trie->directory && row->count == 0) {
        part->roots[part->root_count++] = prefix[0];
        if (part->root_count == ROOT_BATCH)
            share_roots(trie, part);
    }
    for (int level = trie->directory != NULL; level < trie->rank - 1; level++)
        row = tl_row_child(&part->memory, &trie->levels[level], row, prefix[level]);
    return row;
}

void tl_trie_append(tl_trie *trie, int thread, const int32_t *prefix, const tl_key_batch *batch)
{
    struct tl_trie_part *part = part_of(trie, thread);
    tl_trie_row *row = last_row(trie, part, prefix);
    tl_row_append(&part->memory, tl_trie_last_level(trie), row, batch);
    if (trie->is_indexed)
        tl_row_index(&part->memory, tl_trie_last_level(trie), row);
    part->new_cells += batch->count;
}

void tl_trie_merge(tl_trie *trie, int thread, const int32_t *prefix, tl_key_batch *batch,
                   tl_reducer reducer)
{
    struct tl_trie_part *part = part_of(trie, thread);
    tl_trie_row *row = last_row(trie, part, prefix);
    int32_t before = row->count;
    tl_row_merge(&part->memory, tl_trie_last_level(trie), row, batch, reducer);
    if (trie->is_indexed)
        tl_row_index(&part->memory, tl_trie_last_level(trie), row);
    part->new_cells += row->count - before;
}

/* Loops over an ascending root read memory in order, and give each thread the same rows as before.
 * A scan is paid for by the keys that are new. */
static void list_roots(tl_trie *trie)
{
    int32_t count = atomic_load_explicit(&trie->root_count, memory_order_relaxed);
    int32_t *keys = trie->root.data, extent = trie->levels[0].extent;
    int32_t place = trie->root.count > 0 ? trie->root.count : 1;
    while (place < count && keys[place - 1] < keys[place])
        place++;
    if (place < count && count - trie->root.count >= extent / SCANNED_SHARE)
        for (int32_t key = 0, found = 0; found < count; key++) {
            keys[found] = key;
            found += trie->directory[key].count > 0;
        }
    trie->root.count = count;
    trie->root.shape = TL_ROW_LIST;
}

void tl_trie_settle(tl_trie *trie)
{
    for (int thread = 0; thread < trie->threads; thread++) {
        struct tl_trie_part *part = trie->parts[thread];
        if (!part || part->new_cells == 0)
            continue;
        trie->cells += part->new_cells;
        part->new_cells = 0;
        if (part->root_count > 0)
            share_roots(trie, part);
    }
    if (trie->directory)
        list_roots(trie);
}

static void index_rows(tl_trie *trie, tl_row_memory *memory, tl_trie_row *row, int level)
{
    if (level > 0 || !trie->directory)
        tl_row_index(memory, &trie->levels[level], row);
    for (int32_t place = 0; level < trie->rank - 1 && place < row->count; place++)
        index_rows(trie, memory, tl_trie_child(trie, row, level, place), level + 1);
}

void tl_trie_index(tl_trie *trie)
{
    if (!trie->is_indexed)
        index_rows(trie, &part_of(trie, 0)->memory, &trie->root, 0);
    trie->is_indexed = true;
}
