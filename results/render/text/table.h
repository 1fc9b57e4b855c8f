/* Text in aligned columns. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "support/diag.h"

/* Start from {.alignment = "lrr"}: a letter for each column, left or right; further ones are left.
 */
typedef struct {
    const char *alignment;
    FILE *stream;
    char *text;
    size_t length;
} tl_text_table;

/* Adds text in which a tab ends a cell and a newline ends a row. */
void tl_table_add(tl_text_table *table, const char *format, ...) TL_PRINTF(2, 3);

/* Adds a whole cell of someone else's text, with spaces for its control characters. */
void tl_table_cell(tl_text_table *table, const char *text);

/* Prints the table, indented by two spaces, and frees it. A column with no text takes no room. */
void tl_table_print(tl_text_table *table, FILE *out);

/* The same, after an empty line and a heading; nothing at all if the table is empty. */
void tl_table_print_under(const char *heading, tl_text_table *table, FILE *out);
