/* The part of support/cache.h that is on disk. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    char path[PATH_MAX - 64]; /* empty if there is none */
    double limit;             /* bytes */
} tl_cache_folder;

tl_cache_folder tl_cache_folder_from_environment(void);

/* For the caller to free. NULL if the entry is missing, damaged or another user's. */
void *tl_cache_folder_read(const tl_cache_folder *folder, uint64_t key, size_t *size);
void tl_cache_folder_write(const tl_cache_folder *folder, uint64_t key, const void *bytes,
                           size_t size);
void tl_cache_folder_empty(const tl_cache_folder *folder);
