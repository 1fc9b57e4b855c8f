#include <math.h>
#include <string.h>

#include "bench/text.h"
#include "bench/text/parts.h"

static double member_of(const json_t *variant, const char *object, const char *key)
{
    return tl_json_get_number(json_object_get(variant, object), key);
}

static bool is(const json_t *variant, const char *key, const char *text)
{
    return strcmp(tl_json_get_text(variant, key), text) == 0;
}

static void add_remark(tl_table *table, const json_t *variant)
{
    const char *pass = tl_json_get_text(variant, "left_out");
    double runs = tl_json_get_number(variant, "break_even_runs");
    if (json_is_false(json_object_get(variant, "agrees")))
        tl_table_add(table, "RESULTS DIFFER");
    else if (json_is_true(json_object_get(variant, "same_plan")))
        tl_table_add(table, "%s%s", pass, pass[0] ? " changed nothing" : "the baseline's plan");
    else if (pass[0] && is(variant, "verdict", "faster"))
        tl_table_add(table, "%s does harm here", pass);
    else if (isfinite(runs))
        tl_table_add(table, "%s pays after %s run%s",
                     pass[0]                            ? pass
                     : is(variant, "verdict", "faster") ? "this"
                                                        : "the baseline",
                     tl_show_count(runs).text, runs > 1 ? "s" : "");
}

static void add_timed(tl_table *table, const json_t *variant, bool is_baseline, double slowest)
{
    double median = member_of(variant, "execution", "median_ms");
    const json_t *interval = json_object_get(variant, "ratio_ci95");
    tl_table_add(table, "%s\t", tl_show_ms(median).text);
    tl_table_bar(table, median / slowest);
    tl_table_add(table, "%sx\t", tl_show_rate(tl_json_get_number(variant, "ratio")).text);
    if (!is_baseline && json_is_array(interval))
        tl_table_add(table, "%s to %s",
                     tl_show_rate(json_number_value(json_array_get(interval, 0))).text,
                     tl_show_rate(json_number_value(json_array_get(interval, 1))).text);
    tl_table_add(table, "\t%s\t", is_baseline ? "baseline" : tl_json_get_text(variant, "verdict"));
}

static void add_untimed(tl_table *table, const json_t *variant)
{
    double estimate = tl_json_get_number(variant, "estimated_ms");
    const char *why = is(variant, "status", "over_memory")   ? "not run: too large"
                      : is(variant, "status", "over_time")   ? "not run: too slow"
                      : is(variant, "status", "unsupported") ? "no such type here"
                      : is(variant, "status", "wrong")       ? "WRONG RESULT"
                                                             : "interrupted";
    bool is_estimated = strncmp(why, "not run", strlen("not run")) == 0;
    tl_table_add(table, "%s%s\t%s\t\t\t\t", is_estimated ? "~" : "",
                 tl_show_ms(is_estimated ? estimate : NAN).text, why);
}

static void add_variant(tl_table *table, const json_t *comparison, const json_t *variant,
                        double slowest)
{
    double rank = tl_json_get_number(variant, "rank");
    tl_table_add(table, "%s\t", isfinite(rank) ? tl_show_count(rank).text : "-");
    tl_table_cell(table, tl_json_get_text(variant, "name"));
    if (isfinite(rank))
        add_timed(table, variant, is(variant, "name", tl_json_get_text(comparison, "baseline")),
                  slowest);
    else
        add_untimed(table, variant);
    tl_table_add(table, "%s\t%s\t%s\t",
                 tl_show_ms(member_of(variant, "optimization", "median_ms")).text,
                 tl_show_count(member_of(variant, "cost", "flops")).text,
                 tl_show_bytes(member_of(variant, "cost", "peak_bytes")).text);
    add_remark(table, variant);
    tl_table_add(table, "\n");
}

static void print_footer(FILE *out, const json_t *comparison)
{
    int unchecked = 0, without_interval = 0, agreeing = 0, differing = 0;
    size_t i;
    const json_t *variant;
    json_array_foreach (json_object_get(comparison, "variants"), i, variant) {
        if (!json_is_object(json_object_get(variant, "execution")))
            continue;
        unchecked += !json_is_true(json_object_get(json_object_get(variant, "verification"), "ok"));
        without_interval += !json_is_array(json_object_get(variant, "ratio_ci95"));
        agreeing += json_is_true(json_object_get(variant, "agrees"));
        differing += json_is_false(json_object_get(variant, "agrees"));
    }
    fprintf(out, "\n  %.0f interleaved rounds; %s.\n", tl_json_get_number(comparison, "rounds"),
            unchecked ? "not verified" : "every timed variant is verified");
    fputs(without_interval ? "  That is too few for an interval, so nothing can be told apart.\n"
                           : "  All intervals hold together at 95%; under 2% counts as the same.\n",
          out);
    if (agreeing + differing > 0)
        fputs(differing ? "  The files' results do not agree.\n" : "  The files' results agree.\n",
              out);
    tl_print_skipped(out, comparison);
}

void tl_print_comparison(FILE *out, const json_t *comparison)
{
    const json_t *variants = json_object_get(comparison, "variants"), *variant;
    size_t count = json_array_size(variants), i;
    double slowest = 0;
    json_array_foreach (variants, i, variant)
        slowest = fmax(slowest, member_of(variant, "execution", "median_ms"));
    tl_table table = {.alignment = "rlrlrrlrrrl"};
    tl_table_add(&table, "\tvariant\trun time\t\tratio\tinterval\tverdict\toptimization\t"
                         "operations\tmemory\n");
    for (size_t rank = 1; rank <= count + 1; rank++)
        json_array_foreach (variants, i, variant) {
            size_t own = (size_t)json_integer_value(json_object_get(variant, "rank"));
            if (rank == (own > 0 ? own : count + 1))
                add_variant(&table, comparison, variant, slowest);
        }
    tl_print_heading(out, comparison);
    fputc('\n', out);
    tl_table_print(&table, out);
    print_footer(out, comparison);
}
