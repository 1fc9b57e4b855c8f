/* The fields that an object in a suite's file may have. */
#pragma once

#include <jansson.h>

#include "support/arena.h"

typedef enum {
    TL_FIELD_TEXT,
    TL_FIELD_WHOLE,
    TL_FIELD_NUMBER,
    TL_FIELD_LIST,
    TL_FIELD_TEXTS,
    TL_FIELD_SIZES,
    TL_FIELD_PATHS,
    TL_FIELD_SETTING
} tl_suite_field_kind;

typedef struct {
    const char *name;
    tl_suite_field_kind kind;
} tl_suite_field;

/* The list ends in a NULL name. `place` names the object in a message. */
tl_status tl_check_fields(tl_arena *arena, json_t *object, const tl_suite_field *fields,
                          const char *place, tl_diag *diag);
