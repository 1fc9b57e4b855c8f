/* Memory for tensors whose size is not known beforehand. A *heap* belongs to an executable and
 * keeps what it has taken from the system, so that a second run allocates nothing. A *blocks* is
 * one thread's part of one tensor, and goes back to the heap all at once.
 *
 * Allocation never returns NULL: when memory runs out, it jumps to the thread's tl_join_heap_guard.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

enum { TL_READ_AHEAD_BYTES = 128 }; /* that a kernel may read past any block, to prefetch */

typedef struct {
    pthread_mutex_t lock;
    double limit, bytes; /* a limit of 0 is none */
    bool has_passed_limit;
    struct tl_allocation *allocations;
    char *next, *end;                 /* in the last slab */
    struct tl_chunk *free_chunks[64]; /* by the logarithm of their size */
} tl_join_heap;

void tl_join_heap_open(tl_join_heap *heap, double limit);
void tl_join_heap_empty(tl_join_heap *heap);
void tl_join_heap_close(tl_join_heap *heap);

/* False if memory ran out. What was being built is then in no state to be used. */
bool tl_join_heap_guard(void (*work)(void *context), void *context);
_Noreturn void tl_join_heap_fail(void);

/* Zeroed, until the heap is emptied. Memory that `is_busy` will be touched all over, and counts
 * against the limit. Of other memory, only the pages that are touched cost anything. */
void *tl_join_heap_alloc(tl_join_heap *heap, size_t bytes, bool is_busy);

/* An array that grows, and is then zero again. All zero is an empty one. */
typedef struct {
    void *data;
    size_t bytes;
} tl_scratch_array;

static inline void *tl_scratch_array_fit(tl_scratch_array *buffer, tl_join_heap *heap, size_t bytes)
{
    if (bytes > buffer->bytes || !buffer->data) {
        buffer->bytes = bytes > 2 * buffer->bytes ? bytes : 2 * buffer->bytes;
        buffer->data = tl_join_heap_alloc(heap, buffer->bytes, false);
    }
    return buffer->data;
}

/* All zero but for its heap is an empty one. */
typedef struct {
    tl_join_heap *heap;
    char *next, *end;
    struct tl_chunk *chunks;
    void **free_blocks; /* by size class; NULL until one is freed */
} tl_row_memory;

/* Not zeroed. Sizes are multiples of 8. */
void *tl_row_memory_alloc(tl_row_memory *memory, size_t bytes);
void tl_row_memory_free(tl_row_memory *memory, void *block, size_t bytes);
void tl_row_memory_clear(tl_row_memory *memory);
