/* Bytes that were costly to make, kept under a key in this process's memory and in a folder that
 * processes share. Both are bounded, and drop what was used longest ago. Nothing here fails: a
 * cache that cannot be read or written only costs time. Any thread may use it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A copy for the caller to free, or NULL. */
void *tl_cache_find(uint64_t key, size_t *size);
void tl_cache_keep(uint64_t key, const void *bytes, size_t size);

/* In place of what TLBENCH_CACHE_DIR and TLBENCH_CACHE_SIZE say. A NULL folder, or a negative
 * limit, stands for the environment's. False if the path is too long. */
bool tl_cache_place(const char *folder, double limit);

void tl_cache_empty(bool on_disk_too);

/* How the calls of tl_cache_find have ended. */
typedef struct {
    int64_t in_memory, on_disk, missed;
} tl_cache_tally;

tl_cache_tally tl_cache_count(void);
