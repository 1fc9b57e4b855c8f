/* Walks the header that stands before each member (PKWARE's APPNOTE, 4.3.7 and 4.5.3). */
#include "frontend/data/zip.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "support/integer.h"

enum { HEADER_BYTES = 30, STORED = 0, DEFLATED = 8, ZIP64_FIELD = 1, BEST_RATIO = 1032 };
enum { IS_ENCRYPTED = 1, HAS_SIZES_LATER = 8 };

static const char signature[] = "PK\3\4";

typedef struct {
    bool is_wanted;
    uint64_t flags, method, checksum, packed_size, size;
} entry;

static uint64_t little_endian(const unsigned char *bytes, int count)
{
    uint64_t number = 0;
    while (count-- > 0)
        number = number << 8 | bytes[count];
    return number;
}

bool tl_is_zip(FILE *file)
{
    char start[sizeof signature - 1];
    bool is_zip =
        fread(start, sizeof start, 1, file) == 1 && !memcmp(start, signature, sizeof start);
    return fseeko(file, 0, SEEK_SET) == 0 && is_zip;
}

static void read_long_sizes(entry *e, const unsigned char *field, size_t left)
{
    for (size_t size; left >= 4 && (size = 4 + little_endian(field + 2, 2)) <= left;
         field += size, left -= size)
        if (little_endian(field, 2) == ZIP64_FIELD && size >= 20) {
            e->size = little_endian(field + 4, 8);
            e->packed_size = little_endian(field + 12, 8);
        }
}

/* False after the last. Leaves the file at the member's data. */
static bool read_entry(FILE *file, const char *name, entry *e)
{
    unsigned char bytes[UINT16_MAX];
    if (fread(bytes, HEADER_BYTES, 1, file) != 1 ||
        memcmp(bytes, signature, strlen(signature)) != 0)
        return false;
    *e = (entry){.flags = little_endian(bytes + 6, 2),
                 .method = little_endian(bytes + 8, 2),
                 .checksum = little_endian(bytes + 14, 4),
                 .packed_size = little_endian(bytes + 18, 4),
                 .size = little_endian(bytes + 22, 4)};
    size_t name_bytes = little_endian(bytes + 26, 2), extra_bytes = little_endian(bytes + 28, 2);
    if (fread(bytes, 1, name_bytes, file) != name_bytes)
        return false;
    e->is_wanted = name_bytes == strlen(name) && memcmp(bytes, name, name_bytes) == 0;
    if (fread(bytes, 1, extra_bytes, file) != extra_bytes)
        return false;
    if (e->size == UINT32_MAX || e->packed_size == UINT32_MAX)
        read_long_sizes(e, bytes, extra_bytes);
    return true;
}

static bool inflate_member(FILE *file, const tl_zip_member *member)
{
    z_stream stream = {.next_out = member->bytes};
    if (inflateInit2(&stream, -MAX_WBITS) != Z_OK)
        return false;
    unsigned char block[1 << 14];
    int state = Z_OK;
    while (state == Z_OK) {
        if (stream.avail_in == 0) {
            stream.avail_in = (uInt)fread(block, 1, sizeof block, file);
            stream.next_in = block;
        }
        stream.avail_out = (uInt)tl_min((int64_t)(member->size - stream.total_out), INT32_MAX);
        state = inflate(&stream, Z_NO_FLUSH);
    }
    inflateEnd(&stream);
    return state == Z_STREAM_END && stream.total_out == member->size;
}

static tl_status fail_damaged(const char *path, tl_diag *diag)
{
    return tl_fail(diag, TL_ERR_INPUT, "%s is damaged or cut short", path);
}

static tl_status unpack(FILE *file, const char *path, const entry *e, tl_zip_member *member,
                        tl_diag *diag)
{
    if (e->size / BEST_RATIO > e->packed_size)
        return fail_damaged(path, diag);
    *member = (tl_zip_member){malloc(e->size + 1), e->size};
    if (!member->bytes)
        return tl_fail_memory(diag);
    bool is_whole = e->method == STORED ? fread(member->bytes, 1, e->size, file) == e->size
                                        : inflate_member(file, member);
    return is_whole && crc32_z(0, member->bytes, e->size) == e->checksum ? TL_OK
                                                                         : fail_damaged(path, diag);
}

tl_status tl_zip_read(FILE *file, const char *path, const char *name, tl_zip_member *member,
                      tl_diag *diag)
{
    *member = (tl_zip_member){0};
    struct stat about;
    if (fstat(fileno(file), &about) != 0 || fseeko(file, 0, SEEK_SET) != 0)
        return tl_fail(diag, TL_ERR_INPUT, "cannot read %s", path);
    for (entry e; read_entry(file, name, &e);) {
        if (e.flags & (IS_ENCRYPTED | HAS_SIZES_LATER) ||
            (e.method != STORED && e.method != DEFLATED))
            return tl_fail(diag, TL_ERR_INPUT,
                           "%s is a zip archive, but not one that NumPy saves to a file", path);
        if (e.packed_size > (uint64_t)(about.st_size - ftello(file)))
            return fail_damaged(path, diag);
        if (e.is_wanted)
            return unpack(file, path, &e, member, diag);
        if (fseeko(file, (off_t)e.packed_size, SEEK_CUR) != 0)
            return fail_damaged(path, diag);
    }
    return TL_OK;
}
