/* The sections that are tables, most with a small drawing in each row. */
#include <math.h>
#include <string.h>

#include "results/render/html/page.h"
#include "support/integer.h"

enum { MAX_DOTS = 120 };

#define STRIP "<svg class=\"strip\" role=\"img\">"

/* A logarithmic scale across a row's drawing, in percent. What lies outside stays at the edge. */
typedef struct {
    double low, high;
} strip_scale;

static double place(strip_scale scale, double value)
{
    return 5 + 90 * fmin(fmax(log(value / scale.low) / log(scale.high / scale.low), 0), 1);
}

static void put_rule(tl_page *page, double x)
{
    tl_page_put(page, "<line class=\"rule\" x1=\"%.2f%%\" x2=\"%.2f%%\" y1=\"0\" y2=\"100%%\"/>", x,
                x);
}

static void put_band(tl_page *page, double from, double to)
{
    tl_page_put(
        page, "<rect class=\"band\" x=\"%.2f%%\" width=\"%.2f%%\" y=\"5\" height=\"16\" rx=\"3\"/>",
        from, fmax(to - from, 0.3));
}

static void put_tick(tl_page *page, double x, const char *text)
{
    tl_page_put(page, "<text x=\"%.2f%%\" y=\"17\" text-anchor=\"middle\">%s</text>", x, text);
}

/* The first two cells of a figure's row. */
static void put_row_start(tl_page *page, const tl_figure *figure)
{
    const tl_result *result = figure->result;
    const char *level = result->plan.level;
    tl_page_put(page, "<tr><td>");
    tl_page_benchmark(page, figure->id, figure->dtype);
    if (*level ? strcmp(level, "standard") != 0 : result->plan.passes.count > 0)
        tl_page_put(page, " <small>%s</small>",
                    *level ? level : tl_texts_join(page->arena, result->plan.passes, ","));
    if (*result->saved.label)
        tl_page_put(page, " <span class=\"tag\" title=\"%s\">%s</span>", tl_show_date(result).text,
                    result->saved.label);
    tl_page_put(page, "</td><td>");
    tl_page_backend(page, figure->backend, figure->device);
    tl_page_put(page, "</td>");
}

/* Wide enough for every interval, up to a factor of two. */
static strip_scale sample_scale(tl_figures figures)
{
    static const double reaches[] = {1.02, 1.05, 1.1, 1.25, 1.5, 2};
    int chosen = 0;
    for (int i = 0; i < figures.count; i++) {
        const tl_figure *figure = &figures.items[i];
        double reach =
            fmax(figure->high_ms / figure->median_ms, figure->median_ms / figure->low_ms);
        while (chosen + 1 < TL_COUNT(reaches) && reaches[chosen] < reach)
            chosen++;
    }
    return (strip_scale){1 / reaches[chosen], reaches[chosen]};
}

static void put_samples(tl_page *page, const tl_figure *figure, strip_scale scale)
{
    const tl_summary *times = &figure->execution->times;
    int count = times->times_ms.count;
    int dots = (int)tl_min(count, MAX_DOTS);
    double median = figure->median_ms;
    tl_page_put(page, STRIP "<title>%d samples, from %s to %s</title><g class=\"c%d\">", count,
                tl_show_ms(times->min_ms).text, tl_show_ms(times->max_ms).text,
                tl_page_colour(page, figure->backend, figure->device));
    put_band(page, place(scale, figure->low_ms / median), place(scale, figure->high_ms / median));
    put_rule(page, place(scale, 1));
    for (int i = 0; i < dots; i++) {
        size_t sample = (size_t)i * (size_t)count / (size_t)dots;
        double ratio = times->times_ms.items[sample] / median;
        if (!isnan(ratio))
            tl_page_put(page, "<circle class=\"%s\" cx=\"%.2f%%\" cy=\"%d\" r=\"2.5\"/>",
                        ratio < scale.low || ratio > scale.high ? "beyond" : "sample",
                        place(scale, ratio), 8 + i * 7 % 11);
    }
    tl_page_put(page, "</g></svg>");
}

void tl_section_samples(tl_page *page)
{
    if (page->shown.count == 0)
        return;
    strip_scale scale = sample_scale(page->shown);
    tl_page_put(page,
                TL_PAGE_TABLE "<tr><th>Benchmark</th><th>Back end</th><th class=\"n\">Median</th>"
                              "<th class=\"plot\">" STRIP);
    put_tick(page, place(scale, scale.low), tl_arena_printf(page->arena, "%.2f×", scale.low));
    put_tick(page, place(scale, 1), "median");
    put_tick(page, place(scale, scale.high), tl_arena_printf(page->arena, "%.2f×", scale.high));
    tl_page_put(page, "</svg></th><th class=\"n\">GFLOP/s</th><th class=\"n\">GB/s</th>"
                      "<th>Check</th></tr>\n");
    for (int i = 0; i < page->shown.count; i++) {
        const tl_figure *figure = &page->shown.items[i];
        put_row_start(page, figure);
        tl_page_put(page, "<td class=\"n\"><b>%s</b></td><td class=\"plot\">",
                    tl_show_ms(figure->median_ms).text);
        if (figure->median_ms > 0)
            put_samples(page, figure, scale);
        const char *check = tl_figure_check(figure);
        tl_page_put(page,
                    "</td><td class=\"n\">%s</td><td class=\"n\">%s</td>"
                    "<td class=\"word %s\">%s</td></tr>\n",
                    tl_show_number(figure->execution->gflops).text,
                    tl_show_number(figure->execution->gbytes_per_s).text,
                    strcmp(check, "verified") == 0 ? "same" : "slower", check);
    }
    tl_page_put(page, TL_PAGE_END_TABLE);
}

static void put_phases(tl_page *page, const tl_figure *figure)
{
    double medians[TL_PHASE_COUNT], total = 0, start = 0;
    tl_figure_phases(figure, medians);
    for (int phase = 0; phase < TL_PHASE_COUNT; phase++)
        total += fmax(0, medians[phase]);
    tl_page_put(page, "<td class=\"plot\">" STRIP);
    for (int phase = 0; phase < TL_PHASE_COUNT; phase++) {
        double share = 100 * (medians[phase] / total);
        if (!(share > 0))
            continue;
        tl_page_put(page,
                    "<rect class=\"bar p%d\" x=\"%.2f%%\" width=\"%.2f%%\" y=\"6\" height=\"14\">"
                    "<title>%s: %.1f%%</title></rect>",
                    phase, start, share, tl_phase_name((tl_phase)phase), share);
        start += share;
    }
    tl_page_put(page, "</svg></td>");
    for (int phase = 0; phase < TL_PHASE_COUNT; phase++)
        tl_page_put(page, "<td class=\"n\">%s</td>", tl_show_ms(medians[phase]).text);
}

void tl_section_phases(tl_page *page)
{
    if (page->shown.count == 0)
        return;
    tl_page_put(page, TL_PAGE_TABLE "<tr><th>Benchmark</th><th>Back end</th><th></th>");
    for (int phase = 0; phase < TL_PHASE_COUNT; phase++)
        tl_page_put(page, "<th class=\"n\"><span class=\"key p%d\">%s</span></th>", phase,
                    tl_phase_name((tl_phase)phase));
    tl_page_put(page, "</tr>\n");
    for (int i = 0; i < page->shown.count; i++) {
        put_row_start(page, &page->shown.items[i]);
        put_phases(page, &page->shown.items[i]);
        tl_page_put(page, "</tr>\n");
    }
    tl_page_put(page, TL_PAGE_END_TABLE);
}

static strip_scale ratio_scale(const tl_comparison *comparison)
{
    strip_scale scale = {0.8, 1.25};
    for (int i = 0; i < comparison->variants.count; i++) {
        const tl_variant_result *variant = &comparison->variants.items[i];
        if (variant->speed.ratio > 0) {
            scale.low =
                fmin(scale.low, fmax(variant->speed.ratio / 2, variant->speed.ratio_ci95.low));
            scale.high =
                fmax(scale.high, fmin(variant->speed.ratio * 2, variant->speed.ratio_ci95.high));
        }
    }
    return scale;
}

static void put_variant(tl_page *page, const tl_variant_result *variant, strip_scale scale,
                        bool is_baseline)
{
    double ratio = variant->speed.ratio, low = variant->speed.ratio_ci95.low,
           high = variant->speed.ratio_ci95.high;
    const char *verdict = tl_speed_verdict_names[variant->speed.verdict];
    const char *style = *verdict ? verdict : "same";
    tl_page_put(page,
                "<tr><td><b>%s</b></td><td class=\"n\">%s</td><td class=\"n\">%s</td>"
                "<td class=\"plot %s\">" STRIP,
                variant->name, tl_show_ms(tl_optimization_ms(variant->optimization)).text,
                tl_show_ms(tl_execution_or_blank(variant->execution)->times.median_ms).text, style);
    put_rule(page, place(scale, 1));
    if (high > low)
        put_band(page, place(scale, low), place(scale, high));
    if (ratio > 0)
        tl_page_put(page, "<circle class=\"dot\" cx=\"%.2f%%\" cy=\"13\" r=\"4.5\"/>",
                    place(scale, ratio));
    tl_page_put(page, "</svg></td><td class=\"n\">");
    if (ratio > 0)
        tl_page_put(page, "<b>%s×</b>", tl_show_ratio(ratio).text);
    tl_page_put(page, "</td><td class=\"n\">");
    if (high > low)
        tl_page_put(page, "<small>%s to %s</small>", tl_show_ratio(low).text,
                    tl_show_ratio(high).text);
    tl_page_put(page, "</td><td class=\"word %s\">%s</td></tr>\n", style,
                !(ratio > 0)  ? tl_variant_status_names[variant->status]
                : is_baseline ? "baseline"
                              : tl_speed_word(&variant->speed));
}

void tl_section_comparisons(tl_page *page)
{
    for (int i = 0; i < page->documents.count; i++) {
        const tl_comparison *comparison = page->documents.items[i].comparison;
        if (!comparison || comparison->variants.count == 0)
            continue;
        strip_scale scale = ratio_scale(comparison);
        tl_page_put(page, TL_PAGE_TABLE "<caption>");
        tl_page_benchmark(page, comparison->heading.id, comparison->heading.dtype);
        tl_page_put(page, "</caption>\n<tr><th>Variant</th><th class=\"n\">Optimization</th>"
                          "<th class=\"n\">Execution</th><th class=\"plot\">" STRIP);
        put_tick(page, place(scale, 1), "1×");
        const double ends[] = {scale.low, scale.high};
        for (int end = 0; end < TL_COUNT(ends); end++)
            if (fabs(place(scale, ends[end]) - place(scale, 1)) > 12)
                put_tick(page, place(scale, ends[end]),
                         tl_arena_printf(page->arena, "%s×", tl_show_ratio(ends[end]).text));
        tl_page_put(page, "</svg></th><th class=\"n\">Ratio</th><th class=\"n\">Interval</th>"
                          "<th>Verdict</th></tr>\n");
        for (int j = 0; j < comparison->variants.count; j++)
            put_variant(page, &comparison->variants.items[j], scale, j == 0);
        tl_page_put(page, TL_PAGE_END_TABLE);
    }
}

void tl_section_ranking(tl_page *page)
{
    tl_ranking ranking = tl_ranking_find(page->arena, page->newest);
    if (ranking.count == 0)
        return;
    tl_page_put(page, TL_PAGE_TABLE
                "<tr><th>Back end</th><th>Device</th><th></th>"
                "<th class=\"n\">Over the best</th><th class=\"n\">Fastest in</th></tr>\n");
    for (int i = 0; i < ranking.count; i++) {
        const tl_standing *standing = &ranking.items[i];
        int colour = tl_page_colour(page, standing->backend, standing->device);
        tl_page_put(page, "<tr><td><span class=\"key c%d\">%s</span>", colour, standing->backend);
        tl_page_put(
            page,
            "</td><td>%s</td><td class=\"plot\">" STRIP
            "<rect class=\"bar c%d\" width=\"%.2f%%\" y=\"6\" height=\"14\" rx=\"3\"/></svg></td>"
            "<td class=\"n\"><b>%s×</b></td><td class=\"n\">%d of %d</td></tr>\n",
            standing->device, colour,
            fmin(100, 100 * standing->slowdown / ranking.items[ranking.count - 1].slowdown),
            tl_show_ratio(standing->slowdown).text, (int)standing->wins, (int)standing->benchmarks);
    }
    tl_page_put(page, TL_PAGE_END_TABLE);
}

static const char *key_machine(tl_arena *arena, const tl_figure *figure)
{
    const tl_environment *on = figure->result->heading.environment;
    return on ? tl_arena_printf(arena, "%s\n%s\n%s\n%s\n%s\n%s", on->host, on->cpu, on->os,
                                on->tlbench, on->llvm, on->blas_kernel)
              : NULL;
}

void tl_section_machines(tl_page *page)
{
    tl_figure_groups machines = tl_figures_group(page->arena, page->timed, key_machine);
    if (machines.count == 0)
        return;
    tl_page_put(page, TL_PAGE_TABLE "<tr><th>Host</th><th>CPU</th><th>System</th><th>tlbench</th>"
                                    "<th>LLVM</th><th>BLAS kernel</th></tr>\n");
    for (int i = 0; i < machines.count; i++) {
        const tl_environment *on = machines.items[i].items->result->heading.environment;
        tl_page_put(page,
                    "<tr><td>%s</td><td>%s</td><td>%s</td><td>%s</td><td>%s</td><td>%s</td></tr>\n",
                    on->host, on->cpu, on->os, on->tlbench, on->llvm, on->blas_kernel);
    }
    tl_page_put(page, TL_PAGE_END_TABLE);
}
