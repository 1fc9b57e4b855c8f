/* CSV, with every figure. */
#include <csv.h>
#include <string.h>

#include "results/render/export/export.h"
#include "results/render/export/sheet.h"

/* A spreadsheet runs a cell that starts like a formula, but not after an apostrophe. */
static void put_text(tl_arena *arena, const char *text, FILE *out)
{
    char first = text[strspn(text, " ")];
    if (first && strchr("=+-@\t\r\n", first))
        text = tl_arena_printf(arena, "'%s", text);
    if (strpbrk(text, ",;\"\t\r\n "))
        csv_fwrite(out, text, strlen(text));
    else
        fputs(text, out);
}

static void put_cell(tl_arena *arena, const tl_sheet_cell *cell, FILE *out)
{
    if (cell->kind == TL_SHEET_NUMBER)
        fprintf(out, "%.12g", cell->number);
    else if (cell->kind == TL_SHEET_BOOLEAN)
        fputs(cell->is_true ? "true" : "false", out);
    else if (cell->kind == TL_SHEET_TEXT)
        put_text(arena, cell->text, out);
}

static void put_row(tl_arena *arena, tl_sheet_row row, bool as_headings, FILE *out)
{
    for (int i = 0; i < row.count; i++) {
        if (!row.items[i].key)
            continue;
        fputs(i == 0 ? "" : ",", out);
        if (as_headings)
            fputs(row.items[i].key, out);
        else
            put_cell(arena, &row.items[i], out);
    }
    fputc('\n', out);
}

tl_status tl_export_csv(tl_arena *arena, const tl_document *document, FILE *out, tl_diag *diag)
{
    (void)diag;
    tl_sheet sheet = tl_sheet_of_measurements(arena, document);
    put_row(arena, sheet.headings, true, out);
    for (int i = 0; i < sheet.rows.count; i++)
        put_row(arena, sheet.rows.items[i], false, out);
    return TL_OK;
}

void tl_export_output_csv(tl_arena *arena, FILE *out, const tl_runner *runner, int number)
{
    tl_output output = tl_output_of(runner, number);
    const tl_node *node = output.node;
    for (int axis = 0; axis < node->rank; axis++) {
        put_text(arena, node->indices[axis].name, out);
        fputc(',', out);
    }
    fprintf(out, "%s\n", runner->outputs.count > 1 ? node->name : "value");
    for (int64_t cell = 0; cell < output.tensor->cells && !ferror(out); cell++) {
        if (tl_tensor_get(output.tensor, cell) == 0 && node->rank > 0)
            continue;
        tl_shown position;
        for (int axis = 0; axis < node->rank; axis++) {
            put_text(arena, tl_output_label(&output, cell, axis, &position), out);
            fputc(',', out);
        }
        fprintf(out, "%s\n", tl_output_show_exactly(&output, cell).text);
    }
}
