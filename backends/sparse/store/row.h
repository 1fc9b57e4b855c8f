/* A *row* holds the positions, or *keys*, that a sparse tensor has on one axis once the axes before
 * it are fixed. Each key may have a *payload*: a value, or the row of the next axis. A row changes
 * its form as it fills, and kernels read all four. */
#pragma once

#include <stdint.h>

#include "backends/sparse/store/heap.h"
#include "ir/op.h"

typedef enum {
    TL_ROW_SORTED, /* keys, then payloads */
    TL_ROW_LIST,   /* likewise, in any order */
    TL_ROW_HASHED, /* a list, then a hash table */
    TL_ROW_BITS,   /* a bit for each position, where keys have no payload */
} tl_row_form;

enum { TL_ROW_FORM_BITS = 2 };

/* All zero is an empty one. */
typedef struct {
    void *data;
    int32_t count;
    uint32_t shape; /* the capacity, above the form's bits */
} tl_trie_row;

/* What all the rows of one axis share. */
typedef struct {
    int32_t extent;
    int32_t payload_bytes;
    bool may_use_bits;
} tl_level;

/* Different keys for one row: listed with their payloads, or as bits. */
typedef struct {
    int32_t *keys;
    void *payloads;
    uint64_t *bits;
    int32_t count;
} tl_key_batch;

static inline tl_row_form tl_row_form_of(const tl_trie_row *row)
{
    return (tl_row_form)(row->shape & ((1 << TL_ROW_FORM_BITS) - 1));
}

static inline void *tl_row_payloads(const tl_trie_row *row)
{
    return (int32_t *)row->data + (row->shape >> TL_ROW_FORM_BITS);
}

static inline tl_key_batch tl_row_batch(const tl_trie_row *row)
{
    if (tl_row_form_of(row) == TL_ROW_BITS)
        return (tl_key_batch){.bits = row->data, .count = row->count};
    return (tl_key_batch){row->data, row->count ? tl_row_payloads(row) : NULL, NULL, row->count};
}

/* Always even, for vectors of two. */
static inline size_t tl_level_words(const tl_level *level)
{
    return ((size_t)level->extent + 127) / 128 * 2;
}

/* The key's place among the payloads, or -1. With no payloads, any other number means "present". */
int32_t tl_row_find(const tl_trie_row *row, const tl_level *level, int32_t key);

/* Makes tl_row_find fast. */
void tl_row_index(tl_row_memory *memory, const tl_level *level, tl_trie_row *row);

/* Adds keys that the row lacks. Bits need a level that may use them. */
void tl_row_append(tl_row_memory *memory, const tl_level *level, tl_trie_row *row,
                   const tl_key_batch *batch);

/* Adds any keys, and combines the values of those that it has already. Leaves in the batch the
 * keys that have changed, with their new values; the count of bits need not be set before. */
void tl_row_merge(tl_row_memory *memory, const tl_level *level, tl_trie_row *row,
                  tl_key_batch *batch, tl_reducer reducer);

/* The key's row on the next axis, which is empty if it is new. */
tl_trie_row *tl_row_child(tl_row_memory *memory, const tl_level *level, tl_trie_row *row,
                          int32_t key);

/* A maximum or minimum drops a NaN in `value`. With no reducer, `value` is the result. */
static inline double tl_combine(tl_reducer reducer, double old, double value)
{
    switch (reducer) {
    case TL_REDUCE_SUM:
        return old + value;
    case TL_REDUCE_PROD:
        return old * value;
    case TL_REDUCE_MAX:
        return value > old ? value : old;
    case TL_REDUCE_MIN:
        return value < old ? value : old;
    default:
        return value;
    }
}

/* Writes the positions of the set bits, ascending. */
void tl_bits_list(const uint64_t *bits, const tl_level *level, int32_t *keys);
void tl_bits_add(uint64_t *bits, const uint64_t *other, const tl_level *level);

static inline void tl_bits_set(uint64_t *bits, int32_t key)
{
    bits[key >> 6] |= (uint64_t)1 << (key & 63);
}
