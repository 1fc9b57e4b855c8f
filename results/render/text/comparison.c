#include <string.h>

#include "results/render/text/parts.h"
#include "results/render/text/text.h"
#include "support/sorting.h"

static double median_of(const tl_variant_result *variant)
{
    return tl_execution_or_blank(variant->execution)->times.median_ms;
}

/* A caller's own functions have no type and no plan, and no reference verifies them. */
static bool is_of_functions(const tl_comparison *comparison)
{
    return !comparison->heading.dtype[0];
}

static void add_remark(tl_text_table *table, const tl_variant_result *variant)
{
    const char *pass = variant->left_out;
    double runs = variant->break_even_runs;
    if (variant->agrees == TL_NO)
        tl_table_add(table, "RESULTS DIFFER");
    else if (pass[0] && variant->speed.verdict == TL_FASTER)
        tl_table_add(table, "%s does harm here", pass);
    else if (isfinite(runs))
        tl_table_add(table, "%s pays after %s run%s",
                     pass[0]                               ? pass
                     : variant->speed.verdict == TL_FASTER ? "this"
                                                           : "the baseline",
                     tl_show_count(runs).text, runs > 1 ? "s" : "");
}

static void add_speed(tl_text_table *table, const tl_speed_ratio *speed, bool is_baseline)
{
    tl_table_add(table, "%sx\t", tl_show_rate(speed->ratio).text);
    if (!is_baseline && tl_interval_is_known(speed->ratio_ci95))
        tl_table_add(table, "%s to %s", tl_show_rate(speed->ratio_ci95.low).text,
                     tl_show_rate(speed->ratio_ci95.high).text);
    tl_table_add(table, "\t%s\t", is_baseline ? "baseline" : tl_speed_word(speed));
}

static void add_timed(tl_text_table *table, const tl_variant_result *variant, bool is_baseline,
                      double slowest)
{
    tl_table_add(table, "%s\t", tl_show_ms(median_of(variant)).text);
    tl_table_bar(table, median_of(variant) / slowest);
    add_speed(table, &variant->speed, is_baseline);
}

static const char *const reasons[] = {[TL_VARIANT_UNKNOWN] = "",
                                      [TL_VARIANT_OK] = "interrupted",
                                      [TL_VARIANT_OVER_MEMORY] = "not run: too large",
                                      [TL_VARIANT_OVER_TIME] = "not run: too slow",
                                      [TL_VARIANT_UNSUPPORTED] = "no such type here",
                                      [TL_VARIANT_WRONG] = "WRONG RESULT"};

static void add_untimed(tl_text_table *table, const tl_variant_result *variant)
{
    if (variant->stopped) {
        tl_table_add(table, ">%s\tstopped: too %s\t\t\t\t", tl_show_ms(variant->estimated_ms).text,
                     variant->status == TL_VARIANT_OVER_TIME ? "slow" : "large");
        return;
    }
    bool is_estimated =
        variant->status == TL_VARIANT_OVER_MEMORY || variant->status == TL_VARIANT_OVER_TIME;
    tl_table_add(table, "%s%s\t%s\t\t\t\t", is_estimated ? "~" : "",
                 tl_show_ms(is_estimated ? variant->estimated_ms : NAN).text,
                 reasons[variant->status]);
}

static bool changed_nothing(const tl_variant_result *variant)
{
    return variant->same_plan && variant->left_out[0];
}

/* With those that have its plan. */
static const char *names_of(tl_arena *arena, const tl_comparison *comparison,
                            const tl_variant_result *variant)
{
    const char *names = variant->name;
    for (int i = 0; i < comparison->variants.count; i++) {
        const tl_variant_result *other = &comparison->variants.items[i];
        if (strcmp(other->same_plan_as, variant->name) == 0 && !changed_nothing(other))
            names = tl_arena_printf(arena, "%s = %s", names, other->name);
    }
    return names;
}

static void add_variant(tl_arena *arena, tl_text_table *table, const tl_comparison *comparison,
                        const tl_variant_result *variant, double slowest)
{
    const tl_cost_summary *cost = variant->plan.cost;
    tl_table_add(table, "%s\t",
                 variant->rank > 0 ? tl_show_count((double)variant->rank).text : "-");
    tl_table_cell(table, names_of(arena, comparison, variant));
    if (variant->rank > 0)
        add_timed(table, variant, strcmp(variant->name, comparison->baseline) == 0, slowest);
    else
        add_untimed(table, variant);
    const char *about = cost && cost->estimated ? "~" : "";
    if (!is_of_functions(comparison))
        tl_table_add(table, "%s\t%s%s\t%s%s\t",
                     tl_show_ms(tl_optimization_ms(variant->optimization)).text, about,
                     cost ? tl_show_count(cost->flops).text : "-", about,
                     cost ? tl_show_bytes(cost->peak_bytes).text : "-");
    add_remark(table, variant);
    tl_table_add(table, "\n");
}

static void print_idle_passes(tl_arena *arena, FILE *out, const tl_comparison *comparison)
{
    tl_texts passes = {0};
    for (int i = 0; i < comparison->variants.count; i++)
        if (changed_nothing(&comparison->variants.items[i]))
            TL_PUSH(arena, passes, comparison->variants.items[i].left_out);
    if (passes.count > 0)
        fprintf(out, "\n  The plan is the same without: %s.\n", tl_texts_join(arena, passes, ", "));
}

static void print_cumulative(FILE *out, const tl_comparison *comparison)
{
    tl_text_table table = {.alignment = "lrrrl"};
    int shown = 0;
    for (int i = 0; i < comparison->cumulative.count; i++) {
        const tl_cumulative_step *step = &comparison->cumulative.items[i];
        if (!step->changed)
            continue;
        if (shown++ == 0)
            tl_table_add(&table, "pass by pass\trun time\tover the last\tinterval\tverdict\n");
        tl_table_add(&table, "+ %s\t%s\t", step->pass, tl_show_ms(step->median_ms).text);
        if (!isnan(step->speed.ratio))
            add_speed(&table, &step->speed, false);
        else if (isnan(step->median_ms))
            tl_table_add(&table, "\t\t%s", reasons[step->status]);
        tl_table_add(&table, "\n");
    }
    fputs(shown > 0 ? "\n" : "", out);
    tl_table_print(&table, out);
}

static void print_footer(FILE *out, const tl_comparison *comparison)
{
    const tl_variant_result *variants = comparison->variants.items;
    int unchecked = 0, without_interval = 0, agreeing = 0, differing = 0;
    for (int i = 0; i < comparison->variants.count; i++) {
        if (!variants[i].execution)
            continue;
        unchecked += variants[i].verification.ok != TL_YES;
        without_interval += !tl_interval_is_known(variants[i].speed.ratio_ci95);
        agreeing += variants[i].agrees == TL_YES;
        differing += variants[i].agrees == TL_NO;
    }
    const char *check = unchecked ? "not verified" : "every timed variant is verified";
    if (is_of_functions(comparison))
        check = differing  ? "the results do not agree"
                : agreeing ? "the results agree"
                           : "the results were not compared";
    fprintf(out, "\n  %" PRId64 " interleaved rounds; %s.\n", comparison->rounds, check);
    fputs(without_interval ? "  That is too few for an interval, so nothing can be told apart.\n"
                           : "  All intervals hold together at 95%; under 2% counts as the same.\n",
          out);
    tl_print_load(out, 2, comparison->load);
    if (agreeing + differing > 0 && !is_of_functions(comparison))
        fputs(differing ? "  The files' results do not agree.\n" : "  The files' results agree.\n",
              out);
    for (int i = 0; i < comparison->variants.count; i++)
        if (variants[i].execution && !variants[i].same_plan_as[0])
            tl_print_unverified(out, variants[i].name, &variants[i].verification);
    tl_print_skipped(out, comparison->skipped);
}

typedef struct {
    double ratio; /* infinite without a time */
    const tl_variant_result *variant;
} row;

static int by_ratio(const void *a, const void *b)
{
    const row *left = a, *right = b;
    int order = tl_ascending(a, b);
    return order ? order : (int)(left->variant - right->variant);
}

void tl_print_comparison(tl_arena *arena, FILE *out, const tl_comparison *comparison)
{
    const tl_variant_result *variants = comparison->variants.items;
    int count = comparison->variants.count;
    double slowest = 0;
    for (int i = 0; i < count; i++)
        slowest = fmax(slowest, median_of(&variants[i]));
    tl_text_table table = {.alignment = is_of_functions(comparison) ? "rlrlrrll" : "rlrlrrlrrrl"};
    tl_table_add(&table, "\tvariant\trun time\t\tratio\tinterval\tverdict%s\n",
                 is_of_functions(comparison) ? "" : "\toptimization\toperations\tmemory");
    row *rows = TL_NEW(arena, row, count);
    for (int i = 0; i < count; i++)
        rows[i] = (row){variants[i].rank > 0 ? variants[i].speed.ratio : INFINITY, &variants[i]};
    qsort(rows, (size_t)count, sizeof *rows, by_ratio);
    for (int i = 0; i < count; i++)
        if (!rows[i].variant->same_plan_as[0])
            add_variant(arena, &table, comparison, rows[i].variant, slowest);
    tl_print_heading(out, &comparison->heading, NULL, comparison->partial);
    fputc('\n', out);
    tl_table_print(&table, out);
    print_idle_passes(arena, out, comparison);
    print_cumulative(out, comparison);
    print_footer(out, comparison);
}
