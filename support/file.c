#include "support/file.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static tl_status cannot(const char *action, const char *path, tl_diag *diag)
{
    return tl_fail(diag, TL_ERR_INPUT, "cannot %s %s: %s", action, path, strerror(errno));
}

/* The draft lies beside the file, since a rename cannot cross file systems. */
static FILE *open_draft(tl_file *file)
{
    const char *slash = strrchr(file->path, '/');
    int folder_length = slash ? (int)(slash + 1 - file->path) : 0;
    for (int attempt = 0;; attempt++) {
        snprintf(file->draft, sizeof file->draft, "%.*s.tlbench-%d-%d.part", folder_length,
                 file->path, (int)getpid(), attempt);
        FILE *out = fopen(file->draft, "wxe");
        if (out || errno != EEXIST)
            return out;
    }
}

tl_status tl_file_begin(tl_file *file, const char *path, tl_diag *diag)
{
    *file = (tl_file){0};
    if (strlen(path) > sizeof file->path - 64) {
        errno = ENAMETOOLONG;
        return cannot("write", path, diag);
    }
    struct stat old;
    bool exists = stat(path, &old) == 0, is_special = exists && !S_ISREG(old.st_mode);
    if (is_special || !realpath(path, file->path))
        snprintf(file->path, sizeof file->path, "%s", path);
    if (exists && access(path, W_OK) != 0)
        return cannot("write", path, diag);
    file->out = is_special ? fopen(path, "we") : open_draft(file);
    if (!file->out)
        return cannot("write", path, diag);
    if (exists && !is_special)
        fchmod(fileno(file->out), old.st_mode & 0777);
    return TL_OK;
}

tl_status tl_file_finish(tl_file *file, tl_status status, tl_diag *diag)
{
    bool failed = ferror(file->out);
    failed |= fclose(file->out) != 0;
    file->out = NULL;
    if (status == TL_OK && (failed || (file->draft[0] && rename(file->draft, file->path) != 0)))
        status = cannot("write", file->path, diag);
    if (status != TL_OK && file->draft[0])
        unlink(file->draft);
    return status;
}

tl_status tl_write_file(const char *path, tl_write_fn *write, const void *content, tl_diag *diag)
{
    tl_file file;
    TL_TRY(tl_file_begin(&file, path, diag));
    return tl_file_finish(&file, write(file.out, content, diag), diag);
}

tl_status tl_make_folders(const char *path, tl_diag *diag)
{
    char start[PATH_MAX];
    for (size_t end = 0; end == 0 || path[end] != '\0';) {
        end += strspn(path + end, "/");
        end += strcspn(path + end, "/");
        snprintf(start, sizeof start, "%.*s", (int)end, path);
        if (mkdir(start, 0777) != 0 && errno != EEXIST)
            return cannot("make the folder", start, diag);
    }
    return TL_OK;
}
