#include <string.h>

#include "results/render/text/parts.h"
#include "results/render/text/text.h"

static void add_row(tl_text_table *table, const tl_precision_row *row,
                    const tl_precision_choice *best)
{
    const tl_check_result *check = row->verification;
    tl_table_cell(table, row->backend);
    tl_table_add(table, "%s\t%s\t%s\t%s\t%s\t", row->dtype, tl_show_ms(row->median_ms).text,
                 tl_show_rate(row->tflops).text, tl_show_rate(row->gbytes_per_s).text,
                 tl_show_percent(row->peak_fraction).text);
    if (isfinite(row->error))
        tl_table_add(table, "%.2g", row->error);
    bool is_best = strcmp(row->dtype, best->dtype) == 0 && strcmp(row->backend, best->backend) == 0;
    tl_table_add(table, "\t%s\t%s\t",
                 check && check->ok == TL_NO ? "WRONG RESULT"
                 : is_best                   ? "best"
                                             : "",
                 row->converted ? "only converted on load" : "");
    if (check && check->reason[0])
        tl_table_add(table, "not verified: %s", check->reason);
    tl_table_add(table, "\n");
}

static void print_problem(FILE *out, const tl_precision_table *precision,
                          const tl_precision_choice *best)
{
    const char *problem = best->problem.name;
    tl_print_plain(out, problem, strlen(problem));
    fputc('\n', out);
    tl_text_table table = {.alignment = "llrrrrrll"};
    tl_table_add(&table, "back end\ttype\tmedian\tTFLOP/s\tGB/s\tof peak\terror\n");
    for (int i = 0; i < precision->precisions.count; i++)
        if (strcmp(precision->precisions.items[i].problem.name, problem) == 0)
            add_row(&table, &precision->precisions.items[i], best);
    tl_table_print(&table, out);
    if (!best->dtype[0])
        fprintf(out, "  No type is within an error of %g.\n", precision->max_error);
    else if (isfinite(precision->max_error))
        fprintf(out, "  Fastest within an error of %g: %s on %s\n", precision->max_error,
                best->dtype, best->backend);
}

void tl_print_precision(FILE *out, const tl_precision_table *precision)
{
    for (int i = 0; i < precision->best.count; i++) {
        fputs(i > 0 ? "\n" : "", out);
        print_problem(out, precision, &precision->best.items[i]);
    }
    tl_print_skipped(out, precision->skipped);
    if (precision->partial)
        fputs("  (interrupted: partial)\n", out);
}
