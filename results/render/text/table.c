#include "results/render/text/table.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "support/integer.h"
#include "support/text.h"

enum { MAX_COLUMNS = 64, GAP = 2 };

static FILE *stream_of(tl_text_table *table)
{
    if (!table->stream)
        table->stream = open_memstream(&table->text, &table->length);
    return table->stream;
}

void tl_table_add(tl_text_table *table, const char *format, ...)
{
    if (!stream_of(table))
        return;
    va_list args;
    va_start(args, format);
    vfprintf(table->stream, format, args);
    va_end(args);
}

void tl_table_cell(tl_text_table *table, const char *text)
{
    if (!stream_of(table))
        return;
    tl_print_plain(table->stream, text, strlen(text));
    fputc('\t', table->stream);
}

static int next_column(int column, char separator)
{
    return separator == '\t' ? (int)tl_min(column + 1, MAX_COLUMNS - 1) : 0;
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
        int padding = widths[column] - tl_text_width(text, length);
        int before = column < aligned && alignment[column] == 'r' ? padding : 0;
        spaces += before;
        if (length > 0) {
            fprintf(out, "%*s%.*s", spaces, "", (int)length, text);
            spaces = 0;
        }
        spaces += padding - before + (widths[column] > 0 ? GAP : 0);
        if (text[length] != '\t') {
            fputc('\n', out);
            spaces = GAP;
        }
        column = next_column(column, text[length]);
        text += length + (text[length] != '\0');
    }
}

void tl_table_print(tl_text_table *table, FILE *out)
{
    if (table->stream && fclose(table->stream) == 0 && table->text) {
        int widths[MAX_COLUMNS] = {0};
        measure(table->text, widths);
        print_rows(table->text, table->alignment, widths, out);
    }
    free(table->text);
    *table = (tl_text_table){.alignment = table->alignment};
}

void tl_table_print_under(const char *heading, tl_text_table *table, FILE *out)
{
    if (table->stream)
        fprintf(out, "\n%s\n", heading);
    tl_table_print(table, out);
}
