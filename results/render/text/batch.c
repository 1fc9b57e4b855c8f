#include <string.h>

#include "results/render/text/parts.h"
#include "results/render/text/text.h"

/* Of all phases before execution; NaN if none was sampled. */
static double build_ms(const tl_figure *figure)
{
    double phases[TL_PHASE_COUNT], build = NAN;
    tl_figure_phases(figure, phases);
    for (int phase = 0; phase < TL_PHASE_EXECUTION; phase++)
        if (!isnan(phases[phase]))
            build = fmax(0, build) + phases[phase];
    return build;
}

static void print_results(tl_arena *arena, FILE *out, tl_results results)
{
    tl_figures figures = tl_figures_all(arena, results);
    if (figures.count == 0)
        return;
    tl_text_table table = {.alignment = "llrrrrrrl"};
    tl_table_add(&table,
                 "benchmark\tback end\texecution\t\tGFLOP/s\tGB/s\tof roof\tbuild\tcheck\n");
    for (int i = 0; i < figures.count; i++) {
        const tl_figure *figure = &figures.items[i];
        const char *reason = figure->entry->verification.reason;
        bool same_result = i > 0 && figure[-1].result == figure->result;
        tl_table_cell(&table, same_result ? "" : tl_figure_title(arena, figure));
        tl_table_cell(&table, figure->backend);
        tl_table_times(&table, figure);
        tl_table_add(&table, "%s\t%s\t%s\t%s%s%s\n",
                     tl_show_number(figure->execution->gbytes_per_s).text,
                     tl_show_share(figure->execution->roofline_fraction).text,
                     tl_show_ms(build_ms(figure)).text, tl_figure_check(figure),
                     *reason ? ": " : "", tl_plain(arena, reason));
    }
    tl_table_print(&table, out);
    int busy = 0;
    for (int i = 0; i < figures.count; i++)
        busy += tl_figure_was_busy(&figures.items[i]);
    if (busy > 0)
        fprintf(out, "  The machine was busy during %d of these %d.\n", busy, figures.count);
}

static void add_growth(tl_arena *arena, tl_text_table *table, const tl_growth *growth)
{
    const char *axis = tl_plain(arena, growth->axis), *variable = strchr(axis, ',') ? "N" : axis;
    tl_table_add(table, "%s%s%s", tl_plain(arena, growth->name), *growth->fixed ? " at " : "",
                 tl_plain(arena, growth->fixed));
    if (variable != axis)
        tl_table_add(table, ", N = %s", axis);
    for (int i = 0; i < growth->fits.count; i++) {
        const tl_curve *fit = &growth->fits.items[i];
        if (!isnan(fit->exponent))
            tl_table_add(table, "\t%s\t~ %s^%.1f  (R² %.2f)\n", fit->backend, variable,
                         fit->exponent, fit->r_squared);
    }
    for (int i = 0; i < growth->crossovers.count; i++) {
        const tl_crossover *at = &growth->crossovers.items[i];
        tl_table_add(
            table,
            "\t%s\tovertakes %s near %s = %" PRId64 " (between %" PRId64 " and %" PRId64 ")\n",
            at->faster, at->slower, variable, at->size, at->between.items[0], at->between.items[1]);
    }
}

static void print_growth(tl_arena *arena, FILE *out, tl_growths growths)
{
    tl_text_table table = {0};
    for (int i = 0; i < growths.count; i++)
        add_growth(arena, &table, &growths.items[i]);
    tl_table_print_under("Growth of execution time", &table, out);
}

static void add_trend(tl_text_table *table, const tl_trend *trend, tl_shown (*show)(double))
{
    if (trend->rounds.count > 1) {
        tl_table_add(table, "%s\t%s\t%+.1f%%\t", show(trend->first).text, show(trend->last).text,
                     100 * trend->change);
        tl_table_sparkline(table, trend->rounds.items, trend->rounds.count);
    }
    tl_table_add(table, "\n");
}

static void print_drift(FILE *out, const tl_drift *drift)
{
    fprintf(out, "\nDrift over %" PRId64 " rounds in %s\n", drift->rounds,
            tl_show_seconds(drift->duration_s).text);
    tl_text_table table = {.alignment = "llrrr"};
    tl_table_add(&table, "\t\tat first\tat last\tchange\n");
    for (int i = 0; i < drift->benchmarks.count; i++) {
        const tl_benchmark_trend *benchmark = &drift->benchmarks.items[i];
        tl_table_cell(&table, benchmark->id);
        tl_table_cell(&table, benchmark->backend);
        add_trend(&table, &benchmark->median_ms, tl_show_ms);
    }
    tl_table_add(&table, "memory held between rounds\t\t");
    add_trend(&table, &drift->resident_bytes, tl_show_bytes);
    tl_table_print(&table, out);
}

static void print_failures(FILE *out, const tl_batch_result *batch)
{
    tl_text_table table = {0};
    for (int i = 0; i < batch->failed.count; i++) {
        tl_table_cell(&table, batch->failed.items[i].name);
        tl_table_cell(&table, batch->failed.items[i].message);
        tl_table_add(&table, "\n");
    }
    tl_table_print_under("Failed", &table, out);
}

static void print_ranking(FILE *out, tl_ranking ranking)
{
    tl_text_table table = {0};
    for (int i = 0; i < ranking.count; i++) {
        const tl_standing *standing = &ranking.items[i];
        tl_table_add(&table, "%" PRId64 ".\t%s\t", standing->rank, standing->backend);
        tl_table_cell(&table, standing->device);
        tl_table_add(&table, "%.2fx the best time\tfastest in %" PRId64 " of %" PRId64 "\n",
                     standing->slowdown, standing->wins, standing->benchmarks);
    }
    tl_table_print_under("Ranking, by geometric mean", &table, out);
}

void tl_print_batch(tl_arena *arena, FILE *out, const tl_batch_result *batch)
{
    const tl_suite_entry *suite = batch->suite;
    if (suite)
        fprintf(out, "Suite %s%s%s\n\n", tl_plain(arena, suite->name),
                *suite->description ? ": " : "", tl_plain(arena, suite->description));
    print_results(arena, out, batch->results);
    if (batch->results.count > 0)
        tl_print_skipped(out, batch->results.items[0]->skipped);
    print_growth(arena, out, batch->growth);
    if (batch->drift)
        print_drift(out, batch->drift);
    print_failures(out, batch);
    print_ranking(out, batch->ranking);
}
