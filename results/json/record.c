#include "results/json/record.h"

#include <string.h>

/* Every TL_LIST has this layout. */
typedef TL_LIST(char) any_list;

/* What a list's items are. */
static tl_record_member item_of(const tl_record_member *list, size_t *size)
{
    switch (list->kind) {
    case TL_MEMBER_TEXTS:
        *size = sizeof(const char *);
        return (tl_record_member){.kind = TL_MEMBER_TEXT};
    case TL_MEMBER_NUMBERS:
        *size = sizeof(double);
        return (tl_record_member){.kind = TL_MEMBER_NUMBER};
    case TL_MEMBER_WHOLES:
        *size = sizeof(int64_t);
        return (tl_record_member){.kind = TL_MEMBER_WHOLE};
    default:
        *size = list->type->size;
        return (tl_record_member){.kind = TL_MEMBER_OBJECT, .type = list->type};
    }
}

static json_t *write_value(const tl_record_member *member, const void *at);

static json_t *write_list(const tl_record_member *member, const void *at)
{
    any_list list;
    size_t size;
    tl_record_member item = item_of(member, &size);
    memcpy(&list, at, sizeof list);
    json_t *array = json_array();
    for (int i = 0; i < list.count; i++)
        array = tl_json_append(array, write_value(&item, list.items + (size_t)i * size));
    return array;
}

static json_t *write_sizes(const tl_sizes *sizes)
{
    json_t *object = json_object();
    for (int i = 0; i < sizes->count; i++)
        object = tl_json_merge(
            object, json_pack("{sI}", sizes->items[i].name, (json_int_t)sizes->items[i].size));
    return object;
}

static json_t *write_interval(tl_interval interval)
{
    if (!tl_interval_is_known(interval))
        return json_null();
    return json_pack("[oo]", tl_json_number(interval.low), tl_json_number(interval.high));
}

static json_t *write_value(const tl_record_member *member, const void *at)
{
    const void *pointer;
    switch (member->kind) {
    case TL_MEMBER_TEXT:
        return tl_json_text(*(const char *const *)at);
    case TL_MEMBER_NUMBER:
        return tl_json_number(*(const double *)at);
    case TL_MEMBER_WHOLE:
        return *(const int64_t *)at == TL_UNKNOWN ? json_null()
                                                  : json_integer(*(const int64_t *)at);
    case TL_MEMBER_BOOLEAN:
        return json_boolean(*(const bool *)at);
    case TL_MEMBER_ANSWER:
        return *(const tl_answer *)at ? json_boolean(*(const tl_answer *)at == TL_YES)
                                      : json_null();
    case TL_MEMBER_INTERVAL:
        return write_interval(*(const tl_interval *)at);
    case TL_MEMBER_SIZES:
        return write_sizes(at);
    case TL_MEMBER_CHOICE:
        return json_string(member->choices[*(const unsigned *)at]);
    case TL_MEMBER_SCHEMA:
        return json_integer(TL_SCHEMA);
    case TL_MEMBER_INLINE:
    case TL_MEMBER_OBJECT:
        return tl_record_write(member->type, at);
    case TL_MEMBER_POINTER:
        memcpy((void *)&pointer, at, sizeof pointer);
        return pointer ? tl_record_write(member->type, pointer) : json_null();
    default:
        return write_list(member, at);
    }
}

static bool is_empty(const json_t *value)
{
    return json_is_null(value) || json_is_false(value) ||
           (json_is_string(value) && json_string_length(value) == 0) ||
           (json_is_array(value) && json_array_size(value) == 0);
}

static json_t *add_member(json_t *object, const tl_record_member *member, json_t *value)
{
    if (member->kind == TL_MEMBER_INLINE)
        return tl_json_merge(object, value);
    if (member->empty != TL_EMPTY_AS_IT_IS && is_empty(value)) {
        json_decref(value);
        if (member->empty == TL_EMPTY_LEFT_OUT)
            return object;
        value = json_null();
    }
    if (json_object_set_new(object, member->key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

json_t *tl_record_write(const tl_record_type *type, const void *record)
{
    json_t *object = json_object();
    for (const tl_record_member *member = type->members; member->key; member++)
        if (!member->when || member->when(record))
            object = add_member(object, member,
                                write_value(member, (const char *)record + member->offset));
    return object;
}

static double read_number(const json_t *value)
{
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static int64_t read_whole(const json_t *value)
{
    if (json_is_integer(value))
        return json_integer_value(value);
    return fabs(read_number(value)) < 0x1p62 ? llround(read_number(value)) : TL_UNKNOWN;
}

static unsigned read_choice(const char *const *choices, const json_t *value)
{
    for (unsigned number = 0; json_is_string(value) && choices[number]; number++)
        if (strcmp(choices[number], json_string_value(value)) == 0)
            return number;
    return 0;
}

static void read_sizes(tl_arena *arena, const json_t *object, tl_sizes *sizes)
{
    const char *name;
    json_t *size;
    json_object_foreach ((json_t *)object, name, size) {
        TL_PUSH(arena, *sizes, (tl_size){tl_arena_strdup(arena, name), read_whole(size)});
    }
}

static void read_value(tl_arena *arena, const tl_record_member *member, const json_t *value,
                       void *at);

static void read_list(tl_arena *arena, const tl_record_member *member, const json_t *array,
                      void *at)
{
    size_t size;
    tl_record_member item = item_of(member, &size);
    int count = (int)json_array_size(array);
    any_list list = {tl_arena_alloc(arena, (size_t)count, size), count, count};
    for (size_t i = 0; i < (size_t)count; i++)
        read_value(arena, &item, json_array_get(array, i), list.items + i * size);
    memcpy(at, &list, sizeof list);
}

static void read_pointer(tl_arena *arena, const tl_record_type *type, const json_t *value, void *at)
{
    if (!json_is_object(value))
        return;
    void *record = tl_arena_alloc(arena, 1, type->size);
    tl_record_read(arena, type, value, record);
    memcpy(at, (const void *)&record, sizeof record);
}

static void read_value(tl_arena *arena, const tl_record_member *member, const json_t *value,
                       void *at)
{
    switch (member->kind) {
    case TL_MEMBER_TEXT:
        *(const char **)at =
            json_is_string(value) ? tl_arena_strdup(arena, json_string_value(value)) : "";
        break;
    case TL_MEMBER_NUMBER:
        *(double *)at = read_number(value);
        break;
    case TL_MEMBER_WHOLE:
        *(int64_t *)at = read_whole(value);
        break;
    case TL_MEMBER_BOOLEAN:
        *(bool *)at = json_is_true(value);
        break;
    case TL_MEMBER_ANSWER:
        *(tl_answer *)at = json_is_true(value)    ? TL_YES
                           : json_is_false(value) ? TL_NO
                                                  : TL_UNANSWERED;
        break;
    case TL_MEMBER_INTERVAL:
        *(tl_interval *)at = (tl_interval){read_number(json_array_get(value, 0)),
                                           read_number(json_array_get(value, 1))};
        break;
    case TL_MEMBER_SIZES:
        read_sizes(arena, value, at);
        break;
    case TL_MEMBER_CHOICE:
        *(unsigned *)at = read_choice(member->choices, value);
        break;
    case TL_MEMBER_SCHEMA:
        break;
    case TL_MEMBER_INLINE:
    case TL_MEMBER_OBJECT:
        tl_record_read(arena, member->type, value, at);
        break;
    case TL_MEMBER_POINTER:
        read_pointer(arena, member->type, value, at);
        break;
    default:
        read_list(arena, member, value, at);
    }
}

void tl_record_read(tl_arena *arena, const tl_record_type *type, const json_t *object, void *record)
{
    for (const tl_record_member *member = type->members; member->key; member++)
        read_value(arena, member,
                   member->kind == TL_MEMBER_INLINE ? object : json_object_get(object, member->key),
                   (char *)record + member->offset);
}
