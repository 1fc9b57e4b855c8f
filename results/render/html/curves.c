/* The sections that are charts. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "results/render/html/chart.h"

enum { WIDTH = 480, HEIGHT = 270, WIDE_WIDTH = 1000, WIDE_HEIGHT = 480, MAX_END_LABEL_BYTES = 14 };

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
    tl_shown exact = tl_show_ms(milliseconds);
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
                           tl_show_ms(figure->median_ms).text, figure->result->saved.label,
                           tl_show_date(figure->result).text);
}

/* Medians joined by a line, each with its interval. A point's `size` is its x. */
static void draw_curve(tl_chart *chart, const tl_curve *curve)
{
    tl_page *page = chart->page;
    const tl_curve_point *points = curve->points.items;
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
    draw_curves(&chart, growth->fits.items, growth->fits.count);
    tl_chart_close(&chart);
    tl_page_put(page, "<p class=\"legend\">");
    for (int i = 0; i < growth->fits.count; i++) {
        const tl_curve *curve = &growth->fits.items[i];
        tl_page_put(page, "<span>");
        tl_page_backend(page, curve->points.items->figure.backend,
                        curve->points.items->figure.device);
        if (!isnan(curve->exponent))
            tl_page_put(page, " ~ N<sup>%.1f</sup>", curve->exponent);
        tl_page_put(page, "</span>");
    }
    for (int i = 0; i < growth->crossovers.count; i++) {
        const tl_crossover *at = &growth->crossovers.items[i];
        tl_page_put(page, "<small>%s overtakes %s near %.0f</small>", at->faster, at->slower,
                    (double)at->size);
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

static double roof_bandwidth(const tl_figure *figure)
{
    return figure->entry->roofline ? figure->entry->roofline->peak_gbytes_per_s : NAN;
}

static tl_xy roofline_point(const tl_figure *figure)
{
    const tl_execution *execution = figure->execution;
    return (tl_xy){execution->gflops / execution->gbytes_per_s, execution->gflops};
}

static const char *key_roof(tl_arena *arena, const tl_figure *figure)
{
    tl_xy point = roofline_point(figure);
    if (!(point.x > 0 && point.y > 0))
        return NULL;
    return tl_arena_printf(arena, "%s\n%s\n%g", figure->device, figure->dtype,
                           (double)figure->entry->threads);
}

/* Measurements of one level of memory vary, so those that are close share a key. */
static const char *key_bandwidth(tl_arena *arena, const tl_figure *figure)
{
    double bandwidth = roof_bandwidth(figure);
    return bandwidth > 0 ? tl_arena_printf(arena, "%.0f", 2 * log2(bandwidth)) : NULL;
}

static double roof_start(const tl_chart *chart, double bandwidth)
{
    return fmax(chart->x.low, chart->y.low / bandwidth);
}

/* One slope for each level of memory that bounds some figure. */
static void draw_roofs(tl_chart *chart, tl_figure_groups levels, double peak)
{
    for (int i = 0; i < levels.count; i++) {
        double bandwidth = roof_bandwidth(levels.items[i].items);
        double start = roof_start(chart, bandwidth), ridge = peak / bandwidth;
        tl_xy roof[] = {{start, start * bandwidth}, {ridge, peak}, {chart->x.high, peak}};
        tl_chart_line(chart, "roof", roof, TL_COUNT(roof));
        tl_chart_keep_clear(chart, roof, TL_COUNT(roof));
    }
}

static void label_roofs(tl_chart *chart, tl_figure_groups levels, double peak)
{
    tl_arena *arena = chart->page->arena;
    for (int i = 0; i < levels.count; i++) {
        double bandwidth = roof_bandwidth(levels.items[i].items);
        double along = sqrt(roof_start(chart, bandwidth) * peak / bandwidth);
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
        const tl_roof *roof = figures.items[i].entry->roofline;
        peak = fmax(peak, roof ? roof->peak_gflops : 0);
    }
    tl_figure_groups levels = tl_figures_group(page->arena, figures, key_bandwidth);
    tl_axis_include(&chart.y, 1.3 * peak);
    for (int i = 0; i < levels.count; i++) {
        double ridge = peak / roof_bandwidth(levels.items[i].items);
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
    if (peak > 0)
        label_roofs(&chart, levels, peak);
    for (int i = 0; i < figures.count; i++)
        if (i == 0 || strcmp(figures.items[i].id, figures.items[i - 1].id) != 0)
            tl_chart_label(&chart, roofline_point(&figures.items[i]),
                           figures.items[i].result->heading.name);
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

static bool is_drawn(const tl_precision_row *row)
{
    return row->tflops >= 0 && row->error >= 0;
}

static void draw_type(tl_chart *chart, const tl_precision_row *row)
{
    tl_page *page = chart->page;
    tl_xy at = {row->error, row->tflops};
    const char *name =
        tl_arena_printf(page->arena, "%s%s%s", row->dtype, at.x == 0 ? " (no error)" : "",
                        row->converted ? " (converted)" : "");
    tl_chart_dot(chart, colour_of(page, row->backend, row->device), at,
                 tl_arena_printf(page->arena, "%s: %s, error %.2g", name,
                                 tl_show_ms(row->median_ms).text, at.x));
    tl_chart_label(chart, at, name);
}

/* The error's axis is logarithmic, so an exact result sits at its left end. */
static void put_precision(tl_page *page, tl_precision_rows rows, double max_error)
{
    tl_chart chart = {page, WIDTH, HEIGHT,
                      .x = {.title = "error against f64", .base = 10, .show = show_error},
                      .y = {.title = "TFLOP/s", .show = tl_show_number}};
    tl_figures legend = {0};
    tl_axis_include(&chart.x, max_error);
    tl_axis_include(&chart.y, 0);
    for (int i = 0; i < rows.count; i++) {
        const tl_precision_row *row = &rows.items[i];
        tl_axis_include(&chart.x, row->error);
        tl_axis_include(&chart.y, row->tflops);
        TL_PUSH(page->arena, legend, (tl_figure){.backend = row->backend, .device = row->device});
    }
    tl_axis_include(&chart.x, chart.x.low / 10);
    tl_axis_include(&chart.x, chart.x.high * 10);
    tl_page_put(page, CARD "<b>%s</b></figcaption>\n", rows.items->problem.name);
    tl_chart_open(&chart);
    if (max_error > 0)
        tl_chart_line(&chart, "limit",
                      (tl_xy[]){{max_error, chart.y.low}, {max_error, chart.y.high}}, 2);
    for (int i = 0; i < rows.count; i++)
        draw_type(&chart, &rows.items[i]);
    tl_chart_close(&chart);
    put_legend(page, legend);
    tl_page_put(page, END_CARD);
}

/* A chart for each problem, in order of appearance. */
static void put_precision_table(tl_page *page, const tl_precision_table *table)
{
    TL_LIST(tl_precision_rows) problems = {0};
    for (int i = 0; i < table->precisions.count; i++) {
        const tl_precision_row *row = &table->precisions.items[i];
        if (!is_drawn(row))
            continue;
        int j = 0;
        while (j < problems.count &&
               strcmp(problems.items[j].items->problem.name, row->problem.name) != 0)
            j++;
        if (j == problems.count)
            TL_PUSH(page->arena, problems, (tl_precision_rows){0});
        TL_PUSH(page->arena, problems.items[j], *row);
    }
    for (int i = 0; i < problems.count; i++)
        put_precision(page, problems.items[i], table->max_error);
}

void tl_section_precision(tl_page *page)
{
    for (int i = 0; i < page->documents.count; i++)
        if (page->documents.items[i].precision)
            put_precision_table(page, page->documents.items[i].precision);
}

static const char *run_name(tl_page *page, const tl_figure *figure)
{
    const char *label = figure->result->saved.label;
    return tl_arena_printf(page->arena, "%s %s", strlen(label) <= MAX_END_LABEL_BYTES ? label : "",
                           tl_show_date(figure->result).text);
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
                TL_PUSH(page->arena, curves[j].points, (tl_curve_point){1 + run, *figure});
    }
    tl_chart chart = {page, WIDTH, HEIGHT - 50,
                      .x = {.title = tl_arena_printf(page->arena, "%d runs", 1 + run)},
                      .y = {.title = "time", .show = show_time_tick}};
    tl_axis_include(&chart.y, 0);
    tl_page_put(page, CARD);
    tl_page_benchmark(page, figures.items->id, figures.items->dtype);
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
