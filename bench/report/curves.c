/* The sections that are charts. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/report/chart.h"
#include "bench/sweep.h"

enum { WIDTH = 480, HEIGHT = 270, WIDE_WIDTH = 1000, WIDE_HEIGHT = 380, LONGEST_END_LABEL = 14 };

#define CARD "<figure class=\"card\"><figcaption>"
#define END_CARD "</figure>\n"

static const char *colour_of(tl_page *page, const char *backend, const char *device)
{
    return tl_arena_printf(page->arena, "c%d", tl_page_colour(page, backend, device));
}

/* "2 ms" for "2.00 ms": a tick is a round number. */
static tl_shown show_time_tick(double milliseconds)
{
    tl_shown shown;
    char *unit;
    tl_shown exact = tl_show_milliseconds(milliseconds);
    double value = strtod(exact.text, &unit);
    snprintf(shown.text, sizeof shown.text, "%g%s", value, unit);
    return shown;
}

static tl_shown show_size(double size)
{
    tl_shown shown = tl_show_number(size);
    if (size >= 0x1p14)
        snprintf(shown.text, sizeof shown.text, size >= 0x1p20 ? "%gM" : "%gK",
                 size / (size >= 0x1p20 ? 0x1p20 : 0x1p10));
    return shown;
}

static tl_shown show_error(double error)
{
    tl_shown shown;
    snprintf(shown.text, sizeof shown.text, "%.0e", error);
    return shown;
}

static const char *describe(tl_page *page, const tl_figure *figure)
{
    return tl_arena_printf(page->arena, "%s on %s: %s\n%s %s", figure->id, figure->backend,
                           tl_show_milliseconds(figure->median_ms).text,
                           tl_json_get_text(figure->result, "label"),
                           tl_result_date(figure->result).text);
}

/* Medians joined by a line, each with its interval. A point's `size` is its x. */
static void draw_curve(tl_chart *chart, const tl_curve *curve)
{
    tl_page *page = chart->page;
    const tl_point *points = curve->points.items;
    const char *colour = colour_of(page, points->figure.backend, points->figure.device);
    tl_path path = {0};
    for (int i = 0; i < curve->points.count; i++)
        TL_PUSH(page->arena, path, (tl_xy){points[i].size, points[i].figure.median_ms});
    tl_chart_line(chart, tl_arena_printf(page->arena, "line %s", colour), path.items, path.count);
    for (int i = 0; i < path.count; i++) {
        tl_xy interval[] = {{points[i].size, points[i].figure.low_ms},
                            {points[i].size, points[i].figure.high_ms}};
        tl_chart_line(chart, tl_arena_printf(page->arena, "whisker %s", colour), interval, 2);
        tl_chart_dot(chart, colour, path.items[i], describe(page, &points[i].figure));
    }
}

static void draw_curves(tl_chart *chart, const tl_curve *curves, int count)
{
    for (int i = 0; i < count; i++)
        for (int j = 0; j < curves[i].points.count; j++) {
            tl_axis_include(&chart->x, curves[i].points.items[j].size);
            tl_axis_include(&chart->y, curves[i].points.items[j].figure.median_ms);
        }
    tl_chart_open(chart);
    for (int i = 0; i < count; i++)
        draw_curve(chart, &curves[i]);
}

static void put_sweep(tl_page *page, const tl_growth *growth)
{
    tl_page_put(page, CARD "<b>%s</b> <small>%s %s</small></figcaption>\n", growth->name,
                growth->fixed, growth->dtype);
    tl_chart chart = {page, WIDTH, HEIGHT,
                      .x = {.title = tl_arena_printf(page->arena, "N = %s", growth->axis),
                            .base = 2,
                            .show = show_size},
                      .y = {.title = "time", .base = 10, .show = show_time_tick}};
    draw_curves(&chart, growth->curves.items, growth->curves.count);
    tl_chart_close(&chart);
    tl_page_put(page, "<p class=\"legend\">");
    for (int i = 0; i < growth->curves.count; i++) {
        const tl_curve *curve = &growth->curves.items[i];
        tl_page_put(page, "<span>");
        tl_page_backend(page, curve->points.items->figure.backend,
                        curve->points.items->figure.device);
        if (!isnan(curve->exponent))
            tl_page_put(page, " ~ N<sup>%.1f</sup>", curve->exponent);
        tl_page_put(page, "</span>");
    }
    for (int i = 0; i < growth->crossovers.count; i++) {
        const tl_crossover *at = &growth->crossovers.items[i];
        tl_page_put(page, "<small>%s overtakes %s near %.0f</small>", at->faster->backend,
                    at->slower->backend, at->size);
    }
    tl_page_put(page, "</p>" END_CARD);
}

void tl_section_sweeps(tl_page *page)
{
    tl_growths growths = tl_growth_find(page->arena, page->newest);
    for (int i = 0; i < growths.count; i++)
        put_sweep(page, &growths.items[i]);
}

static void put_legend(tl_page *page, tl_figures figures)
{
    tl_page_put(page, "<p class=\"legend\">");
    for (int i = 0; i < figures.count; i++) {
        const tl_figure *figure = &figures.items[i];
        int first = 0;
        while (strcmp(figures.items[first].backend, figure->backend) != 0 ||
               strcmp(figures.items[first].device, figure->device) != 0)
            first++;
        if (first == i)
            tl_page_backend(page, figure->backend, figure->device);
    }
    tl_page_put(page, "</p>");
}

static double roof_number(const tl_figure *figure, const char *key)
{
    return tl_json_get_number(json_object_get(figure->entry, "roofline"), key);
}

static tl_xy roofline_point(const tl_figure *figure)
{
    double gflops = tl_json_get_number(figure->execution, "gflops");
    return (tl_xy){gflops / tl_json_get_number(figure->execution, "gbytes_per_s"), gflops};
}

static const char *key_roof(tl_arena *arena, const tl_figure *figure)
{
    tl_xy point = roofline_point(figure);
    if (!(point.x > 0 && point.y > 0))
        return NULL;
    return tl_arena_printf(arena, "%s\n%s\n%g", figure->device, figure->dtype,
                           tl_json_get_number(figure->entry, "threads"));
}

/* Measurements of one level of memory vary, so those that are close share a key. */
static const char *key_bandwidth(tl_arena *arena, const tl_figure *figure)
{
    double bandwidth = roof_number(figure, "peak_gbytes_per_s");
    return bandwidth > 0 ? tl_arena_printf(arena, "%.0f", 2 * log2(bandwidth)) : NULL;
}

/* One slope for each level of memory that bounds some figure. */
static void draw_roofs(tl_chart *chart, tl_figure_groups levels, double peak)
{
    tl_arena *arena = chart->page->arena;
    for (int i = 0; i < levels.count; i++) {
        double bandwidth = roof_number(levels.items[i].items, "peak_gbytes_per_s");
        double start = fmax(chart->x.low, chart->y.low / bandwidth), ridge = peak / bandwidth;
        tl_xy roof[] = {{start, start * bandwidth}, {ridge, peak}, {chart->x.high, peak}};
        tl_chart_line(chart, "roof", roof, TL_COUNT(roof));
        double along = start * pow(ridge / start, 0.8);
        tl_chart_label(chart, (tl_xy){along, along * bandwidth},
                       tl_arena_printf(arena, "%s GB/s", tl_show_number(bandwidth).text));
    }
    tl_chart_label(chart, (tl_xy){chart->x.high, peak * 1.25},
                   tl_arena_printf(arena, "%s GFLOP/s", tl_show_number(peak).text));
}

static void put_roofline(tl_page *page, tl_figures figures)
{
    tl_chart chart = {page, WIDE_WIDTH, WIDE_HEIGHT,
                      .x = {.title = "operations a byte", .base = 10, .show = tl_show_number},
                      .y = {.title = "GFLOP/s", .base = 10, .show = tl_show_number}};
    double peak = 0;
    for (int i = 0; i < figures.count; i++) {
        tl_axis_include(&chart.x, roofline_point(&figures.items[i]).x);
        tl_axis_include(&chart.y, roofline_point(&figures.items[i]).y);
        peak = fmax(peak, roof_number(&figures.items[i], "peak_gflops"));
    }
    tl_figure_groups levels = tl_figures_group(page->arena, figures, key_bandwidth);
    tl_axis_include(&chart.y, 1.3 * peak);
    for (int i = 0; i < levels.count; i++) {
        double ridge = peak / roof_number(levels.items[i].items, "peak_gbytes_per_s");
        tl_axis_include(&chart.x, ridge / 4);
        tl_axis_include(&chart.x, ridge * 2);
    }
    tl_page_put(
        page, "<figure class=\"card wide\"><figcaption><b>%s</b> <small>%s</small></figcaption>\n",
        figures.items->device, figures.items->dtype);
    tl_chart_open(&chart);
    if (peak > 0)
        draw_roofs(&chart, levels, peak);
    for (int i = 0; i < figures.count; i++) {
        const tl_figure *figure = &figures.items[i];
        tl_chart_dot(&chart, colour_of(page, figure->backend, figure->device),
                     roofline_point(figure), describe(page, figure));
    }
    for (int i = 0; i < figures.count; i++)
        if (i == 0 || strcmp(figures.items[i].id, figures.items[i - 1].id) != 0)
            tl_chart_label(&chart, roofline_point(&figures.items[i]),
                           tl_json_get_text(figures.items[i].result, "name"));
    tl_chart_close(&chart);
    put_legend(page, figures);
    tl_page_put(page, END_CARD);
}

void tl_section_roofline(tl_page *page)
{
    tl_figure_groups roofs = tl_figures_group(page->arena, page->newest, key_roof);
    for (int i = 0; i < roofs.count; i++)
        put_roofline(page, roofs.items[i]);
}

static const char *key_problem(tl_arena *arena, const tl_figure *figure)
{
    (void)arena;
    return figure->id;
}

/* The error's axis is logarithmic, so an exact result sits at its left end. */
static void put_precision(tl_page *page, tl_figures entries, double max_error)
{
    tl_chart chart = {page, WIDTH, HEIGHT,
                      .x = {.title = "error against f64", .base = 10, .show = show_error},
                      .y = {.title = "TFLOP/s", .show = tl_show_number}};
    tl_axis_include(&chart.x, max_error);
    tl_axis_include(&chart.y, 0);
    for (int i = 0; i < entries.count; i++) {
        tl_axis_include(&chart.x, tl_json_get_number(entries.items[i].entry, "error"));
        tl_axis_include(&chart.y, tl_json_get_number(entries.items[i].entry, "tflops"));
    }
    tl_axis_include(&chart.x, chart.x.low / 10);
    tl_axis_include(&chart.x, chart.x.high * 10);
    tl_page_put(page, CARD "<b>%s</b></figcaption>\n", entries.items->id);
    tl_chart_open(&chart);
    if (max_error > 0)
        tl_chart_line(&chart, "limit",
                      (tl_xy[]){{max_error, chart.y.low}, {max_error, chart.y.high}}, 2);
    for (int i = 0; i < entries.count; i++) {
        const tl_figure *figure = &entries.items[i];
        tl_xy at = {tl_json_get_number(figure->entry, "error"),
                    tl_json_get_number(figure->entry, "tflops")};
        bool converted = json_is_true(json_object_get(figure->entry, "converted"));
        const char *name =
            tl_arena_printf(page->arena, "%s%s%s", figure->dtype, at.x == 0 ? " (no error)" : "",
                            converted ? " (converted)" : "");
        tl_chart_dot(&chart, colour_of(page, figure->backend, figure->device), at,
                     tl_arena_printf(page->arena, "%s: %s, error %.2g", name,
                                     tl_show_milliseconds(figure->median_ms).text, at.x));
        tl_chart_label(&chart, at, name);
    }
    tl_chart_close(&chart);
    put_legend(page, entries);
    tl_page_put(page, END_CARD);
}

void tl_section_precision(tl_page *page)
{
    for (size_t i = 0; i < json_array_size(page->documents); i++) {
        const json_t *document = json_array_get(page->documents, i);
        const json_t *list = json_object_get(document, "precisions");
        tl_figures entries = {0};
        for (size_t j = 0; j < json_array_size(list); j++) {
            const json_t *entry = json_array_get(list, j);
            if (tl_json_get_number(entry, "tflops") >= 0 && tl_json_get_number(entry, "error") >= 0)
                TL_PUSH(page->arena, entries,
                        (tl_figure){.entry = entry,
                                    .id = tl_json_get_text(entry, "problem"),
                                    .dtype = tl_json_get_text(entry, "dtype"),
                                    .backend = tl_json_get_text(entry, "backend"),
                                    .device = tl_json_get_text(entry, "device"),
                                    .median_ms = tl_json_get_number(entry, "median_ms")});
        }
        tl_figure_groups problems = tl_figures_group(page->arena, entries, key_problem);
        for (int j = 0; j < problems.count; j++)
            put_precision(page, problems.items[j], tl_json_get_number(document, "max_error"));
    }
}

static const char *run_name(tl_page *page, const tl_figure *figure)
{
    const char *label = tl_json_get_text(figure->result, "label");
    return tl_arena_printf(page->arena, "%s %s", strlen(label) <= LONGEST_END_LABEL ? label : "",
                           tl_result_date(figure->result).text);
}

/* The figures of one benchmark, on any devices. Each result is a step along x. */
static void put_trend(tl_page *page, tl_figures figures)
{
    tl_figure_groups series = tl_figures_group(page->arena, figures, tl_key_series);
    if (series.count == figures.count)
        return;
    tl_curve *curves = TL_NEW(page->arena, tl_curve, series.count);
    int run = 0;
    for (int i = 0; i < figures.count; i++) {
        const tl_figure *figure = &figures.items[i];
        run += i > 0 && figure->result != figure[-1].result;
        for (int j = 0; j < series.count; j++)
            if (curves[j].points.count < series.items[j].count &&
                series.items[j].items[curves[j].points.count].entry == figure->entry)
                TL_PUSH(page->arena, curves[j].points, (tl_point){1 + run, *figure});
    }
    tl_chart chart = {page, WIDTH, HEIGHT - 50,
                      .x = {.title = tl_arena_printf(page->arena, "%d runs", 1 + run)},
                      .y = {.title = "time", .show = show_time_tick}};
    tl_axis_include(&chart.y, 0);
    tl_page_put(page, CARD);
    tl_page_benchmark(page, figures.items);
    tl_page_put(page, "</figcaption>\n");
    draw_curves(&chart, curves, series.count);
    tl_chart_ends(&chart, run_name(page, figures.items),
                  run_name(page, &figures.items[figures.count - 1]));
    tl_chart_close(&chart);
    put_legend(page, figures);
    tl_page_put(page, END_CARD);
}

void tl_section_trends(tl_page *page)
{
    tl_figure_groups benchmarks = tl_figures_group(page->arena, page->timed, tl_key_work);
    for (int i = 0; i < benchmarks.count; i++)
        put_trend(page, benchmarks.items[i]);
}
