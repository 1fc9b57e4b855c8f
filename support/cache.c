#include "support/cache.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "support/cache_folder.h"

enum { MEMORY_LIMIT = 16 << 20 }; /* some thousands of entries, so a list is quick enough */

typedef struct kept {
    TAILQ_ENTRY(kept) link;
    uint64_t key;
    size_t size;
    char bytes[];
} kept;

static struct {
    pthread_mutex_t lock;
    TAILQ_HEAD(, kept) entries; /* the one used last is last */
    size_t bytes;
    tl_cache_tally tally;
    tl_cache_folder chosen;
} cache = {.lock = PTHREAD_MUTEX_INITIALIZER,
           .entries = TAILQ_HEAD_INITIALIZER(cache.entries),
           .chosen.limit = -1};

static void lock(void)
{
    pthread_mutex_lock(&cache.lock);
}

static void unlock(void)
{
    pthread_mutex_unlock(&cache.lock);
}

__attribute__((constructor)) static void prepare_for_forks(void)
{
    pthread_atfork(lock, unlock, unlock);
}

static tl_cache_folder current_folder(void)
{
    tl_cache_folder folder = tl_cache_folder_from_environment();
    lock();
    if (cache.chosen.path[0])
        memcpy(folder.path, cache.chosen.path, sizeof folder.path);
    if (cache.chosen.limit >= 0)
        folder.limit = cache.chosen.limit;
    unlock();
    return folder;
}

bool tl_cache_place(const char *folder, double limit)
{
    if (folder && strlen(folder) >= sizeof cache.chosen.path)
        return false;
    lock();
    snprintf(cache.chosen.path, sizeof cache.chosen.path, "%s", folder ? folder : "");
    cache.chosen.limit = limit;
    unlock();
    return true;
}

static void shrink_to(size_t bytes)
{
    lock();
    for (kept *oldest = TAILQ_FIRST(&cache.entries), *next; cache.bytes > bytes; oldest = next) {
        next = TAILQ_NEXT(oldest, link);
        TAILQ_REMOVE(&cache.entries, oldest, link);
        cache.bytes -= sizeof *oldest + oldest->size;
        free(oldest);
    }
    unlock();
}

static void remember(uint64_t key, const void *bytes, size_t size)
{
    kept *entry = malloc(sizeof *entry + size);
    if (!entry)
        return;
    *entry = (kept){.key = key, .size = size};
    memcpy(entry->bytes, bytes, size);
    lock();
    TAILQ_INSERT_TAIL(&cache.entries, entry, link);
    cache.bytes += sizeof *entry + size;
    unlock();
    shrink_to(MEMORY_LIMIT);
}

static void *recall(uint64_t key, size_t *size)
{
    lock();
    kept *entry = TAILQ_FIRST(&cache.entries);
    while (entry && entry->key != key)
        entry = TAILQ_NEXT(entry, link);
    void *bytes = entry ? malloc(entry->size) : NULL;
    if (bytes) {
        *size = entry->size;
        memcpy(bytes, entry->bytes, entry->size);
        TAILQ_REMOVE(&cache.entries, entry, link);
        TAILQ_INSERT_TAIL(&cache.entries, entry, link);
        cache.tally.in_memory++;
    }
    unlock();
    return bytes;
}

void *tl_cache_find(uint64_t key, size_t *size)
{
    void *bytes = recall(key, size);
    if (bytes)
        return bytes;
    tl_cache_folder folder = current_folder();
    bytes = tl_cache_folder_read(&folder, key, size);
    if (bytes)
        remember(key, bytes, *size);
    lock();
    ++*(bytes ? &cache.tally.on_disk : &cache.tally.missed);
    unlock();
    return bytes;
}

void tl_cache_keep(uint64_t key, const void *bytes, size_t size)
{
    remember(key, bytes, size);
    tl_cache_folder folder = current_folder();
    tl_cache_folder_write(&folder, key, bytes, size);
}

void tl_cache_empty(bool on_disk_too)
{
    shrink_to(0);
    tl_cache_folder folder = current_folder();
    if (on_disk_too)
        tl_cache_folder_empty(&folder);
}

tl_cache_tally tl_cache_count(void)
{
    lock();
    tl_cache_tally tally = cache.tally;
    unlock();
    return tally;
}
