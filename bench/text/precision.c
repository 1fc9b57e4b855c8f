#include <math.h>
#include <string.h>

#include "bench/text.h"
#include "bench/text/parts.h"

static bool same_text(const json_t *a, const json_t *b, const char *key)
{
    return strcmp(tl_json_get_text(a, key), tl_json_get_text(b, key)) == 0;
}

static void add_entry(tl_table *table, const json_t *entry, const json_t *best)
{
    double error = tl_json_get_number(entry, "error");
    tl_table_cell(table, tl_json_get_text(entry, "backend"));
    tl_table_add(table, "%s\t%s\t%s\t%s\t%s\t", tl_json_get_text(entry, "dtype"),
                 tl_show_ms(tl_json_get_number(entry, "median_ms")).text,
                 tl_show_rate(tl_json_get_number(entry, "tflops")).text,
                 tl_show_rate(tl_json_get_number(entry, "gbytes_per_s")).text,
                 tl_show_percent(tl_json_get_number(entry, "peak_fraction")).text);
    if (isfinite(error))
        tl_table_add(table, "%.2g", error);
    bool is_wrong = json_is_false(json_object_get(json_object_get(entry, "verification"), "ok"));
    bool is_best = same_text(entry, best, "dtype") && same_text(entry, best, "backend");
    tl_table_add(table, "\t%s\t%s\n",
                 is_wrong  ? "WRONG RESULT"
                 : is_best ? "best"
                           : "",
                 json_is_true(json_object_get(entry, "converted")) ? "only converted on load" : "");
}

static void print_problem(FILE *out, const json_t *precision, const json_t *best)
{
    const char *problem = tl_json_get_text(best, "problem");
    tl_print_plain(out, problem, strlen(problem));
    fputc('\n', out);
    tl_table table = {.alignment = "llrrrrrll"};
    tl_table_add(&table, "back end\ttype\tmedian\tTFLOP/s\tGB/s\tof peak\terror\n");
    size_t i;
    const json_t *entry;
    json_array_foreach (json_object_get(precision, "precisions"), i, entry)
        if (same_text(entry, best, "problem"))
            add_entry(&table, entry, best);
    tl_table_print(&table, out);
    double limit = tl_json_get_number(precision, "max_error");
    const char *dtype = tl_json_get_text(best, "dtype");
    if (!dtype[0])
        fprintf(out, "  No type is within an error of %g.\n", limit);
    else if (isfinite(limit))
        fprintf(out, "  Fastest within an error of %g: %s on %s\n", limit, dtype,
                tl_json_get_text(best, "backend"));
}

void tl_print_precision(FILE *out, const json_t *precision)
{
    size_t i;
    const json_t *best;
    json_array_foreach (json_object_get(precision, "best"), i, best) {
        fputs(i > 0 ? "\n" : "", out);
        print_problem(out, precision, best);
    }
    tl_print_skipped(out, precision);
    if (json_is_true(json_object_get(precision, "partial")))
        fputs("  (interrupted: partial)\n", out);
}
