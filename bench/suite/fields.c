#include "bench/suite/fields.h"

#include <stdbool.h>
#include <string.h>

#include "support/spelling.h"

static bool has_kind(json_t *value, tl_suite_field_kind kind)
{
    bool all = true;
    switch (kind) {
    case TL_FIELD_TEXT:
        return json_is_string(value) &&
               strlen(json_string_value(value)) == json_string_length(value);
    case TL_FIELD_WHOLE:
        return json_is_integer(value) && json_integer_value(value) >= 0;
    case TL_FIELD_SETTING:
        return json_is_number(value) || json_is_boolean(value) || has_kind(value, TL_FIELD_TEXT);
    case TL_FIELD_NUMBER:
        return json_is_number(value) && json_number_value(value) >= 0;
    case TL_FIELD_LIST:
        return json_is_array(value);
    case TL_FIELD_TEXTS:
        for (size_t i = 0; i < json_array_size(value); i++)
            all &= has_kind(json_array_get(value, i), TL_FIELD_TEXT);
        return json_is_array(value) ? all : has_kind(value, TL_FIELD_TEXT);
    default:
        for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
            all &= has_kind(json_object_iter_value(at),
                            kind == TL_FIELD_SIZES ? TL_FIELD_WHOLE : TL_FIELD_TEXT);
        return json_is_object(value) && all;
    }
}

static tl_status fail_unknown_field(tl_arena *arena, const char *key, const tl_suite_field *fields,
                                    const char *place, tl_diag *diag)
{
    tl_suggestion suggestion = {.typed = key};
    const char *known = "";
    for (; fields->name; fields++) {
        tl_suggestion_offer(&suggestion, fields->name);
        known = tl_arena_printf(arena, "%s%s%s", known, *known ? ", " : "", fields->name);
    }
    tl_diag_set(diag, (tl_span){0}, "%s has the unknown field '%s'", place, key);
    if (suggestion.best)
        tl_advise(diag, "did you mean '%s'?", suggestion.best);
    else
        tl_advise(diag, "the fields are %s", known);
    return TL_ERR_INPUT;
}

tl_status tl_check_fields(tl_arena *arena, json_t *object, const tl_suite_field *fields,
                          const char *place, tl_diag *diag)
{
    static const char *const wanted[] = {
        [TL_FIELD_TEXT] = "a string",
        [TL_FIELD_WHOLE] = "a whole number",
        [TL_FIELD_NUMBER] = "a number of seconds",
        [TL_FIELD_SETTING] = "a string or a number",
        [TL_FIELD_LIST] = "an array",
        [TL_FIELD_TEXTS] = "a string or an array of strings",
        [TL_FIELD_SIZES] = "an object of whole numbers, like {\"n\": 64}",
        [TL_FIELD_PATHS] = "an object of files, like {\"A\": \"a.npy\"}"};
    if (!json_is_object(object))
        return tl_fail(diag, TL_ERR_INPUT, "%s must be an object, like {\"file\": \"a.tl\"}",
                       place);
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const char *key = json_object_iter_key(at);
        const tl_suite_field *known = fields;
        while (known->name && strcmp(known->name, key) != 0)
            known++;
        if (!known->name)
            return fail_unknown_field(arena, key, fields, place, diag);
        if (!has_kind(json_object_iter_value(at), known->kind))
            return tl_fail(diag, TL_ERR_INPUT, "in %s, '%s' must be %s", place, key,
                           wanted[known->kind]);
    }
    return TL_OK;
}
