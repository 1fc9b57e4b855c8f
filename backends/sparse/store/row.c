#include "backends/sparse/store/row.h"

#include <string.h>

enum {
    SHORT_ROW = 16, /* keys, which are searched one by one */
    FEWEST_KEYS_IN_BITS = 8,
    LIST_BITS_PER_KEY = 32, /* a row turns into bits once those take less memory */
    HASHED_BITS_PER_KEY = 96,
    LARGEST_CAPACITY = 1 << 29,
};

typedef uint64_t word_pair __attribute__((vector_size(16), aligned(8), may_alias));

static uint32_t capacity_of(const tl_trie_row *row)
{
    return row->shape >> TL_ROW_FORM_BITS;
}

static size_t block_bytes(const tl_level *level, uint32_t capacity, bool has_table)
{
    return capacity * (sizeof(int32_t) * (has_table ? 3 : 1) + (size_t)level->payload_bytes);
}

/* A table has two slots for each key of the capacity. A slot holds 0, or 1 + a key's place; where
 * there are no payloads, it holds 1 + the key itself, which saves a load. */
static uint32_t *table_of(const tl_trie_row *row, const tl_level *level)
{
    return (uint32_t *)((char *)row->data + block_bytes(level, capacity_of(row), false));
}

static uint32_t first_slot(const tl_trie_row *row, int32_t key)
{
    return (uint32_t)key * 0x9E3779B1U >> __builtin_clz(capacity_of(row));
}

static inline int32_t find_hashed(const tl_trie_row *row, const tl_level *level, int32_t key)
{
    const uint32_t *table = table_of(row, level), last = 2 * capacity_of(row) - 1;
    const int32_t *keys = row->data;
    for (uint32_t slot = first_slot(row, key);; slot = (slot + 1) & last) {
        int32_t entry = (int32_t)table[slot] - 1;
        if (entry < 0 || (level->payload_bytes ? keys[entry] : entry) == key)
            return entry;
    }
}

static void enter_in_table(tl_trie_row *row, const tl_level *level, int32_t first, int32_t end)
{
    uint32_t *table = table_of(row, level), last = 2 * capacity_of(row) - 1;
    const int32_t *keys = row->data;
    for (int32_t place = first; place < end; place++) {
        uint32_t slot = first_slot(row, keys[place]);
        while (table[slot])
            slot = (slot + 1) & last;
        table[slot] = (uint32_t)(level->payload_bytes ? place : keys[place]) + 1;
    }
}

static inline int32_t find_listed(const tl_trie_row *row, int32_t key)
{
    const int32_t *keys = row->data;
    for (int32_t place = 0; place < row->count; place++)
        if (keys[place] == key)
            return place;
    return -1;
}

static int32_t find_sorted(const tl_trie_row *row, int32_t key)
{
    const int32_t *keys = row->data;
    int32_t place = 0;
    for (int32_t count = row->count; count > 1; count -= count / 2)
        place += keys[place + count / 2] <= key ? count / 2 : 0;
    return row->count > 0 && keys[place] == key ? place : -1;
}

static inline bool has_bit(const uint64_t *bits, int32_t key)
{
    return bits[key >> 6] >> (key & 63) & 1;
}

int32_t tl_row_find(const tl_trie_row *row, const tl_level *level, int32_t key)
{
    switch (tl_row_form_of(row)) {
    case TL_ROW_SORTED:
        return find_sorted(row, key);
    case TL_ROW_LIST:
        return find_listed(row, key);
    case TL_ROW_HASHED:
        return find_hashed(row, level, key);
    default:
        return key < level->extent && has_bit(row->data, key) ? 0 : -1;
    }
}

void tl_bits_list(const uint64_t *bits, const tl_level *level, int32_t *keys)
{
    for (size_t i = 0, words = tl_level_words(level); i < words; i++)
        for (uint64_t word = bits[i]; word; word &= word - 1)
            *keys++ = (int32_t)(64 * i) + __builtin_ctzll(word);
}

void tl_bits_add(uint64_t *bits, const uint64_t *other, const tl_level *level)
{
    for (size_t i = 0, pairs = tl_level_words(level) / 2; i < pairs; i++)
        ((word_pair *)bits)[i] |= ((const word_pair *)other)[i];
}

static void replace_block(tl_row_memory *memory, const tl_level *level, tl_trie_row *row,
                          void *data, uint32_t capacity, tl_row_form form)
{
    tl_row_memory_free(memory, row->data,
                       block_bytes(level, capacity_of(row), tl_row_form_of(row) == TL_ROW_HASHED));
    row->data = data;
    row->shape = capacity << TL_ROW_FORM_BITS | form;
}

static void turn_into_bits(tl_row_memory *memory, const tl_level *level, tl_trie_row *row)
{
    size_t bytes = tl_level_words(level) * sizeof(uint64_t);
    uint64_t *bits = memset(tl_row_memory_alloc(memory, bytes), 0, bytes);
    for (int32_t place = 0; place < row->count; place++)
        tl_bits_set(bits, ((int32_t *)row->data)[place]);
    replace_block(memory, level, row, bits, 0, TL_ROW_BITS);
}

static bool suits_bits(const tl_level *level, int64_t count, bool has_table)
{
    return level->may_use_bits && count >= FEWEST_KEYS_IN_BITS &&
           count * (has_table ? HASHED_BITS_PER_KEY : LIST_BITS_PER_KEY) >= level->extent;
}

/* Most rows are written once, so the first block is no larger than it must be. */
static void grow(tl_row_memory *memory, const tl_level *level, tl_trie_row *row, int32_t count,
                 tl_row_form form)
{
    bool has_table = form == TL_ROW_HASHED;
    if (suits_bits(level, count, has_table)) {
        turn_into_bits(memory, level, row);
        return;
    }
    if (count > LARGEST_CAPACITY)
        tl_join_heap_fail();
    uint32_t capacity = row->count == 0 ? (uint32_t)(count + 1) & ~1U
                                        : 2U << (31 - __builtin_clz((uint32_t)(count - 1) | 1));
    int32_t *keys = tl_row_memory_alloc(memory, block_bytes(level, capacity, has_table));
    if (row->count > 0)
        memcpy(keys, row->data, (size_t)row->count * sizeof *keys);
    if (row->count > 0 && level->payload_bytes)
        memcpy(keys + capacity, tl_row_payloads(row),
               (size_t)row->count * (size_t)level->payload_bytes);
    replace_block(memory, level, row, keys, capacity, form);
    if (has_table) {
        memset(table_of(row, level), 0, 2 * sizeof(uint32_t) * capacity);
        enter_in_table(row, level, 0, row->count);
    }
}

void tl_row_index(tl_row_memory *memory, const tl_level *level, tl_trie_row *row)
{
    if (tl_row_form_of(row) == TL_ROW_LIST && row->count > SHORT_ROW)
        grow(memory, level, row, row->count, TL_ROW_HASHED);
}

static void append_keys(tl_row_memory *memory, const tl_level *level, tl_trie_row *row,
                        const int32_t *keys, const void *payloads, int32_t count)
{
    int32_t first = row->count, end = first + count;
    if ((uint32_t)end > capacity_of(row) && tl_row_form_of(row) != TL_ROW_BITS)
        grow(memory, level, row, end, tl_row_form_of(row));
    row->count = end;
    if (tl_row_form_of(row) == TL_ROW_BITS) {
        for (int32_t i = 0; i < count; i++)
            tl_bits_set(row->data, keys[i]);
        return;
    }
    int32_t *own = row->data;
    if (count == 1)
        own[first] = *keys;
    else
        memcpy(own + first, keys, (size_t)count * sizeof *keys);
    if (level->payload_bytes)
        memcpy((char *)tl_row_payloads(row) + (size_t)first * (size_t)level->payload_bytes,
               payloads, (size_t)count * (size_t)level->payload_bytes);
    if (tl_row_form_of(row) == TL_ROW_HASHED)
        enter_in_table(row, level, first, end);
    for (int32_t i = first > 0 ? first : 1; i < end && tl_row_form_of(row) == TL_ROW_SORTED; i++)
        row->shape |= own[i] < own[i - 1] ? TL_ROW_LIST : 0;
}

static void append_bits(tl_row_memory *memory, const tl_level *level, tl_trie_row *row,
                        const tl_key_batch *batch)
{
    enum { PART = 256 };
    if (tl_row_form_of(row) != TL_ROW_BITS && suits_bits(level, row->count + batch->count, false))
        turn_into_bits(memory, level, row);
    if (tl_row_form_of(row) == TL_ROW_BITS) {
        tl_bits_add(row->data, batch->bits, level);
        row->count += batch->count;
        return;
    }
    int32_t keys[PART + 64], count = 0;
    for (size_t i = 0, words = tl_level_words(level); i < words; i++) {
        for (uint64_t word = batch->bits[i]; word; word &= word - 1)
            keys[count++] = (int32_t)(64 * i) + __builtin_ctzll(word);
        if (count >= PART || (count > 0 && i == words - 1)) {
            append_keys(memory, level, row, keys, NULL, count);
            count = 0;
        }
    }
}

void tl_row_append(tl_row_memory *memory, const tl_level *level, tl_trie_row *row,
                   const tl_key_batch *batch)
{
    if (batch->bits)
        append_bits(memory, level, row, batch);
    else if (batch->count > 0)
        append_keys(memory, level, row, batch->keys, batch->payloads, batch->count);
}

static void merge_bits(tl_row_memory *memory, const tl_level *level, tl_trie_row *row,
                       tl_key_batch *batch)
{
    if (tl_row_form_of(row) != TL_ROW_BITS)
        turn_into_bits(memory, level, row);
    word_pair *own = row->data, *offered = (word_pair *)batch->bits;
    int32_t count = 0;
    for (size_t i = 0, pairs = tl_level_words(level) / 2; i < pairs; i++) {
        word_pair fresh = offered[i] &= ~own[i];
        if (!(fresh[0] | fresh[1]))
            continue;
        own[i] |= fresh;
        count += __builtin_popcountll(fresh[0]) + __builtin_popcountll(fresh[1]);
    }
    row->count += batch->count = count;
}

static void merge_keys(tl_row_memory *memory, const tl_level *level, tl_trie_row *row,
                       tl_key_batch *batch)
{
    int32_t *keys = batch->keys, count = 0;
    tl_row_form form = tl_row_form_of(row);
    for (int32_t i = 0; i < batch->count; i++) {
        int32_t key = keys[count] = keys[i];
        count += form == TL_ROW_BITS     ? !has_bit(row->data, key)
                 : form == TL_ROW_HASHED ? find_hashed(row, level, key) < 0
                                         : find_listed(row, key) < 0;
    }
    batch->count = count;
    tl_row_append(memory, level, row, batch);
}

static void merge_values(tl_row_memory *memory, const tl_level *level, tl_trie_row *row,
                         tl_key_batch *batch, tl_reducer reducer)
{
    double *values = batch->payloads;
    int32_t count = 0;
    for (int32_t i = 0; i < batch->count; i++) {
        int32_t key = batch->keys[count] = batch->keys[i];
        int32_t place = tl_row_find(row, level, key);
        if (place < 0) {
            append_keys(memory, level, row, &key, &values[i], 1);
            tl_row_index(memory, level, row);
            values[count++] = values[i];
            continue;
        }
        double *own = (double *)tl_row_payloads(row) + place, old = *own;
        values[count] = *own = tl_combine(reducer, old, values[i]);
        count += *own != old;
    }
    batch->count = count;
}

void tl_row_merge(tl_row_memory *memory, const tl_level *level, tl_trie_row *row,
                  tl_key_batch *batch, tl_reducer reducer)
{
    if (batch->bits) {
        merge_bits(memory, level, row, batch);
        return;
    }
    if (row->count == 0) {
        tl_row_append(memory, level, row, batch);
        return;
    }
    if (row->count > SHORT_ROW && tl_row_form_of(row) < TL_ROW_HASHED)
        grow(memory, level, row, row->count + 1, TL_ROW_HASHED);
    if (level->payload_bytes)
        merge_values(memory, level, row, batch, reducer);
    else
        merge_keys(memory, level, row, batch);
}

tl_trie_row *tl_row_child(tl_row_memory *memory, const tl_level *level, tl_trie_row *row,
                          int32_t key)
{
    int32_t place = row->count - 1;
    int32_t last = place < 0 ? -1 : ((int32_t *)row->data)[place];
    if (key != last)
        place =
            key > last && tl_row_form_of(row) == TL_ROW_SORTED ? -1 : tl_row_find(row, level, key);
    if (place < 0) {
        place = row->count;
        append_keys(memory, level, row, &key, &(tl_trie_row){0}, 1);
        tl_row_index(memory, level, row);
    }
    return (tl_trie_row *)tl_row_payloads(row) + place;
}
