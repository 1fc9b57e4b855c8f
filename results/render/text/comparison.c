#include <string.h>

#include "results/render/text/parts.h"
#include "results/render/text/text.h"

static double median_of(const tl_variant_result *variant)
{
    return tl_execution_or_blank(variant->execution)->times.median_ms;
}

static void add_remark(tl_text_table *table, const tl_variant_result *variant)
{
    const char *pass = variant->left_out;
    double runs = variant->break_even_runs;
    if (variant->agrees == TL_NO)
        tl_table_add(table, "RESULTS DIFFER");
    else if (variant->same_plan)
        tl_table_add(table, "%s%s", pass, pass[0] ? " changed nothing" : "the baseline's plan");
    else if (pass[0] && variant->verdict == TL_FASTER)
        tl_table_add(table, "%s does harm here", pass);
    else if (isfinite(runs))
        tl_table_add(table, "%s pays after %s run%s",
                     pass[0]                         ? pass
                     : variant->verdict == TL_FASTER ? "this"
                                                     : "the baseline",
                     tl_show_count(runs).text, runs > 1 ? "s" : "");
}

static void add_timed(tl_text_table *table, const tl_variant_result *variant, bool is_baseline,
                      double slowest)
{
    tl_table_add(table, "%s\t", tl_show_ms(median_of(variant)).text);
    tl_table_bar(table, median_of(variant) / slowest);
    tl_table_add(table, "%sx\t", tl_show_rate(variant->ratio).text);
    if (!is_baseline && tl_interval_is_known(variant->ratio_ci95))
        tl_table_add(table, "%s to %s", tl_show_rate(variant->ratio_ci95.low).text,
                     tl_show_rate(variant->ratio_ci95.high).text);
    tl_table_add(table, "\t%s\t",
                 is_baseline ? "baseline" : tl_speed_verdict_names[variant->verdict]);
}

static void add_untimed(tl_text_table *table, const tl_variant_result *variant)
{
    static const char *const reasons[] = {[TL_VARIANT_UNKNOWN] = "",
                                          [TL_VARIANT_OK] = "interrupted",
                                          [TL_VARIANT_OVER_MEMORY] = "not run: too large",
                                          [TL_VARIANT_OVER_TIME] = "not run: too slow",
                                          [TL_VARIANT_UNSUPPORTED] = "no such type here",
                                          [TL_VARIANT_WRONG] = "WRONG RESULT"};
    bool is_estimated =
        variant->status == TL_VARIANT_OVER_MEMORY || variant->status == TL_VARIANT_OVER_TIME;
    tl_table_add(table, "%s%s\t%s\t\t\t\t", is_estimated ? "~" : "",
                 tl_show_ms(is_estimated ? variant->estimated_ms : NAN).text,
                 reasons[variant->status]);
}

static void add_variant(tl_text_table *table, const tl_comparison *comparison,
                        const tl_variant_result *variant, double slowest)
{
    const tl_cost_summary *cost = variant->plan.cost;
    tl_table_add(table, "%s\t",
                 variant->rank > 0 ? tl_show_count((double)variant->rank).text : "-");
    tl_table_cell(table, variant->name);
    if (variant->rank > 0)
        add_timed(table, variant, strcmp(variant->name, comparison->baseline) == 0, slowest);
    else
        add_untimed(table, variant);
    tl_table_add(table, "%s\t%s\t%s\t", tl_show_ms(tl_optimization_ms(variant->optimization)).text,
                 cost ? tl_show_count(cost->flops).text : "-",
                 cost ? tl_show_bytes(cost->peak_bytes).text : "-");
    add_remark(table, variant);
    tl_table_add(table, "\n");
}

static void print_footer(FILE *out, const tl_comparison *comparison)
{
    const tl_variant_result *variants = comparison->variants.items;
    int unchecked = 0, without_interval = 0, agreeing = 0, differing = 0;
    for (int i = 0; i < comparison->variants.count; i++) {
        if (!variants[i].execution)
            continue;
        unchecked += variants[i].verification.ok != TL_YES;
        without_interval += !tl_interval_is_known(variants[i].ratio_ci95);
        agreeing += variants[i].agrees == TL_YES;
        differing += variants[i].agrees == TL_NO;
    }
    fprintf(out, "\n  %" PRId64 " interleaved rounds; %s.\n", comparison->rounds,
            unchecked ? "not verified" : "every timed variant is verified");
    fputs(without_interval ? "  That is too few for an interval, so nothing can be told apart.\n"
                           : "  All intervals hold together at 95%; under 2% counts as the same.\n",
          out);
    if (agreeing + differing > 0)
        fputs(differing ? "  The files' results do not agree.\n" : "  The files' results agree.\n",
              out);
    for (int i = 0; i < comparison->variants.count; i++)
        if (variants[i].execution)
            tl_print_unverified(out, variants[i].name, &variants[i].verification);
    tl_print_skipped(out, comparison->skipped);
}

void tl_print_comparison(FILE *out, const tl_comparison *comparison)
{
    const tl_variant_result *variants = comparison->variants.items;
    int count = comparison->variants.count;
    double slowest = 0;
    for (int i = 0; i < count; i++)
        slowest = fmax(slowest, median_of(&variants[i]));
    tl_text_table table = {.alignment = "rlrlrrlrrrl"};
    tl_table_add(&table, "\tvariant\trun time\t\tratio\tinterval\tverdict\toptimization\t"
                         "operations\tmemory\n");
    for (int rank = 1; rank <= count + 1; rank++)
        for (int i = 0; i < count; i++)
            if (rank == (variants[i].rank > 0 ? variants[i].rank : count + 1))
                add_variant(&table, comparison, &variants[i], slowest);
    tl_print_heading(out, &comparison->heading, NULL, comparison->partial);
    fputc('\n', out);
    tl_table_print(&table, out);
    print_footer(out, comparison);
}
