#include "support/map.h"

#include "support/random.h"

/* The table lives in the arena too, so uthash never sees a failed allocation. */
#define uthash_malloc(size) tl_arena_alloc(arena, 1, size)
#define uthash_free(pointer, size)
#include <uthash.h>

struct tl_map_entry {
    UT_hash_handle hh;
    void *value;
    char record[]; /* ends with the key */
};

/* Eight bytes at a time: keys are mostly long runs of pointers, on which uthash's own is slow. */
static unsigned hash_of(const char *key, size_t size)
{
    uint64_t hash = size, word;
    for (; size >= sizeof word; key += sizeof word, size -= sizeof word) {
        memcpy(&word, key, sizeof word);
        hash = (hash << 23 | hash >> 41) + word * 0x9e3779b97f4a7c15U;
        hash *= 5;
    }
    for (word = 0; size > 0; size--)
        word = word << 8 | (unsigned char)key[size - 1];
    return (unsigned)tl_random_bits(&(tl_random){hash ^ word});
}

static struct tl_map_entry *find(const tl_map *map, const void *key, size_t size, unsigned *hash)
{
    struct tl_map_entry *entry;
    *hash = hash_of(key, size);
    HASH_FIND_BYHASHVALUE(hh, map->entries, key, size, *hash, entry);
    return entry;
}

void *tl_map_get(const tl_map *map, const void *key, size_t size)
{
    unsigned hash;
    struct tl_map_entry *entry = find(map, key, size, &hash);
    return entry ? entry->value : NULL;
}

static struct tl_map_entry *enter(tl_arena *arena, tl_map *map, const char *record, size_t size,
                                  size_t key_start)
{
    unsigned hash;
    struct tl_map_entry *entry = find(map, record + key_start, size - key_start, &hash);
    if (!entry) {
        entry = tl_arena_alloc(arena, 1, sizeof *entry + size);
        memcpy(entry->record, record, size);
        HASH_ADD_KEYPTR_BYHASHVALUE(hh, map->entries, entry->record + key_start, size - key_start,
                                    hash, entry);
    }
    return entry;
}

void **tl_map_slot(tl_arena *arena, tl_map *map, const void *key, size_t size)
{
    return &enter(arena, map, key, size, 0)->value;
}

void *tl_map_intern(tl_arena *arena, tl_map *map, const void *record, size_t size, size_t key_start)
{
    return enter(arena, map, record, size, key_start)->record;
}
