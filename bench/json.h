/* What documents need on top of Jansson. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* Null unless the value is finite. */
json_t *tl_json_number(double value);

/* Null for NULL. Bytes that are not UTF-8, as in a file's name, become U+FFFD. */
json_t *tl_json_text(const char *text);
json_t *tl_json_textn(const char *text, size_t length);

/* Makes a string of what is printed to `out`. It must not move while it is open. */
typedef struct {
    FILE *out;
    char *text;
    size_t length;
} tl_json_writer;

bool tl_json_writer_open(tl_json_writer *writer);
json_t *tl_json_writer_close(tl_json_writer *writer);

/* These take over both arguments, either of which may be NULL, and give NULL if memory ran out at
 * any point; so a document can be built first and checked once. */
json_t *tl_json_append(json_t *array, json_t *item);
json_t *tl_json_merge(json_t *object, json_t *members);

/* A member of an object: NaN, or "", if it is absent or of another type. */
double tl_json_get_number(const json_t *object, const char *key);
const char *tl_json_get_text(const json_t *object, const char *key);
