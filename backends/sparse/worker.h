/* What a join's kernel works with on one thread: its scratch memory, where its results go, and the
 * routines that it calls. Kernels reach all of it by offsets into these structs. */
#pragma once

#include "backends/sparse/store/trie.h"

/* *Marks* answer "is this key in that row, and where" by one load. They are a bit for each position
 * if the row has no payloads, else an int32 with 1 + the key's place. The same slot of a worker may
 * instead hold a row that a loop is to run over. */
typedef struct {
    const void *marks;
    const void *whole; /* the data of the row, if all its keys are marked */
    tl_trie_row row;

    const void *asked; /* the data of the row that was last asked for */
    int64_t searches;  /* made in it so far, for want of whole marks */
    const int32_t *marked;
    int32_t marked_count;
    bool has_places;
    tl_scratch_array cells, keys;
} tl_slot;

typedef struct tl_worker tl_worker;

typedef struct {
    int32_t (*find)(const tl_trie_row *row, const tl_level *level, int32_t key);

    /* Makes the slot's marks right at least for the driver's keys; for all, if that is NULL. */
    void (*mark)(tl_worker *w, tl_slot *slot, const tl_trie_row *row, const tl_level *level,
                 const tl_trie_row *driver);

    /* A bit row as a list. */
    const tl_trie_row *(*list)(tl_worker *w, tl_slot *slot, const tl_trie_row *row,
                               const tl_level *level);

    /* The part of a long row that a short one has too. */
    const tl_trie_row *(*narrow)(tl_worker *w, tl_slot *slot, const tl_trie_row *row,
                                 const tl_level *level, const tl_trie_row *other,
                                 const tl_level *other_level);

    /* Adds a bit row to the row being gathered. */
    void (*gather_bits)(tl_worker *w, const tl_trie_row *row);

    /* Stores the gathered row, with that many keys, at `prefix`. */
    void (*store)(tl_worker *w, int32_t count);
} tl_worker_calls;

struct tl_worker {
    tl_worker_calls calls;
    const atomic_bool *cancel; /* never NULL */
    tl_slot *slots;
    tl_trie_row nothing; /* stays empty; what a kernel reads in place of an absent row or value */

    /* Where threads share the first loop, each has the blocks of keys that these pick. */
    int64_t owner_mask, owner;

    void *cells; /* of a dense result */

    /* The row being gathered. Unless its keys come once each, `seen` and `values` go by key. For a
     * dense recursive result, `keys` lists the cells that have changed, and `seen` has those. */
    int32_t *keys;
    double *values;
    uint8_t *seen;
    int64_t count; /* of changed cells */
    bool has_bits;
    int32_t prefix[TL_MAX_JOIN_INDICES];

    /* For the routines alone. */
    int thread;
    tl_join_heap *heap;
    tl_trie *result, *changes;
    tl_reducer reducer;
    bool has_distinct_keys;
    tl_scratch_array own_keys, own_values, own_seen, listed_values, bits;
};

/* The kernel does the part of its first loop from `from` to `to`, in units of 1 / TL_WHOLE_LOOP.
 * `operands` has a trie for each of its cursors, and then the cells of its dense tensors. */
typedef void tl_join_fn(tl_worker *w, void *const *operands, int64_t from, int64_t to);

enum { TL_WHOLE_LOOP_BITS = 31, TL_OWNED_BLOCK_BITS = 4 };
#define TL_WHOLE_LOOP ((int64_t)1 << TL_WHOLE_LOOP_BITS)

tl_worker *tl_worker_create(tl_join_heap *heap, int thread, int slot_count,
                            const atomic_bool *cancel);

/* Aims it at a sparse result. `changes` may be NULL. No row may have more than `longest` keys. */
void tl_worker_aim(tl_worker *w, tl_trie *result, tl_trie *changes, tl_reducer reducer,
                   bool has_distinct_keys, int32_t longest);

/* Takes back the marks, while their rows still exist. */
void tl_worker_unmark(tl_worker *w, int slot_count);
