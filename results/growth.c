#include "results/growth.h"

#include <inttypes.h>
#include <string.h>

#include "frontend/bounds.h"
#include "support/map.h"
#include "support/sorting.h"

/* The sizes that stay put while `axis` moves. */
static const char *fixed_sizes(tl_arena *arena, const tl_swept *swept, const char *axis)
{
    const char *text = swept->fixed;
    for (int i = 0; i < swept->axes.count; i++) {
        const tl_size *other = &swept->axes.items[i];
        if (strcmp(other->name, axis) != 0)
            text = tl_arena_printf(arena, "%s%s%s=%" PRId64, text, *text ? "," : "", other->name,
                                   other->size);
    }
    return text;
}

static bool same_device(const tl_figure *a, const tl_figure *b)
{
    return strcmp(a->backend, b->backend) == 0 && strcmp(a->device, b->device) == 0;
}

static void add_point(tl_arena *arena, tl_growth *growth, tl_curve_point point)
{
    int i = 0;
    while (i < growth->fits.count &&
           !same_device(&growth->fits.items[i].points.items->figure, &point.figure))
        i++;
    if (i == growth->fits.count)
        TL_PUSH(arena, growth->fits, (tl_curve){.backend = point.figure.backend});
    TL_PUSH(arena, growth->fits.items[i].points, point);
}

/* Least squares on the logarithms. */
static void fit(tl_curve *curve)
{
    const tl_curve_point *points = curve->points.items;
    int count = curve->points.count;
    double mean_x = 0, mean_y = 0, xx = 0, xy = 0, yy = 0;
    for (int i = 0; i < count; i++) {
        mean_x += log(points[i].size) / count;
        mean_y += log(points[i].figure.median_ms) / count;
    }
    for (int i = 0; i < count; i++) {
        double x = log(points[i].size) - mean_x, y = log(points[i].figure.median_ms) - mean_y;
        xx += x * x;
        xy += x * y;
        yy += y * y;
    }
    bool has_spread = points[0].size < points[count - 1].size;
    curve->exponent = has_spread ? xy / xx : NAN;
    curve->r_squared = !has_spread ? NAN : yy > 0 ? fmin(1, xy * xy / (xx * yy)) : 1;
}

/* A lead counts only where the two intervals do not overlap. */
static void find_crossovers(tl_arena *arena, tl_growth *growth, const tl_curve *one,
                            const tl_curve *other)
{
    double last_size = 0, last_gap = 0;
    for (int i = 0; i < one->points.count; i++) {
        const tl_curve_point *a = &one->points.items[i];
        const tl_curve_point *b =
            bsearch(a, other->points.items, (size_t)other->points.count, sizeof *a, tl_ascending);
        if (!b || (a->figure.low_ms <= b->figure.high_ms && b->figure.low_ms <= a->figure.high_ms))
            continue;
        double gap = log(a->figure.median_ms / b->figure.median_ms);
        if (gap * last_gap < 0) {
            double size = last_size * pow(a->size / last_size, last_gap / (last_gap - gap));
            tl_crossover crossover = {.faster = (gap < 0 ? one : other)->backend,
                                      .slower = (gap < 0 ? other : one)->backend,
                                      .size = (int64_t)round(size)};
            TL_PUSH(arena, crossover.between, (int64_t)last_size);
            TL_PUSH(arena, crossover.between, (int64_t)a->size);
            TL_PUSH(arena, growth->crossovers, crossover);
        }
        last_size = a->size;
        last_gap = gap;
    }
}

/* False if nothing moves along the axis. */
static bool analyse(tl_arena *arena, tl_growth *growth)
{
    bool moves = false;
    tl_curve *curves = growth->fits.items;
    for (int i = 0; i < growth->fits.count; i++) {
        qsort(curves[i].points.items, (size_t)curves[i].points.count, sizeof(tl_curve_point),
              tl_ascending);
        fit(&curves[i]);
        moves |= !isnan(curves[i].exponent);
        for (int j = 0; j < i; j++)
            find_crossovers(arena, growth, &curves[j], &curves[i]);
    }
    return moves;
}

tl_growths tl_growth_find(tl_arena *arena, tl_figures figures)
{
    TL_LIST(tl_growth *) found = {0};
    tl_map by_key = {0};
    for (int i = 0; i < figures.count; i++) {
        const tl_figure *figure = &figures.items[i];
        const tl_swept *swept = figure->result->swept;
        for (int j = 0; swept && j < swept->axes.count; j++) {
            const char *axis = swept->axes.items[j].name;
            int64_t size = swept->axes.items[j].size;
            if (size <= 0 || size > TL_MAX_EXTENT)
                continue;
            tl_growth fresh = {.name = figure->result->heading.name,
                               .dtype = figure->dtype,
                               .axis = axis,
                               .fixed = fixed_sizes(arena, swept, axis)};
            const char *key = tl_arena_printf(arena, "%s\n%s\n%s\n%s", fresh.name, fresh.dtype,
                                              axis, fresh.fixed);
            void **slot = tl_map_slot(arena, &by_key, key, strlen(key));
            if (!*slot)
                TL_PUSH(arena, found, *slot = tl_arena_copy(arena, &fresh, 1, sizeof fresh));
            add_point(arena, *slot, (tl_curve_point){(double)size, *figure});
        }
    }
    tl_growths growths = {0};
    for (int i = 0; i < found.count; i++)
        if (analyse(arena, found.items[i]))
            TL_PUSH(arena, growths, *found.items[i]);
    return growths;
}
