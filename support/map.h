/* A hash table from bytes to a pointer, in an arena. All zero is an empty one. */
#pragma once

#include "support/arena.h"

typedef struct {
    struct tl_map_entry *entries;
} tl_map;

/* NULL if the key is absent. */
void *tl_map_get(const tl_map *map, const void *key, size_t size);

/* Where the key's value is kept; it holds NULL if the key is new. The key is copied. */
void **tl_map_slot(tl_arena *arena, tl_map *map, const void *key, size_t size);

/* The map's own copy of a record whose bytes from `key_start` on are its key, made if it is new. */
void *tl_map_intern(tl_arena *arena, tl_map *map, const void *record, size_t size,
                    size_t key_start);
