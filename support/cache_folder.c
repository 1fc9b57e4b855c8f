/* An entry is the file `code-S/KEY.entry`: a digest of its key and content, then the content. It
 * appears by a rename, so processes need no lock. Each of the subfolders S has an equal share of
 * the limit, which keeps the list that a writer must look through short. */
#include "support/cache_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/arena.h"
#include "support/digest.h"
#include "support/file.h"
#include "support/integer.h"
#include "support/quantities.h"
#include "support/sorting.h"

enum { SUBFOLDERS = 16, DEFAULT_LIMIT = 64 << 20, DISK_BLOCK = 4096 };

tl_cache_folder tl_cache_folder_from_environment(void)
{
    tl_cache_folder folder = {.limit = DEFAULT_LIMIT};
    const char *own = getenv("TLBENCH_CACHE_DIR"), *size = getenv("TLBENCH_CACHE_SIZE");
    const char *root = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (own && own[0])
        snprintf(folder.path, sizeof folder.path, "%s", own);
    else if (root && root[0] == '/')
        snprintf(folder.path, sizeof folder.path, "%s/tlbench", root);
    else if (home && home[0])
        snprintf(folder.path, sizeof folder.path, "%s/.cache/tlbench", home);
    tl_diag ignored;
    if (size && size[0] && tl_parse_bytes("", size, &folder.limit, &ignored) != TL_OK)
        folder.limit = 0;
    return folder;
}

typedef struct {
    char text[PATH_MAX];
} path;

static path subfolder_of(const tl_cache_folder *folder, uint64_t key)
{
    path subfolder;
    snprintf(subfolder.text, PATH_MAX, "%s/code-%x", folder->path, (unsigned)(key % SUBFOLDERS));
    return subfolder;
}

static path file_of(const tl_cache_folder *folder, uint64_t key)
{
    path file;
    snprintf(file.text, PATH_MAX, "%s/%016llx.entry", subfolder_of(folder, key).text,
             (unsigned long long)key);
    return file;
}

/* The content is run as code, so only what this user alone can have written will do. */
static bool is_trusted(const struct stat *about)
{
    return S_ISREG(about->st_mode) && about->st_uid == geteuid() &&
           !(about->st_mode & (S_IWGRP | S_IWOTH));
}

static void *read_entry(int file, uint64_t key, double limit, size_t *size)
{
    struct stat about;
    uint64_t digest;
    if (fstat(file, &about) != 0 || !is_trusted(&about) || (double)about.st_size > limit ||
        about.st_size <= (off_t)sizeof digest ||
        read(file, &digest, sizeof digest) != sizeof digest)
        return NULL;
    *size = (size_t)about.st_size - sizeof digest;
    void *bytes = malloc(*size);
    if (bytes && read(file, bytes, *size) == (ssize_t)*size &&
        tl_digest(key, bytes, *size) == digest) {
        futimens(file, NULL); /* its last use */
        return bytes;
    }
    free(bytes);
    return NULL;
}

void *tl_cache_folder_read(const tl_cache_folder *folder, uint64_t key, size_t *size)
{
    if (!folder->path[0] || folder->limit == 0)
        return NULL;
    int file = open(file_of(folder, key).text, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    if (file < 0)
        return NULL;
    void *bytes = read_entry(file, key, folder->limit, size);
    close(file);
    return bytes;
}

typedef struct {
    double used_at; /* first, for tl_ascending */
    int64_t bytes;
    const char *name;
} entry;

typedef struct {
    tl_arena arena;
    DIR *list;
    double room;
} trimming;

/* A draft that stays was left by a process that died. */
static bool is_ours(const char *name)
{
    return fnmatch("*.entry", name, 0) == 0 || fnmatch(".tlbench-*.part", name, 0) == 0;
}

static tl_status remove_oldest(void *context, tl_diag *diag)
{
    (void)diag;
    trimming *t = context;
    TL_LIST(entry) entries = {0};
    int64_t total = 0;
    int folder = dirfd(t->list);
    if (folder < 0)
        return TL_OK;
    for (const struct dirent *found; (found = readdir(t->list));) {
        struct stat about;
        if (!is_ours(found->d_name) ||
            fstatat(folder, found->d_name, &about, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        entry next = {(double)about.st_mtim.tv_sec + 1e-9 * (double)about.st_mtim.tv_nsec,
                      tl_round_up(tl_max(1, about.st_size), DISK_BLOCK),
                      tl_arena_strdup(&t->arena, found->d_name)};
        TL_PUSH(&t->arena, entries, next);
        total += next.bytes;
    }
    if (entries.count > 0)
        qsort(entries.items, (size_t)entries.count, sizeof *entries.items, tl_ascending);
    for (int i = 0; i < entries.count && (double)total > t->room; i++) {
        unlinkat(folder, entries.items[i].name, 0);
        total -= entries.items[i].bytes;
    }
    return TL_OK;
}

static void trim(const path *subfolder, double room)
{
    trimming t = {.list = opendir(subfolder->text), .room = room};
    tl_diag ignored;
    if (!t.list)
        return;
    tl_arena_guard(&t.arena, remove_oldest, &t, &ignored);
    tl_arena_release(&t.arena);
    closedir(t.list);
}

void tl_cache_folder_write(const tl_cache_folder *folder, uint64_t key, const void *bytes,
                           size_t size)
{
    uint64_t digest = tl_digest(key, bytes, size);
    double share = folder->limit / SUBFOLDERS;
    if (!folder->path[0] ||
        (double)tl_round_up((int64_t)(sizeof digest + size), DISK_BLOCK) > share)
        return;
    path subfolder = subfolder_of(folder, key), name = file_of(folder, key);
    tl_diag ignored;
    tl_file file;
    unlink(name.text); /* a damaged one, which tl_file_begin would follow if it were a link */
    if (tl_make_folders(subfolder.text, &ignored) != TL_OK ||
        tl_file_begin(&file, name.text, &ignored) != TL_OK)
        return;
    fchmod(fileno(file.out), S_IRUSR | S_IWUSR);
    fwrite(&digest, sizeof digest, 1, file.out);
    fwrite(bytes, size, 1, file.out);
    tl_file_finish(&file, TL_OK, &ignored);
    trim(&subfolder, share);
}

void tl_cache_folder_empty(const tl_cache_folder *folder)
{
    for (uint64_t key = 0; folder->path[0] && key < SUBFOLDERS; key++) {
        path subfolder = subfolder_of(folder, key);
        trim(&subfolder, 0);
    }
}
