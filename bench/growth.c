#include "bench/sweep.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/map.h"

static json_t *axes_of(const tl_figure *figure)
{
    return json_object_get(json_object_get(figure->result, "swept"), "axes");
}

/* The sizes that stay put while `axis` moves. */
static const char *fixed_sizes(tl_arena *arena, const tl_figure *figure, const char *axis)
{
    const char *text = tl_json_get_text(json_object_get(figure->result, "swept"), "fixed"), *name;
    json_t *size;
    json_object_foreach (axes_of(figure), name, size) {
        if (strcmp(name, axis) != 0)
            text = tl_arena_printf(arena, "%s%s%s=%.0f", text, *text ? "," : "", name,
                                   json_number_value(size));
    }
    return text;
}

static bool same_device(const tl_figure *a, const tl_figure *b)
{
    return strcmp(a->backend, b->backend) == 0 && strcmp(a->device, b->device) == 0;
}

static void add_point(tl_arena *arena, tl_growth *growth, tl_point point)
{
    int i = 0;
    while (i < growth->curves.count &&
           !same_device(&growth->curves.items[i].points.items->figure, &point.figure))
        i++;
    if (i == growth->curves.count)
        TL_PUSH(arena, growth->curves, (tl_curve){0});
    TL_PUSH(arena, growth->curves.items[i].points, point);
}

static int by_size(const void *a, const void *b)
{
    double left = ((const tl_point *)a)->size, right = ((const tl_point *)b)->size;
    return (left > right) - (left < right);
}

/* Least squares on the logarithms. */
static void fit(tl_curve *curve)
{
    const tl_point *points = curve->points.items;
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
        const tl_point *a = &one->points.items[i];
        const tl_point *b =
            bsearch(a, other->points.items, (size_t)other->points.count, sizeof *a, by_size);
        if (!b || (a->figure.low_ms <= b->figure.high_ms && b->figure.low_ms <= a->figure.high_ms))
            continue;
        double gap = log(a->figure.median_ms / b->figure.median_ms);
        if (gap * last_gap < 0)
            TL_PUSH(arena, growth->crossovers,
                    (tl_crossover){.faster = gap < 0 ? &a->figure : &b->figure,
                                   .slower = gap < 0 ? &b->figure : &a->figure,
                                   .from = last_size,
                                   .to = a->size,
                                   .size = last_size *
                                           pow(a->size / last_size, last_gap / (last_gap - gap))});
        last_size = a->size;
        last_gap = gap;
    }
}

/* False if nothing moves along the axis. */
static bool analyse(tl_arena *arena, tl_growth *growth)
{
    bool moves = false;
    tl_curve *curves = growth->curves.items;
    for (int i = 0; i < growth->curves.count; i++) {
        qsort(curves[i].points.items, (size_t)curves[i].points.count, sizeof(tl_point), by_size);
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
        const char *axis;
        json_t *size;
        json_object_foreach (axes_of(figure), axis, size) {
            if (json_number_value(size) <= 0)
                continue;
            tl_growth fresh = {.name = tl_json_get_text(figure->result, "name"),
                               .dtype = figure->dtype,
                               .axis = axis,
                               .fixed = fixed_sizes(arena, figure, axis)};
            const char *key = tl_arena_printf(arena, "%s\n%s\n%s\n%s", fresh.name, fresh.dtype,
                                              axis, fresh.fixed);
            void **slot = tl_map_slot(arena, &by_key, key, strlen(key));
            if (!*slot)
                TL_PUSH(arena, found, *slot = tl_arena_copy(arena, &fresh, 1, sizeof fresh));
            add_point(arena, *slot, (tl_point){json_number_value(size), *figure});
        }
    }
    tl_growths growths = {0};
    for (int i = 0; i < found.count; i++)
        if (analyse(arena, found.items[i]))
            TL_PUSH(arena, growths, *found.items[i]);
    return growths;
}

static json_t *growth_json(const tl_growth *growth)
{
    json_t *fits = json_array(), *crossovers = json_array();
    for (int i = 0; i < growth->curves.count; i++) {
        const tl_curve *curve = &growth->curves.items[i];
        fits = tl_json_append(fits, json_pack("{ss so so}", "backend",
                                              curve->points.items->figure.backend, "exponent",
                                              tl_json_number(curve->exponent), "r_squared",
                                              tl_json_number(curve->r_squared)));
    }
    for (int i = 0; i < growth->crossovers.count; i++) {
        const tl_crossover *at = &growth->crossovers.items[i];
        crossovers = tl_json_append(
            crossovers, json_pack("{ss ss sI s[II]}", "faster", at->faster->backend, "slower",
                                  at->slower->backend, "size", (json_int_t)llround(at->size),
                                  "between", (json_int_t)at->from, (json_int_t)at->to));
    }
    return json_pack("{ss ss ss ss so so}", "name", growth->name, "dtype", growth->dtype, "axis",
                     growth->axis, "fixed", growth->fixed, "fits", fits, "crossovers", crossovers);
}

json_t *tl_growth_json(tl_growths growths)
{
    json_t *list = json_array();
    for (int i = 0; i < growths.count; i++)
        list = tl_json_append(list, growth_json(&growths.items[i]));
    return list;
}
