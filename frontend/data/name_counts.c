#include "frontend/data/name_counts.h"

#include <string.h>

#include "support/random.h"

enum { FIRST_CAPACITY = 64, CACHE_LINE = 64 };

typedef struct tl_name_slot {
    uint64_t hash;
    tl_counted_name *name;
} slot;

/* FNV-1a, mixed so that its low bits serve. */
static uint64_t hash_of(const char *name)
{
    uint64_t hash = 0xcbf29ce484222325U;
    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * 0x100000001b3U;
    return tl_random_bits(&(tl_random){hash});
}

/* The name's slot, or the free one where it belongs. With no name, the hash decides. */
static slot *find(const tl_name_counts *counts, uint64_t hash, const char *name)
{
    for (uint64_t probe = hash;; probe++) {
        slot *at = &counts->slots[probe & (counts->capacity - 1)];
        if (!at->name || (at->hash == hash && (!name || strcmp(at->name->text, name) == 0)))
            return at;
    }
}

static void grow(tl_arena *arena, tl_name_counts *counts)
{
    tl_name_counts old = *counts;
    size_t capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
    counts->slots = TL_NEW(arena, slot, capacity);
    counts->capacity = capacity;
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].name)
            *find(counts, old.slots[i].hash, old.slots[i].name->text) = old.slots[i];
}

tl_counted_name *tl_count_name(tl_arena *arena, tl_name_counts *counts, const char *name)
{
    if (2 * counts->name_count >= counts->capacity)
        grow(arena, counts);
    size_t length = strlen(name), marks_bytes = (size_t)counts->mark_count * sizeof(uint32_t);
    uint64_t hash = hash_of(name);
    slot *at = find(counts, hash, name);
    if (!at->name) {
        *at = (slot){hash,
                     tl_arena_alloc(arena, 1, sizeof(tl_counted_name) + marks_bytes + length + 1)};
        at->name->text = memcpy(at->name->marks + counts->mark_count, name, length + 1);
        counts->name_count++;
    }
    at->name->count++;
    return at->name;
}

void tl_prefetch_names(const tl_name_counts *counts, const char *const *names, int count)
{
    uint64_t hashes[TL_MAX_PREFETCHED];
    for (int i = 0; i < count; i++) {
        hashes[i] = hash_of(names[i]);
        __builtin_prefetch(&counts->slots[hashes[i] & (counts->capacity - 1)]);
    }
    for (int i = 0; i < count; i++) {
        const char *name = (const char *)find(counts, hashes[i], NULL)->name;
        __builtin_prefetch(name);
        __builtin_prefetch(name ? name + CACHE_LINE : NULL);
    }
}

int64_t tl_count_of_name(const tl_name_counts *counts, const char *name)
{
    const slot *at = counts->slots ? find(counts, hash_of(name), name) : NULL;
    return at && at->name ? at->name->count : 0;
}
