/* CSV, with every figure, and Markdown, with those that a person reads. */
#include "bench/export/export.h"

#include <csv.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef enum { PLAIN, MILLISECONDS } cell_kind;

typedef struct {
    const char *key;   /* the CSV's heading; NULL leaves it out of there */
    const char *title; /* Markdown's; likewise */
    const char *path;  /* from the row, or after a '/' from the document that the row is in */
    cell_kind kind;
} table_column;

static const table_column result_columns[] = {
    {"id", "Benchmark", "/id", PLAIN},
    {"dtype", "Type", "/dtype", PLAIN},
    {"backend", "Back end", "name", PLAIN},
    {"device", NULL, "device", PLAIN},
    {"threads", NULL, "threads", PLAIN},
    {"strategy", NULL, "/strategy", PLAIN},
    {"level", NULL, "/level", PLAIN},
    {"passes", NULL, "/passes", PLAIN},
    {"iterations", NULL, "execution.iterations", PLAIN},
    {"median_ms", "Median", "execution.median_ms", MILLISECONDS},
    {NULL, "95% interval", "execution.ci95_ms", MILLISECONDS},
    {"ci95_low_ms", NULL, "execution.ci95_ms.0", PLAIN},
    {"ci95_high_ms", NULL, "execution.ci95_ms.1", PLAIN},
    {"mean_ms", NULL, "execution.mean_ms", PLAIN},
    {"std_dev_ms", NULL, "execution.std_dev_ms", PLAIN},
    {"min_ms", NULL, "execution.min_ms", PLAIN},
    {"max_ms", NULL, "execution.max_ms", PLAIN},
    {"gflops", "GFLOP/s", "execution.gflops", PLAIN},
    {"gbytes_per_s", "GB/s", "execution.gbytes_per_s", PLAIN},
    {"roofline_fraction", NULL, "execution.roofline_fraction", PLAIN},
    {"compilation_ms", "Compilation", "/compilation.median_ms", MILLISECONDS},
    {"optimization_ms", "Optimization", "/optimization.median_ms", MILLISECONDS},
    {"codegen_ms", "Codegen", "codegen.median_ms", MILLISECONDS},
    {"verified", "Verified", "verification.ok", PLAIN},
    {"partial", "Partial", "/partial", PLAIN},
    {"label", "Label", "/label", PLAIN},
    {"saved_at", "Saved", "/saved_at", PLAIN},
    {"git_commit", NULL, "/git_commit", PLAIN},
    {0}};

static const table_column variant_columns[] = {
    {"id", NULL, "/id", PLAIN},
    {"variant", "Variant", "name", PLAIN},
    {"rank", "Rank", "rank", PLAIN},
    {"status", "Status", "status", PLAIN},
    {"backend", NULL, "backend", PLAIN},
    {"device", NULL, "device", PLAIN},
    {"median_ms", "Median", "execution.median_ms", MILLISECONDS},
    {"ratio", "Ratio", "ratio", PLAIN},
    {NULL, "Interval", "ratio_ci95", PLAIN},
    {"ratio_ci95_low", NULL, "ratio_ci95.0", PLAIN},
    {"ratio_ci95_high", NULL, "ratio_ci95.1", PLAIN},
    {"verdict", "Verdict", "verdict", PLAIN},
    {"optimization_ms", "Optimization", "optimization.median_ms", MILLISECONDS},
    {"flops", NULL, "cost.flops", PLAIN},
    {"peak_bytes", NULL, "cost.peak_bytes", PLAIN},
    {"verified", "Verified", "verification.ok", PLAIN},
    {0}};

static const table_column precision_columns[] = {
    {"problem", "Problem", "problem", PLAIN},
    {"dtype", "Type", "dtype", PLAIN},
    {"backend", "Back end", "backend", PLAIN},
    {"device", NULL, "device", PLAIN},
    {"converted", "Only converted", "converted", PLAIN},
    {"median_ms", "Median", "median_ms", MILLISECONDS},
    {"tflops", "TFLOP/s", "tflops", PLAIN},
    {"gbytes_per_s", "GB/s", "gbytes_per_s", PLAIN},
    {"peak_fraction", "Share of peak", "peak_fraction", PLAIN},
    {"error", "Error", "error", PLAIN},
    {0}};

static const table_column gate_columns[] = {{NULL, "Against the baseline", "id", PLAIN},
                                            {NULL, "Back end", "backend", PLAIN},
                                            {NULL, "Baseline", "baseline_ms", MILLISECONDS},
                                            {NULL, "Ratio", "ratio", PLAIN},
                                            {NULL, "Interval", "ratio_interval", PLAIN},
                                            {NULL, "Regression", "tripped", PLAIN},
                                            {0}};

static const table_column failure_columns[] = {
    {NULL, "Failed", "name", PLAIN}, {NULL, "Why", "message", PLAIN}, {0}};

typedef struct {
    const json_t *document, *item;
} table_row;

typedef struct {
    const table_column *columns;
    TL_LIST(table_row) rows;
} row_table;

static const json_t *cell_at(table_row row, const table_column *column)
{
    const char *path = column->path;
    const json_t *value = *path == '/' ? row.document : row.item;
    while (*path) {
        path += strspn(path, "/.");
        size_t length = strcspn(path, ".");
        value = isdigit((unsigned char)*path) ? json_array_get(value, (size_t)(*path - '0'))
                                              : json_object_getn(value, path, length);
        path += length;
    }
    return json_is_null(value) ? NULL : value;
}

static void add_rows(tl_arena *arena, row_table *table, const json_t *document, const char *key)
{
    const json_t *items = json_object_get(document, key);
    for (size_t i = 0; i < json_array_size(items); i++)
        TL_PUSH(arena, table->rows, (table_row){document, json_array_get(items, i)});
}

static row_table table_of(tl_arena *arena, const table_column *columns, const json_t *document,
                          const char *key)
{
    row_table made = {.columns = columns};
    add_rows(arena, &made, document, key);
    return made;
}

static row_table main_table(tl_arena *arena, const json_t *document)
{
    if (json_object_get(document, "variants"))
        return table_of(arena, variant_columns, document, "variants");
    if (json_object_get(document, "precisions"))
        return table_of(arena, precision_columns, document, "precisions");
    row_table made = table_of(arena, result_columns, document, "backends");
    const json_t *results = json_object_get(document, "results");
    for (size_t i = 0; i < json_array_size(results); i++)
        add_rows(arena, &made, json_array_get(results, i), "backends");
    return made;
}

/* A spreadsheet runs a cell that starts like a formula, but not after an apostrophe. */
void tl_csv_text(tl_arena *arena, const char *text, FILE *out)
{
    char first = text[strspn(text, " ")];
    if (first && strchr("=+-@\t\r\n", first))
        text = tl_arena_printf(arena, "'%s", text);
    if (strpbrk(text, ",;\"\t\r\n "))
        csv_fwrite(out, text, strlen(text));
    else
        fputs(text, out);
}

static void csv_cell(tl_arena *arena, const json_t *value, FILE *out)
{
    if (json_is_number(value))
        fprintf(out, "%.12g", json_number_value(value));
    else if (json_is_boolean(value))
        fputs(json_is_true(value) ? "true" : "false", out);
    else
        tl_csv_text(arena, tl_json_join(arena, value), out);
}

tl_status tl_export_csv(tl_arena *arena, json_t *document, FILE *out, tl_diag *diag)
{
    (void)diag;
    row_table table = main_table(arena, document);
    for (int i = -1; i < table.rows.count; i++) {
        for (const table_column *column = table.columns; column->path; column++) {
            if (!column->key)
                continue;
            fputs(column == table.columns ? "" : ",", out);
            if (i < 0)
                fputs(column->key, out);
            else
                csv_cell(arena, cell_at(table.rows.items[i], column), out);
        }
        fputc('\n', out);
    }
    return TL_OK;
}

static void markdown_text(const char *text, FILE *out)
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

static void markdown_cell(const json_t *value, cell_kind kind, FILE *out)
{
    double number = json_number_value(value);
    if (json_is_string(value))
        markdown_text(json_string_value(value), out);
    else if (json_is_boolean(value))
        fputs(json_is_true(value) ? "yes" : "no", out);
    else if (json_is_number(value) && kind == MILLISECONDS)
        fputs(tl_show_milliseconds(number).text, out);
    else if (json_is_number(value))
        fputs(tl_show_number(number).text, out);
    for (size_t i = 0; i < json_array_size(value); i++) {
        fputs(i ? " to " : "", out);
        markdown_cell(json_array_get(value, i), kind, out);
    }
}

/* Leaves out the columns that are empty all the way down. */
static void markdown_table(tl_arena *arena, row_table table, FILE *out)
{
    TL_LIST(table_column) shown = {0};
    TL_LIST(const char *) rules = {0};
    for (const table_column *column = table.columns; column->path; column++) {
        const json_t *sample = NULL;
        for (int i = 0; i < table.rows.count && !sample; i++)
            sample = cell_at(table.rows.items[i], column);
        if (column->title && (sample || column == table.columns)) {
            TL_PUSH(arena, shown, *column);
            TL_PUSH(arena, rules, json_is_number(sample) ? "--:" : "---");
        }
    }
    for (int i = -2; i < table.rows.count; i++) {
        for (int j = 0; j < shown.count; j++) {
            fputs("| ", out);
            if (i < 0)
                fputs(i == -2 ? shown.items[j].title : rules.items[j], out);
            else
                markdown_cell(cell_at(table.rows.items[i], &shown.items[j]), shown.items[j].kind,
                              out);
            fputc(' ', out);
        }
        fputs("|\n", out);
    }
}

tl_status tl_export_markdown(tl_arena *arena, json_t *document, FILE *out, tl_diag *diag)
{
    (void)diag;
    markdown_table(arena, main_table(arena, document), out);
    row_table further[] = {
        table_of(arena, failure_columns, document, "failed"),
        table_of(arena, gate_columns, json_object_get(document, "gate"), "comparisons")};
    for (int i = 0; i < TL_COUNT(further); i++)
        if (further[i].rows.count > 0) {
            fputc('\n', out);
            markdown_table(arena, further[i], out);
        }
    return TL_OK;
}
