#include "bench/table.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "support/integer.h"

enum { MOST_COLUMNS = 64, GAP = 2 };

static FILE *stream_of(tl_table *table)
{
    if (!table->stream)
        table->stream = open_memstream(&table->text, &table->length);
    return table->stream;
}

void tl_table_add(tl_table *table, const char *format, ...)
{
    if (!stream_of(table))
        return;
    va_list args;
    va_start(args, format);
    vfprintf(table->stream, format, args);
    va_end(args);
}

void tl_print_plain(FILE *out, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        fputc((unsigned char)text[i] < ' ' || text[i] == '\x7f' ? ' ' : text[i], out);
}

void tl_table_cell(tl_table *table, const char *text)
{
    if (!stream_of(table))
        return;
    tl_print_plain(table->stream, text, strlen(text));
    fputc('\t', table->stream);
}

int tl_text_width(const char *text, size_t length)
{
    int width = 0;
    for (size_t at = 0; at < length;) {
        utf8proc_int32_t code;
        utf8proc_ssize_t read = utf8proc_iterate((const utf8proc_uint8_t *)text + at,
                                                 (utf8proc_ssize_t)(length - at), &code);
        width += read > 0 && code > '\x7f' ? utf8proc_charwidth(code) : 1;
        at += read > 0 ? (size_t)read : 1;
    }
    return width;
}

static int next_column(int column, char separator)
{
    return separator == '\t' ? (int)tl_min(column + 1, MOST_COLUMNS - 1) : 0;
}

static void measure(const char *text, int *widths)
{
    for (int column = 0; *text;) {
        size_t length = strcspn(text, "\t\n");
        widths[column] = (int)tl_max(widths[column], tl_text_width(text, length));
        column = next_column(column, text[length]);
        text += length + (text[length] != '\0');
    }
}

static void print_rows(const char *text, const char *alignment, const int *widths, FILE *out)
{
    int aligned = alignment ? (int)strlen(alignment) : 0;
    int spaces = GAP; /* held back, so that no line ends in any */
    for (int column = 0; *text;) {
        size_t length = strcspn(text, "\t\n");
        int room = widths[column] - tl_text_width(text, length);
        int before = column < aligned && alignment[column] == 'r' ? room : 0;
        spaces += before;
        if (length > 0) {
            fprintf(out, "%*s%.*s", spaces, "", (int)length, text);
            spaces = 0;
        }
        spaces += room - before + (widths[column] > 0 ? GAP : 0);
        if (text[length] != '\t') {
            fputc('\n', out);
            spaces = GAP;
        }
        column = next_column(column, text[length]);
        text += length + (text[length] != '\0');
    }
}

void tl_table_print(tl_table *table, FILE *out)
{
    if (table->stream && fclose(table->stream) == 0 && table->text) {
        int widths[MOST_COLUMNS] = {0};
        measure(table->text, widths);
        print_rows(table->text, table->alignment, widths, out);
    }
    free(table->text);
    *table = (tl_table){.alignment = table->alignment};
}
