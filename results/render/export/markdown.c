/* Markdown, with the figures that a person reads. */
#include <ctype.h>
#include <string.h>

#include "results/render/export/export.h"
#include "results/render/export/sheet.h"
#include "results/render/show.h"

static void put_text(const char *text, FILE *out)
{
    for (const char *at = text; *at; at++) {
        bool in_word = at > text && isalnum((unsigned char)at[-1]) && isalnum((unsigned char)at[1]);
        if (*at == '<' || *at == '>' || *at == '&')
            fputs(*at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;", out);
        else if (strchr("\\|*`[]~$", *at) || (*at == '_' && !in_word))
            fprintf(out, "\\%c", *at);
        else
            fputc(iscntrl((unsigned char)*at) ? ' ' : *at, out);
    }
}

static void put_cell(const tl_sheet_cell *cell, FILE *out)
{
    tl_shown (*show)(double) = cell->is_milliseconds ? tl_show_ms : tl_show_number;
    if (cell->kind == TL_SHEET_TEXT)
        put_text(cell->text, out);
    else if (cell->kind == TL_SHEET_BOOLEAN)
        fputs(cell->is_true ? "yes" : "no", out);
    else if (cell->kind == TL_SHEET_NUMBER)
        fputs(show(cell->number).text, out);
    else if (cell->kind == TL_SHEET_INTERVAL)
        fprintf(out, "%s to %s", show(cell->number).text, show(cell->high).text);
}

static tl_sheet_kind kind_of_column(const tl_sheet *sheet, int column)
{
    for (int i = 0; i < sheet->rows.count; i++)
        if (sheet->rows.items[i].items[column].kind != TL_SHEET_EMPTY)
            return sheet->rows.items[i].items[column].kind;
    return TL_SHEET_EMPTY;
}

/* Leaves out the columns that are empty all the way down. */
static void put_table(tl_arena *arena, tl_sheet sheet, FILE *out)
{
    tl_int_list shown = {0};
    for (int column = 0; column < sheet.headings.count; column++)
        if (sheet.headings.items[column].title &&
            (column == 0 || kind_of_column(&sheet, column) != TL_SHEET_EMPTY))
            TL_PUSH(arena, shown, column);
    for (int i = 0; i < shown.count; i++)
        fprintf(out, "| %s ", sheet.headings.items[shown.items[i]].title);
    fputs("|\n", out);
    for (int i = 0; i < shown.count; i++)
        fputs(kind_of_column(&sheet, shown.items[i]) == TL_SHEET_NUMBER ? "| --: " : "| --- ", out);
    fputs("|\n", out);
    for (int row = 0; row < sheet.rows.count; row++) {
        for (int i = 0; i < shown.count; i++) {
            fputs("| ", out);
            put_cell(&sheet.rows.items[row].items[shown.items[i]], out);
            fputc(' ', out);
        }
        fputs("|\n", out);
    }
}

tl_status tl_export_markdown(tl_arena *arena, const tl_document *document, FILE *out, tl_diag *diag)
{
    (void)diag;
    put_table(arena, tl_sheet_of_measurements(arena, document), out);
    tl_sheet further[] = {tl_sheet_of_failures(arena, document), tl_sheet_of_gate(arena, document)};
    for (int i = 0; i < TL_COUNT(further); i++)
        if (further[i].rows.count > 0) {
            fputc('\n', out);
            put_table(arena, further[i], out);
        }
    return TL_OK;
}
