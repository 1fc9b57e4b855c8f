#include "frontend/data/data.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utf8proc.h>

#include "support/spelling.h"

double tl_read_double(const char *text, char **end)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL); /* a static object in glibc */
    double value = strtod_l(text, end, plain);
    freelocale(plain);
    return value;
}

const char *tl_write_double(char text[TL_NUMBER_BYTES], double value)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), before = uselocale(plain);
    snprintf(text, TL_NUMBER_BYTES, "%.15g", value);
    if (strtod(text, NULL) != value)
        snprintf(text, TL_NUMBER_BYTES, "%.17g", value);
    uselocale(before);
    freelocale(plain);
    return text;
}

int64_t tl_normalize(const char *text, size_t length, tl_normal_form form, char *result,
                     size_t capacity)
{
    size_t plain = 0;
    while (form == TL_COMPOSED && plain < length && !(text[plain] & 0x80))
        plain++;
    if (plain == length && length < capacity) {
        *(char *)mempcpy(result, text, length) = '\0';
        return (int64_t)length;
    }
    int folding = form == TL_FOLDED ? UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE : 0;
    /* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): the options are flags */
    utf8proc_option_t options = UTF8PROC_STABLE | UTF8PROC_COMPOSE | folding;
    utf8proc_uint8_t *mapped;
    utf8proc_ssize_t size =
        utf8proc_map((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)length, &mapped, options);
    bool fits = size >= 0 && (size_t)size < capacity;
    if (fits)
        memcpy(result, mapped, (size_t)size + 1);
    free(mapped);
    return fits ? size : -1;
}

bool tl_is_beyond_f32(double value)
{
    return isfinite(value) && value != 0 && (isinf((float)value) || (float)value == 0);
}

bool tl_sink_check(tl_sink *sink, int64_t cell, double value)
{
    tl_type type = sink->tensor.type;
    bool is_lost = type == TL_I64 ? !(fabs(value) < 0x1p63) || value != floor(value)
                                  : type == TL_F32 && tl_is_beyond_f32(value);
    if (is_lost && sink->lost_count++ == 0) {
        sink->lost_cell = cell;
        sink->lost_value = value;
    }
    return !is_lost;
}

void tl_sink_put(tl_sink *sink, int64_t cell, double value)
{
    bool fits = tl_sink_check(sink, cell, value);
    tl_tensor_set(&sink->tensor, cell, fits || sink->tensor.type != TL_I64 ? value : -1);
}

tl_status tl_data_check(const char *path, tl_diag *diag)
{
    struct stat about;
    if (stat(path, &about) != 0 || access(path, R_OK) != 0)
        return tl_fail(diag, TL_ERR_INPUT, "cannot read %s: %s", path, strerror(errno));
    if (!S_ISREG(about.st_mode))
        return tl_fail(diag, TL_ERR_INPUT, "cannot read %s: it is %s", path,
                       S_ISDIR(about.st_mode) ? "a folder" : "a pipe or a device, not a file");
    return TL_OK;
}

tl_status tl_data_open(const char *path, FILE **file, tl_diag *diag)
{
    TL_TRY(tl_data_check(path, diag));
    *file = fopen(path, "rbe");
    return *file ? TL_OK : tl_fail(diag, TL_ERR_INPUT, "cannot read %s: %s", path, strerror(errno));
}

int64_t tl_members_find(const tl_members *members, const char *name)
{
    const int64_t *position = members ? tl_map_get(&members->positions, name, strlen(name)) : NULL;
    return position ? *position : -1;
}

int64_t tl_members_add(tl_arena *arena, tl_members *members, const char *name)
{
    void **slot = tl_map_slot(arena, &members->positions, name, strlen(name));
    if (!*slot) {
        *slot = tl_arena_copy(arena, &(int64_t){members->names.count}, 1, sizeof(int64_t));
        TL_PUSH(arena, members->names, name);
    }
    return *(int64_t *)*slot;
}

const char *tl_members_nearest(const tl_members *members, const char *name)
{
    tl_suggestion near = {.typed = name};
    for (int i = 0; members && i < members->names.count; i++)
        tl_suggestion_offer(&near, members->names.items[i]);
    return near.best;
}
