#include "support/arena.h"

#include <assert.h>
#include <limits.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/pages.h"

enum { FIRST_BLOCK = 1 << 14, LARGEST_BLOCK = 4 * TL_HUGE_PAGE };

struct tl_arena_block {
    struct tl_arena_block *next;
    alignas(max_align_t) char bytes[];
};

tl_status tl_arena_guard(tl_arena *arena, tl_guarded_fn *work, void *context, tl_diag *diag)
{
    jmp_buf here, *outer = arena->guard;
    if (setjmp(here)) {
        arena->guard = outer;
        return tl_fail_memory(diag);
    }
    arena->guard = &here;
    tl_status status = work(context, diag);
    arena->guard = outer;
    return status;
}

static _Noreturn void run_out(const tl_arena *arena)
{
    while (!arena->guard && arena->parent)
        arena = arena->parent;
    assert(arena->guard && "out of memory outside tl_arena_guard");
    longjmp(*arena->guard, 1);
}

static void add_block(tl_arena *arena, size_t bytes)
{
    size_t header = sizeof(struct tl_arena_block);
    size_t size = arena->blocks ? 2 * (header + arena->capacity) : FIRST_BLOCK;
    if (size > LARGEST_BLOCK)
        size = LARGEST_BLOCK;
    if (size < header + bytes)
        size = header + bytes;
    /* Only an arena that is large already is worth huge pages. */
    struct tl_arena_block *block = size < LARGEST_BLOCK ? malloc(size) : tl_pages_alloc(size);
    if (!block)
        run_out(arena);
    block->next = arena->blocks;
    arena->blocks = block;
    arena->used = 0;
    arena->capacity = size - header;
}

void *tl_arena_alloc(tl_arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4)
        run_out(arena);
    bytes = (bytes + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (!arena->blocks || bytes > arena->capacity - arena->used)
        add_block(arena, bytes);
    char *start = arena->blocks->bytes + arena->used;
    arena->used += bytes;
    return memset(start, 0, bytes);
}

void *tl_arena_copy(tl_arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = tl_arena_alloc(arena, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

char *tl_arena_strdup(tl_arena *arena, const char *text)
{
    return text ? tl_arena_copy(arena, text, strlen(text) + 1, 1) : NULL;
}

char *tl_arena_printf(tl_arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *text = tl_arena_alloc(arena, size, 1);
    va_start(args, format);
    vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

tl_arena *tl_arena_scratch(tl_arena *arena)
{
    if (!arena->scratch) {
        arena->scratch = TL_NEW(arena, tl_arena, 1);
        arena->scratch->parent = arena;
    }
    return arena->scratch;
}

void tl_arena_release(tl_arena *arena)
{
    if (arena->scratch)
        tl_arena_release(arena->scratch);
    for (struct tl_arena_block *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    *arena = (tl_arena){.guard = arena->guard, .parent = arena->parent};
}

void *tl_list_grow(tl_arena *arena, void *items, int count, int *capacity, size_t size)
{
    if (items && count < *capacity)
        return items;
    if (count > INT_MAX / 2)
        run_out(arena);
    *capacity = count ? 2 * count : 4;
    void *grown = tl_arena_alloc(arena, (size_t)*capacity, size);
    return items ? memcpy(grown, items, (size_t)count * size) : grown;
}
