/* What documents need on top of Jansson. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "support/diag.h"

/* Null unless the value is finite. */
json_t *tl_json_number(double value);

/* Null for NULL. Bytes that are not UTF-8 become U+FFFD. */
json_t *tl_json_text(const char *text);

/* These take over both arguments, either of which may be NULL, and give NULL if memory ran out at
 * any point; so a document can be built first and checked once. */
json_t *tl_json_append(json_t *array, json_t *item);
json_t *tl_json_merge(json_t *object, json_t *members);

/* A member of an object, or "" if it is absent or no string. */
const char *tl_json_get_text(const json_t *object, const char *key);

/* A hash that equal values share, or 0 if memory ran out. Saved results are known by it. */
uint64_t tl_json_hash(const json_t *value);

/* An object from a file. The caller owns it. */
tl_status tl_json_load(const char *path, json_t **object, tl_diag *diag);

/* Prints the value, with numbers to that many digits, and releases it. NULL is a lack of memory.
 * The caller checks the stream. */
tl_status tl_json_print(FILE *out, json_t *value, int digits, tl_diag *diag);
