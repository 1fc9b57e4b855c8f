/* What documents need on top of Jansson. */
#pragma once

#include <jansson.h>

/* Null unless the value is finite. */
json_t *tl_json_number(double value);

/* Null for NULL. Bytes that are not UTF-8, as in a file's name, become U+FFFD. */
json_t *tl_json_text(const char *text);
json_t *tl_json_textn(const char *text, size_t length);

/* A member of an object: NaN, or "", if it is absent or of another type. */
double tl_json_get_number(const json_t *object, const char *key);
const char *tl_json_get_text(const json_t *object, const char *key);
