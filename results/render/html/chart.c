#include "results/render/html/chart.h"

#include <math.h>
#include <string.h>

enum { LEFT = 64, RIGHT = 14, TOP = 24, BOTTOM = 40, MAX_TICKS = 7 };
enum { LETTER = 7, LINE = 13, DOT = 4, GAP = 7, MAX_RISE = 8 }; /* pixels, but the last is lines */

/* Keeps a file's wild values from making infinite coordinates. */
static double tame(const tl_axis *axis, double value)
{
    return fmin(fmax(value, axis->base ? 1e-30 : 0), 1e30);
}

static double to_scale(const tl_axis *axis, double value)
{
    return axis->base ? log(tame(axis, value)) / log(axis->base) : tame(axis, value);
}

static double from_scale(const tl_axis *axis, double position)
{
    return axis->base ? pow(axis->base, position) : position;
}

void tl_axis_include(tl_axis *axis, double value)
{
    if (isnan(value) || (axis->base && value <= 0))
        return;
    value = tame(axis, value);
    axis->low = axis->has_range ? fmin(axis->low, value) : value;
    axis->high = axis->has_range ? fmax(axis->high, value) : value;
    axis->has_range = true;
}

/* Leaves a margin around the values. A logarithmic axis gets at least two ticks. */
static void widen(tl_axis *axis)
{
    if (!axis->has_range)
        tl_axis_include(axis, 1);
    double low = to_scale(axis, axis->low), high = to_scale(axis, axis->high);
    double margin =
        fmax(0.06 * (high - low), axis->base ? (1.2 - (high - low)) / 2 : 1e-12 * (1 + high));
    axis->low = tame(axis, from_scale(axis, low - margin));
    axis->high = from_scale(axis, high + margin);
}

static double share(const tl_axis *axis, double value)
{
    double low = to_scale(axis, axis->low), high = to_scale(axis, axis->high);
    return fmin(fmax((to_scale(axis, value) - low) / (high - low), 0), 1);
}

static tl_xy pixel(const tl_chart *chart, tl_xy at)
{
    return (tl_xy){LEFT + share(&chart->x, at.x) * (chart->width - LEFT - RIGHT),
                   TOP + (1 - share(&chart->y, at.y)) * (chart->height - TOP - BOTTOM)};
}

typedef TL_LIST(double) tick_list;

static tick_list ticks_of(tl_arena *arena, const tl_axis *axis)
{
    static const double round_numbers[] = {1, 2, 5, 10};
    tick_list ticks = {0};
    if (!axis->show)
        return ticks;
    double low = to_scale(axis, axis->low), high = to_scale(axis, axis->high);
    double step = ceil((high - low) / MAX_TICKS);
    if (!axis->base) {
        double least = (high - low) / (MAX_TICKS - 1), unit = pow(10, floor(log10(least)));
        for (int i = TL_COUNT(round_numbers) - 1; i >= 0 && round_numbers[i] * unit >= least; i--)
            step = round_numbers[i] * unit;
    }
    int in_each_step = axis->base == 10 && high - low < 2.4 ? 3 : 1;
    for (int i = 0; i <= MAX_TICKS + 1; i++)
        for (int j = 0; j < in_each_step; j++) {
            double value = from_scale(axis, (floor(low / step) + i) * step) * round_numbers[j];
            if (value >= axis->low && value <= axis->high)
                TL_PUSH(arena, ticks, value);
        }
    return ticks;
}

static void put_text(tl_chart *chart, const char *style, tl_xy at, const char *anchor,
                     const char *text)
{
    tl_page_put(chart->page,
                "<text class=\"%s\" x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">%s</text>", style,
                at.x, at.y, anchor, text);
}

void tl_chart_open(tl_chart *chart)
{
    tl_axis *x = &chart->x, *y = &chart->y;
    widen(x);
    widen(y);
    tl_page_put(chart->page, "<svg class=\"chart\" role=\"img\" viewBox=\"0 0 %d %d\">\n",
                chart->width, chart->height);
    tick_list across = ticks_of(chart->page->arena, x), up = ticks_of(chart->page->arena, y);
    for (int i = 0; i < across.count; i++) {
        tl_xy line[] = {{across.items[i], y->low}, {across.items[i], y->high}};
        tl_xy foot = pixel(chart, line[0]);
        tl_chart_line(chart, "grid", line, 2);
        put_text(chart, "tick", (tl_xy){foot.x, foot.y + 16}, "middle", x->show(line->x).text);
    }
    for (int i = 0; i < up.count; i++) {
        tl_xy line[] = {{x->low, up.items[i]}, {x->high, up.items[i]}};
        tl_xy start = pixel(chart, line[0]);
        tl_chart_line(chart, "grid", line, 2);
        put_text(chart, "tick", (tl_xy){start.x - 8, start.y + 4}, "end", y->show(line->y).text);
    }
    tl_xy frame[] = {{x->low, y->high}, {x->low, y->low}, {x->high, y->low}};
    tl_chart_line(chart, "rule", frame, TL_COUNT(frame));
    put_text(chart, "tick", (tl_xy){(LEFT + chart->width - RIGHT) / 2.0, chart->height - 5},
             "middle", x->title);
    put_text(chart, "tick", (tl_xy){LEFT - 8, TOP - 11}, "end", y->title);
}

void tl_chart_line(tl_chart *chart, const char *style, const tl_xy *points, int count)
{
    tl_page_put(chart->page, "<polyline class=\"%s\" points=\"", style);
    for (int i = 0; i < count; i++) {
        tl_xy at = pixel(chart, points[i]);
        tl_page_put(chart->page, "%.1f,%.1f ", at.x, at.y);
    }
    tl_page_put(chart->page, "\"/>\n");
}

static tl_label_box box_around(tl_xy at, double radius, bool is_line)
{
    return (tl_label_box){at.x - radius, at.x + radius, at.y - radius, at.y + radius, is_line};
}

static tl_xy between(tl_xy a, tl_xy b, double share)
{
    return (tl_xy){a.x + share * (b.x - a.x), a.y + share * (b.y - a.y)};
}

static void take_line(tl_chart *chart, tl_xy from, tl_xy to)
{
    int pieces = 1 + (int)(hypot(to.x - from.x, to.y - from.y) / DOT);
    for (int i = 0; i <= pieces; i++)
        TL_PUSH(chart->page->arena, chart->taken,
                box_around(between(from, to, (double)i / pieces), 1, true));
}

void tl_chart_keep_clear(tl_chart *chart, const tl_xy *points, int count)
{
    for (int i = 1; i < count; i++)
        take_line(chart, pixel(chart, points[i - 1]), pixel(chart, points[i]));
}

void tl_chart_dot(tl_chart *chart, const char *style, tl_xy at, const char *tooltip)
{
    at = pixel(chart, at);
    tl_page_put(
        chart->page,
        "<circle class=\"dot %s\" cx=\"%.1f\" cy=\"%.1f\" r=\"4\"><title>%s</title></circle>\n",
        style, at.x, at.y, tooltip);
    TL_PUSH(chart->page->arena, chart->taken, box_around(at, DOT, false));
}

static bool is_free(const tl_chart *chart, tl_label_box box)
{
    for (int i = 0; i < chart->taken.count; i++) {
        tl_label_box other = chart->taken.items[i];
        if (box.left < other.right && other.left < box.right && box.top < other.bottom &&
            other.top < box.bottom && !(box.is_line && other.is_line))
            return false;
    }
    return box.left > LEFT && box.right < chart->width && box.top > 0 &&
           box.bottom < chart->height - BOTTOM;
}

/* It may cross the dots that crowd its start. */
static bool is_leader_free(const tl_chart *chart, tl_xy from, tl_xy to)
{
    int length = (int)hypot(to.x - from.x, to.y - from.y);
    for (int along = LINE; along < length; along += DOT)
        if (!is_free(chart, box_around(between(from, to, (double)along / length), 1, true)))
            return false;
    return true;
}

static bool try_label(tl_chart *chart, tl_xy at, const char *text, int rise, bool on_left)
{
    double width = LETTER * (double)strlen(text);
    tl_xy near = {at.x + (on_left ? -GAP : GAP), at.y - rise * LINE};
    double left = on_left ? near.x - width : near.x;
    tl_label_box box = {left, left + width, near.y - LINE / 2.0, near.y + LINE / 2.0, false};
    if (!is_free(chart, box) || !is_leader_free(chart, at, near))
        return false;
    if (rise != 0) {
        tl_xy start = between(at, near, DOT / hypot(GAP, rise * LINE));
        tl_page_put(chart->page, "<polyline class=\"rule\" points=\"%.1f,%.1f %.1f,%.1f\"/>",
                    start.x, start.y, near.x, near.y);
        take_line(chart, at, near);
    }
    put_text(chart, "label", (tl_xy){near.x, box.bottom - 3}, on_left ? "end" : "start", text);
    TL_PUSH(chart->page->arena, chart->taken, box);
    return true;
}

void tl_chart_label(tl_chart *chart, tl_xy at, const char *text)
{
    at = pixel(chart, at);
    for (int distance = 0; distance <= MAX_RISE; distance++)
        for (int way = 0; way < 4; way++)
            if (try_label(chart, at, text, way < 2 ? -distance : distance, way % 2))
                return;
}

void tl_chart_ends(tl_chart *chart, const char *first, const char *last)
{
    double baseline = chart->height - BOTTOM + 16;
    put_text(chart, "tick", (tl_xy){LEFT, baseline}, "start", first);
    put_text(chart, "tick", (tl_xy){chart->width - RIGHT, baseline}, "end", last);
}

void tl_chart_close(tl_chart *chart)
{
    tl_page_put(chart->page, "</svg>\n");
}
