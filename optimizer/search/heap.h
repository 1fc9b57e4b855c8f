/* A priority queue in an arena: the lowest key comes out first. All zero is an empty one. */
#pragma once

#include "support/arena.h"

typedef struct {
    double key;
    int id, other;
} tl_heap_entry;

typedef TL_LIST(tl_heap_entry) tl_heap;

static inline void tl_heap_push(tl_arena *arena, tl_heap *heap, tl_heap_entry entry)
{
    int at = heap->count;
    TL_PUSH(arena, *heap, entry);
    for (; at > 0 && entry.key < heap->items[(at - 1) / 2].key; at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = entry;
}

static inline tl_heap_entry tl_heap_pop(tl_heap *heap)
{
    tl_heap_entry *items = heap->items, top = items[0], last = items[--heap->count];
    int at = 0;
    for (int child = 1; child < heap->count; at = child, child = 2 * at + 1) {
        child += child + 1 < heap->count && items[child + 1].key < items[child].key;
        if (last.key <= items[child].key)
            break;
        items[at] = items[child];
    }
    items[at] = last;
    return top;
}
