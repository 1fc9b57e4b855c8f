#include "backends/sparse/store/heap.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include "support/integer.h"
#include "support/pages.h"

enum {
    SMALLEST_CHUNK = 12, /* logarithms */
    USUAL_CHUNK = 20,
    SMALLEST_SLAB = 64 << 10,
    LARGEST_SLAB = 32 << 20,
    SLABS_IN_LIMIT = 16, /* at least, so that little of a limit is left unused */
    SMALLEST_KEPT_BLOCK = 16,
    SIZE_CLASSES = 4 * 40,
};

struct tl_allocation {
    struct tl_allocation *next;
    void *memory;
};

struct tl_chunk {
    struct tl_chunk *next;
    int64_t log_bytes;
};

static _Thread_local jmp_buf *guard;

bool tl_join_heap_guard(void (*work)(void *context), void *context)
{
    jmp_buf here, *outer = guard;
    guard = &here;
    if (setjmp(here)) {
        guard = outer;
        return false;
    }
    work(context);
    guard = outer;
    return true;
}

void tl_join_heap_fail(void)
{
    longjmp(*guard, 1);
}

void tl_join_heap_open(tl_join_heap *heap, double limit)
{
    *heap = (tl_join_heap){.limit = limit};
    pthread_mutex_init(&heap->lock, NULL);
}

void tl_join_heap_close(tl_join_heap *heap)
{
    for (struct tl_allocation *a = heap->allocations, *next; a; a = next) {
        next = a->next;
        free(a->memory);
        free(a);
    }
    pthread_mutex_destroy(&heap->lock);
}

void tl_join_heap_empty(tl_join_heap *heap)
{
    tl_join_heap_close(heap);
    tl_join_heap_open(heap, heap->limit);
}

/* Under the lock. Busy memory is not zeroed yet. */
static void *take_from_system(tl_join_heap *heap, size_t bytes, bool is_busy)
{
    double total = heap->bytes + (is_busy ? (double)bytes : 0);
    if (heap->limit > 0 && total > heap->limit) {
        heap->has_passed_limit = true;
        return NULL;
    }
    struct tl_allocation *allocation = malloc(sizeof *allocation);
    void *memory = !allocation ? NULL : is_busy ? tl_pages_alloc(bytes) : calloc(1, bytes);
    if (!memory) {
        free(allocation);
        return NULL;
    }
    *allocation = (struct tl_allocation){heap->allocations, memory};
    heap->allocations = allocation;
    heap->bytes = total;
    return memory;
}

void *tl_join_heap_alloc(tl_join_heap *heap, size_t bytes, bool is_busy)
{
    pthread_mutex_lock(&heap->lock);
    void *memory = take_from_system(heap, bytes + TL_READ_AHEAD_BYTES, is_busy);
    pthread_mutex_unlock(&heap->lock);
    if (!memory)
        tl_join_heap_fail();
    return is_busy ? memset(memory, 0, bytes + TL_READ_AHEAD_BYTES) : memory;
}

/* Under the lock. */
static struct tl_chunk *cut_chunk(tl_join_heap *heap, int64_t bytes)
{
    if (heap->end - heap->next < bytes) {
        int64_t slab = tl_clamp((int64_t)heap->bytes, SMALLEST_SLAB, LARGEST_SLAB);
        if (heap->limit > 0 && (double)slab > heap->limit / SLABS_IN_LIMIT)
            slab = (int64_t)(heap->limit / SLABS_IN_LIMIT);
        slab = tl_round_up(tl_max(slab, 1), bytes);
        char *memory = take_from_system(heap, (size_t)slab, true);
        if (!memory)
            return NULL;
        heap->next = memory;
        heap->end = memory + slab;
    }
    heap->next += bytes;
    return (struct tl_chunk *)(heap->next - bytes);
}

static void use_chunk(tl_row_memory *memory, struct tl_chunk *chunk)
{
    memory->next = (char *)(chunk + 1);
    memory->end = (char *)chunk + ((size_t)1 << chunk->log_bytes) - TL_READ_AHEAD_BYTES;
}

static void add_chunk(tl_row_memory *memory, size_t bytes)
{
    tl_join_heap *heap = memory->heap;
    int64_t log_bytes =
        memory->chunks ? tl_min(memory->chunks->log_bytes + 1, USUAL_CHUNK) : SMALLEST_CHUNK;
    while ((size_t)1 << log_bytes < bytes + sizeof(struct tl_chunk) + TL_READ_AHEAD_BYTES)
        log_bytes++;
    pthread_mutex_lock(&heap->lock);
    struct tl_chunk *chunk = heap->free_chunks[log_bytes];
    if (chunk)
        heap->free_chunks[log_bytes] = chunk->next;
    else
        chunk = cut_chunk(heap, (int64_t)1 << log_bytes);
    pthread_mutex_unlock(&heap->lock);
    if (!chunk)
        tl_join_heap_fail();
    *chunk = (struct tl_chunk){memory->chunks, log_bytes};
    memory->chunks = chunk;
    use_chunk(memory, chunk);
}

/* Four classes to a power of two. This is the largest that is no larger than the size. */
static int size_class(size_t bytes)
{
    int log = 63 - __builtin_clzll(bytes);
    return 4 * log + (int)(bytes >> (log - 2) & 3);
}

void *tl_row_memory_alloc(tl_row_memory *memory, size_t bytes)
{
    if (memory->free_blocks) {
        void **list = &memory->free_blocks[size_class(bytes - 1) + 1], *block = *list;
        if (block) {
            *list = *(void **)block;
            return block;
        }
    }
    if ((size_t)(memory->end - memory->next) < bytes)
        add_chunk(memory, bytes);
    memory->next += bytes;
    return memory->next - bytes;
}

void tl_row_memory_free(tl_row_memory *memory, void *block, size_t bytes)
{
    if (bytes < SMALLEST_KEPT_BLOCK)
        return;
    size_t table_bytes = SIZE_CLASSES * sizeof(void *);
    if (!memory->free_blocks)
        memory->free_blocks =
            (void **)memset(tl_row_memory_alloc(memory, table_bytes), 0, table_bytes);
    void **list = &memory->free_blocks[size_class(bytes)];
    *(void **)block = *list;
    *list = block;
}

/* The first chunk stays, so that a small tensor takes no lock. */
void tl_row_memory_clear(tl_row_memory *memory)
{
    memory->free_blocks = NULL;
    if (memory->chunks && memory->chunks->next) {
        pthread_mutex_lock(&memory->heap->lock);
        while (memory->chunks->next) {
            struct tl_chunk *chunk = memory->chunks;
            memory->chunks = chunk->next;
            chunk->next = memory->heap->free_chunks[chunk->log_bytes];
            memory->heap->free_chunks[chunk->log_bytes] = chunk;
        }
        pthread_mutex_unlock(&memory->heap->lock);
    }
    if (memory->chunks)
        use_chunk(memory, memory->chunks);
}
