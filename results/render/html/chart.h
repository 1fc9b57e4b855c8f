/* A chart with two axes, as inline SVG. */
#pragma once

#include "results/render/html/page.h"

typedef struct {
    const char *title;
    int base;                 /* of a logarithmic axis; 0 for a linear one */
    tl_shown (*show)(double); /* a tick's label; NULL for no ticks */
    bool has_range;
    double low, high;
} tl_axis;

typedef struct {
    double left, right, top, bottom;
    bool is_line; /* which a leader may cross */
} tl_label_box;

/* Set the page, the width and the axes, and let the axes take in every value; then open it, draw,
 * and close it. `style` is always a list of CSS classes. */
typedef struct {
    tl_page *page;
    int width, height;
    tl_axis x, y;
    TL_LIST(tl_label_box) taken; /* by labels, dots and lines */
} tl_chart;

typedef struct {
    double x, y;
} tl_xy;

typedef TL_LIST(tl_xy) tl_path;

void tl_axis_include(tl_axis *axis, double value);

void tl_chart_open(tl_chart *chart);
void tl_chart_line(tl_chart *chart, const char *style, const tl_xy *points, int count);
void tl_chart_dot(tl_chart *chart, const char *style, tl_xy at, const char *tooltip);

/* Keeps later labels off that line. */
void tl_chart_keep_clear(tl_chart *chart, const tl_xy *points, int count);

/* Near the point, with a leader if it is not beside it, wherever it covers no label, dot or line
 * that is kept clear. It is left out if there is no such place. */
void tl_chart_label(tl_chart *chart, tl_xy at, const char *text);

/* Under the x axis, at its two ends. */
void tl_chart_ends(tl_chart *chart, const char *first, const char *last);
void tl_chart_close(tl_chart *chart);
