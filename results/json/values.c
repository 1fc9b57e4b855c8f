#include "results/json/values.h"

#include <errno.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "support/text.h"

json_t *tl_json_number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *tl_json_text(const char *text)
{
    if (!text)
        return json_null();
    size_t length = strlen(text);
    char *mended = malloc(length * TL_MENDED_GROWTH + 1);
    json_t *string = mended ? json_stringn(mended, tl_text_mend(mended, text, length)) : NULL;
    free(mended);
    return string;
}

json_t *tl_json_append(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

json_t *tl_json_merge(json_t *object, json_t *members)
{
    if (json_object_update_new(object, members) == 0)
        return object;
    json_decref(object);
    return NULL;
}

const char *tl_json_get_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* FNV-1a. */
static int hash_bytes(const char *bytes, size_t size, void *context)
{
    uint64_t *hash = context;
    for (size_t i = 0; i < size; i++)
        *hash = (*hash ^ (unsigned char)bytes[i]) * 0x100000001b3U;
    return 0;
}

uint64_t tl_json_hash(const json_t *value)
{
    uint64_t hash = 0xcbf29ce484222325U;
    return json_dump_callback(value, hash_bytes, &hash, JSON_COMPACT | JSON_SORT_KEYS) ? 0 : hash;
}

static void skip_byte_order_mark(FILE *file)
{
    int byte = getc(file);
    for (const char *mark = "\xEF\xBB\xBF"; *mark && byte == (unsigned char)*mark; mark++)
        byte = getc(file);
    if (byte != EOF)
        ungetc(byte, file);
}

tl_status tl_json_load(const char *path, json_t **object, tl_diag *diag)
{
    *object = NULL;
    FILE *file = fopen(path, "rbe");
    if (!file)
        return tl_fail(diag, TL_ERR_INPUT, "cannot read '%s': %s", path, strerror(errno));
    skip_byte_order_mark(file);
    json_error_t error;
    json_t *value = json_loadf(file, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
    bool unreadable = ferror(file);
    int cause = errno;
    fclose(file);
    if (json_is_object(value)) {
        *object = value;
        return TL_OK;
    }
    if (value) {
        json_decref(value);
        return tl_fail(diag, TL_ERR_INPUT, "'%s' holds a JSON array, not an object", path);
    }
    if (unreadable)
        return tl_fail(diag, TL_ERR_INPUT, "cannot read '%s': %s", path, strerror(cause));
    return tl_fail(diag, TL_ERR_INPUT, "'%s' is not valid JSON: %s, at line %d, column %d", path,
                   error.text, error.line, error.column);
}

tl_status tl_json_print(FILE *out, json_t *value, int digits, tl_diag *diag)
{
    if (!value)
        return tl_fail_memory(diag);
    bool failed = json_dumpf(value, out, JSON_INDENT(2) | (size_t)JSON_REAL_PRECISION(digits)) != 0;
    json_decref(value);
    if (failed && !ferror(out))
        return tl_fail_memory(diag);
    fputc('\n', out);
    return TL_OK;
}
