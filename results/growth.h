/* What a sweep's times say about growth. */
#pragma once

#include "results/figure.h"

typedef struct {
    double size;
    tl_figure figure;
} tl_curve_point;

/* One back end's times along one axis, by rising size. */
typedef struct {
    const char *backend;
    double exponent, r_squared; /* of time ~ size^exponent; NaN without two sizes */
    TL_LIST(tl_curve_point) points;
} tl_curve;

/* Between two sizes, `faster` goes from clearly behind `slower` to clearly ahead of it. */
typedef struct {
    const char *faster, *slower;
    int64_t size; /* interpolated */
    tl_wholes between;
} tl_crossover;

/* The curves of one program along one axis, with all else the same. */
typedef struct {
    const char *name, *dtype, *axis, *fixed;
    TL_LIST(tl_curve) fits;
    TL_LIST(tl_crossover) crossovers;
} tl_growth;

typedef TL_LIST(tl_growth) tl_growths;

/* Of those figures that are points of a sweep. */
tl_growths tl_growth_find(tl_arena *arena, tl_figures figures);
