/* Memory that is freed all at once.
 *
 * Allocation never returns NULL: when memory runs out it jumps to the arena's innermost
 * tl_arena_guard, which reports it. So allocate only under a guard, and keep whatever needs its
 * own destructor where the guard's caller can reach it. */
#pragma once

#include <setjmp.h>
#include <stddef.h>

#include "support/diag.h"

/* All zero is an empty arena. */
typedef struct tl_arena {
    struct tl_arena_block *blocks;
    size_t used, capacity;
    jmp_buf *guard;
    struct tl_arena *parent; /* a scratch arena with no guard of its own uses its parent's */
    struct tl_arena *scratch;
} tl_arena;

typedef tl_status tl_guarded_fn(void *context, tl_diag *diag);
tl_status tl_arena_guard(tl_arena *arena, tl_guarded_fn *work, void *context, tl_diag *diag);

/* Zeroed memory. */
void *tl_arena_alloc(tl_arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *tl_arena_copy(tl_arena *arena, const void *items, size_t count, size_t size);
char *tl_arena_strdup(tl_arena *arena, const char *text);
char *tl_arena_printf(tl_arena *arena, const char *format, ...) TL_PRINTF(2, 3);
void tl_arena_release(tl_arena *arena);

/* A second arena for short-lived data, which its user may release at any time and which goes with
 * this one at the latest. Every call gives the same one; take its scratch to nest. */
tl_arena *tl_arena_scratch(tl_arena *arena);

#define TL_NEW(arena, type, count) ((type *)tl_arena_alloc(arena, (size_t)(count), sizeof(type)))

/* A growing array in an arena. All zero is an empty one. */
#define TL_LIST(type)                                                                              \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        int count, capacity;                                                                       \
    }

void *tl_list_grow(tl_arena *arena, void *items, int count, int *capacity, size_t size)
    __attribute__((returns_nonnull));

/* The item must not itself change the list. */
#define TL_PUSH(arena, list, ...)                                                                  \
    ((list).items = tl_list_grow(arena, (void *)(list).items, (list).count, &(list).capacity,      \
                                 sizeof *(list).items),                                            \
     (list).items[(list).count] = (__VA_ARGS__), (void)(list).count++)

/* Past its last item. An empty list may have no address, to which not even 0 may be added. */
#define TL_END(list) ((list).count ? (list).items + (list).count : (list).items)

#define TL_COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
