#include "bench/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

json_t *tl_json_number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *tl_json_textn(const char *text, size_t length)
{
    if (!text)
        return json_null();
    utf8proc_uint8_t *mended = malloc(3 * length + 1);
    if (!mended)
        return NULL;
    size_t size = 0;
    for (size_t at = 0; at < length;) {
        utf8proc_int32_t code;
        utf8proc_ssize_t read = utf8proc_iterate((const utf8proc_uint8_t *)text + at,
                                                 (utf8proc_ssize_t)(length - at), &code);
        size += (size_t)utf8proc_encode_char(read > 0 && code != 0 ? code : 0xFFFD, mended + size);
        at += read > 0 ? (size_t)read : 1;
    }
    json_t *string = json_stringn((const char *)mended, size);
    free(mended);
    return string;
}

json_t *tl_json_text(const char *text)
{
    return tl_json_textn(text, text ? strlen(text) : 0);
}

bool tl_json_writer_open(tl_json_writer *writer)
{
    *writer = (tl_json_writer){0};
    writer->out = open_memstream(&writer->text, &writer->length);
    return writer->out != NULL;
}

json_t *tl_json_writer_close(tl_json_writer *writer)
{
    bool is_whole = fclose(writer->out) == 0 && writer->text;
    json_t *string = is_whole ? tl_json_textn(writer->text, writer->length) : NULL;
    free(writer->text);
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

double tl_json_get_number(const json_t *object, const char *key)
{
    const json_t *member = json_object_get(object, key);
    return json_is_number(member) ? json_number_value(member) : NAN;
}

const char *tl_json_get_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}
