/* CSV, with every figure. */
#include <string.h>

#include "results/render/export/export.h"
#include "results/render/export/sheet.h"

/* A spreadsheet runs a cell that starts like a formula, but not after an apostrophe. */
static void put_text(const char *text, FILE *out)
{
    const char *quote = strpbrk(text, ",;|\"\t\r\n ") ? "\"" : "";
    fputs_unlocked(quote, out);
    if (tl_cell_needs_apostrophe(text))
        fputc_unlocked('\'', out);
    for (; *text; text++) {
        if (*text == '"')
            fputc_unlocked('"', out);
        fputc_unlocked(*text, out);
    }
    fputs_unlocked(quote, out);
}

static void put_cell(const tl_sheet_cell *cell, FILE *out)
{
    if (cell->kind == TL_SHEET_NUMBER)
        fprintf(out, "%.12g", cell->number);
    else if (cell->kind == TL_SHEET_BOOLEAN)
        fputs(cell->is_true ? "true" : "false", out);
    else if (cell->kind == TL_SHEET_TEXT)
        put_text(cell->text, out);
}

static void put_row(tl_sheet_row row, bool as_headings, FILE *out)
{
    for (int i = 0; i < row.count; i++) {
        if (!row.items[i].key)
            continue;
        fputs(i == 0 ? "" : ",", out);
        if (as_headings)
            fputs(row.items[i].key, out);
        else
            put_cell(&row.items[i], out);
    }
    fputc('\n', out);
}

tl_status tl_export_csv(tl_arena *arena, const tl_document *document, FILE *out, tl_diag *diag)
{
    (void)diag;
    tl_sheet sheet = tl_sheet_of_measurements(arena, document);
    put_row(sheet.headings, true, out);
    for (int i = 0; i < sheet.rows.count; i++)
        put_row(sheet.rows.items[i], false, out);
    return TL_OK;
}

void tl_export_output_csv(FILE *out, const tl_output *output)
{
    const tl_node *node = output->node;
    for (int axis = 0; axis < tl_node_own_rank(node); axis++) {
        put_text(node->indices[axis].name, out);
        fputc(',', out);
    }
    fprintf(out, "%s\n", output->module->graph->outputs.count > 1 ? node->name : "value");
    tl_cell_walk walk = tl_output_walk(output);
    if (tl_node_own_rank(node) == 0)
        walk.skipped = NAN;
    for (tl_output_value value; !ferror_unlocked(out) && tl_output_next(output, &walk, &value);) {
        for (int axis = 0; axis < tl_node_own_rank(node); axis++) {
            int64_t position = walk.positions[axis];
            const char *name = tl_module_member(output->module, output->number, axis, position);
            if (name)
                put_text(name, out);
            else
                fputs_unlocked(tl_show_position(position, &(tl_shown){0}), out);
            fputc_unlocked(',', out);
        }
        fputs_unlocked(tl_output_show(output, value, true).text, out);
        fputc_unlocked('\n', out);
    }
}
