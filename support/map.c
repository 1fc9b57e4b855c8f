#include "support/map.h"

/* The table lives in the arena too, so uthash never sees a failed allocation. */
#define uthash_malloc(size) tl_arena_alloc(arena, 1, size)
#define uthash_free(pointer, size)
#include <uthash.h>

struct tl_map_entry {
    UT_hash_handle hh;
    void *value;
    char key[];
};

static struct tl_map_entry *find(const tl_map *map, const void *key, size_t size, unsigned *hash)
{
    struct tl_map_entry *entry;
    HASH_VALUE(key, size, *hash); /* NOLINT: the checks object to uthash's own code */
    HASH_FIND_BYHASHVALUE(hh, map->entries, key, size, *hash, entry);
    return entry;
}

void *tl_map_get(const tl_map *map, const void *key, size_t size)
{
    unsigned hash;
    struct tl_map_entry *entry = find(map, key, size, &hash);
    return entry ? entry->value : NULL;
}

void **tl_map_slot(tl_arena *arena, tl_map *map, const void *key, size_t size)
{
    unsigned hash;
    struct tl_map_entry *entry = find(map, key, size, &hash);
    if (!entry) {
        entry = tl_arena_alloc(arena, 1, sizeof *entry + size);
        memcpy(entry->key, key, size);
        HASH_ADD_KEYPTR_BYHASHVALUE(hh, map->entries, entry->key, size, hash, entry);
    }
    return &entry->value;
}
