/* How often each name occurs in a table. It is a hash table of its own because a large table
 * spends its time on these look-ups, and here their cache misses can overlap. */
#pragma once

#include <stdint.h>

#include "support/arena.h"

typedef struct {
    int64_t count;
    const char *text;
    uint32_t marks[]; /* the caller's, and 0 at first */
} tl_counted_name;

/* All zero but for `mark_count` is an empty one. */
typedef struct {
    int mark_count;
    size_t name_count, capacity;
    struct tl_name_slot *slots;
} tl_name_counts;

/* Counts the name once more. */
tl_counted_name *tl_count_name(tl_arena *arena, tl_name_counts *counts, const char *name);

/* Starts to bring what is known of those names into the cache. */
enum { TL_MAX_PREFETCHED = 64 };
void tl_prefetch_names(const tl_name_counts *counts, const char *const *names, int count);

int64_t tl_count_of_name(const tl_name_counts *counts, const char *name);
