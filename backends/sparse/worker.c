#include "backends/sparse/worker.h"

#include <string.h>

enum { MARKS_PER_SEARCH = 4 }; /* that take as long to set and take back as a search does */

static void unmark(tl_slot *slot)
{
    const int32_t *keys = slot->marked;
    int32_t *places = slot->cells.data;
    uint64_t *bits = slot->cells.data;
    for (int32_t i = 0, count = slot->marked_count; i < count; i++)
        if (slot->has_places)
            places[keys[i]] = 0;
        else
            bits[keys[i] >> 6] = 0;
    slot->marked_count = 0;
    slot->searches = 0;
    slot->whole = slot->asked = slot; /* no row's data */
}

static void set_mark(const tl_slot *slot, int32_t key, int32_t place)
{
    if (slot->has_places)
        ((int32_t *)slot->cells.data)[key] = place + 1;
    else
        tl_bits_set(slot->cells.data, key);
}

/* A long row that only short ones meet is searched, until that has cost as much as marking it. */
static void mark(tl_worker *w, tl_slot *slot, const tl_trie_row *row, const tl_level *level,
                 const tl_trie_row *driver)
{
    int64_t searches =
        (slot->asked == row->data ? slot->searches : 0) + (driver ? driver->count : 0);
    bool is_whole =
        !driver || tl_row_form_of(row) == TL_ROW_LIST || searches * MARKS_PER_SEARCH >= row->count;
    if (is_whole || slot->asked != row->data)
        unmark(slot);
    slot->asked = row->data;
    slot->searches = searches;
    if (tl_row_form_of(row) == TL_ROW_BITS) {
        slot->marks = slot->whole = row->data;
        return;
    }
    slot->has_places = level->payload_bytes > 0;
    slot->marks = tl_scratch_array_fit(&slot->cells, w->heap,
                                       slot->has_places ? (size_t)level->extent * sizeof(int32_t)
                                                        : tl_level_words(level) * sizeof(uint64_t));
    if (is_whole) {
        const int32_t *keys = slot->whole = slot->marked = row->data;
        slot->marked_count = row->count;
        for (int32_t place = 0, count = row->count; place < count; place++)
            set_mark(slot, keys[place], place);
        return;
    }
    int32_t *marked =
        tl_scratch_array_fit(&slot->keys, w->heap, (size_t)row->count * sizeof *marked);
    slot->marked = marked;
    for (int32_t i = 0; i < driver->count; i++) {
        int32_t key = ((int32_t *)driver->data)[i], place = tl_row_find(row, level, key);
        if (place >= 0)
            set_mark(slot, marked[slot->marked_count++] = key, place);
    }
}

/* Fills the slot's row with the keys of another, and leaves room for payloads of that level. */
static int32_t *copy_keys(tl_worker *w, tl_slot *slot, const tl_trie_row *row,
                          const tl_level *level, int32_t payload_bytes)
{
    uint32_t capacity = (uint32_t)(row->count + 1) & ~1U;
    int32_t *keys = tl_scratch_array_fit(&slot->keys, w->heap,
                                         capacity * (sizeof(int32_t) + (size_t)payload_bytes));
    slot->row = (tl_trie_row){keys, row->count, capacity << TL_ROW_FORM_BITS | TL_ROW_LIST};
    if (tl_row_form_of(row) == TL_ROW_BITS)
        tl_bits_list(row->data, level, keys);
    else
        memcpy(keys, row->data, (size_t)row->count * sizeof *keys);
    return keys;
}

static const tl_trie_row *list(tl_worker *w, tl_slot *slot, const tl_trie_row *row,
                               const tl_level *level)
{
    copy_keys(w, slot, row, level, 0);
    return &slot->row;
}

static const tl_trie_row *narrow(tl_worker *w, tl_slot *slot, const tl_trie_row *row,
                                 const tl_level *level, const tl_trie_row *other,
                                 const tl_level *other_level)
{
    if (tl_row_form_of(row) == TL_ROW_LIST)
        return row;
    size_t bytes = (size_t)level->payload_bytes;
    int32_t *keys = copy_keys(w, slot, other, other_level, level->payload_bytes), count = 0;
    for (int32_t i = 0; i < other->count; i++) {
        int32_t place = tl_row_find(row, level, keys[count] = keys[i]);
        if (place >= 0 && bytes > 0)
            memcpy((char *)tl_row_payloads(&slot->row) + (size_t)count * bytes,
                   (char *)tl_row_payloads(row) + (size_t)place * bytes, bytes);
        count += place >= 0;
    }
    slot->row.count = count;
    return &slot->row;
}

static void gather_bits(tl_worker *w, const tl_trie_row *row)
{
    const tl_level *level = tl_trie_last_level(w->result);
    size_t bytes = tl_level_words(level) * sizeof(uint64_t);
    if (w->has_bits)
        tl_bits_add(w->bits.data, row->data, level);
    else
        memcpy(tl_scratch_array_fit(&w->bits, w->heap, bytes), row->data, bytes);
    w->has_bits = true;
}

static void store(tl_worker *w, int32_t count)
{
    bool has_values = tl_trie_last_level(w->result)->payload_bytes > 0;
    const int32_t *keys = w->keys;
    tl_key_batch batch = {w->keys, w->values, w->has_bits ? w->bits.data : NULL, count};
    if (!w->has_distinct_keys) {
        uint8_t *seen = w->seen;
        double *listed = batch.payloads = w->listed_values.data;
        for (int32_t i = 0; i < count; i++)
            seen[keys[i]] = 0;
        for (int32_t i = 0; has_values && i < count; i++)
            listed[i] = w->values[keys[i]];
    }
    for (int32_t i = 0; batch.bits && i < count; i++)
        tl_bits_set(batch.bits, keys[i]);
    w->has_bits = false;
    tl_trie_merge(w->result, w->thread, w->prefix, &batch, w->reducer);
    if (!w->changes || batch.count == 0)
        return;
    if (has_values)
        tl_trie_merge(w->changes, w->thread, w->prefix, &batch, w->reducer);
    else
        tl_trie_append(w->changes, w->thread, w->prefix, &batch);
}

tl_worker *tl_worker_create(tl_join_heap *heap, int thread, int slot_count,
                            const atomic_bool *cancel)
{
    static const atomic_bool never;
    tl_worker *w = tl_join_heap_alloc(heap, sizeof *w, false);
    w->calls = (tl_worker_calls){tl_row_find, mark, list, narrow, gather_bits, store};
    w->cancel = cancel ? cancel : &never;
    w->slots = tl_join_heap_alloc(heap, (size_t)slot_count * sizeof(tl_slot), false);
    w->thread = thread;
    w->heap = heap;
    tl_worker_unmark(w, slot_count);
    return w;
}

void tl_worker_aim(tl_worker *w, tl_trie *result, tl_trie *changes, tl_reducer reducer,
                   bool has_distinct_keys, int32_t longest)
{
    size_t keys = (size_t)longest + 1; /* a kernel writes a key before it knows that it is new */
    size_t values = tl_trie_last_level(result)->payload_bytes ? keys * sizeof(double) : 0;
    w->result = result;
    w->changes = changes;
    w->reducer = reducer;
    w->has_distinct_keys = has_distinct_keys;
    w->keys = tl_scratch_array_fit(&w->own_keys, w->heap, keys * sizeof(int32_t));
    w->values = tl_scratch_array_fit(&w->own_values, w->heap, values);
    if (!has_distinct_keys) {
        w->seen = tl_scratch_array_fit(&w->own_seen, w->heap, keys);
        tl_scratch_array_fit(&w->listed_values, w->heap, values);
    }
}

void tl_worker_unmark(tl_worker *w, int slot_count)
{
    for (int i = 0; i < slot_count; i++)
        unmark(&w->slots[i]);
}
