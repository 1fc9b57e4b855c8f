/* One program at many sizes, and what its times say about growth. */
#pragma once

#include "bench/batch.h"

/* Adds a job for every combination of the sweeps' sizes; with no sweep, that is one job. Each sweep
 * is `NAMES=SIZES`, such as `n=64,128`, `i,j=64..4096*2` or `n=100..500+100`. */
tl_status tl_sweep_add_jobs(tl_batch *batch, const tl_settings *settings, const char *const *sweeps,
                            int sweep_count, tl_diag *diag);

typedef struct {
    double size;
    tl_figure figure;
} tl_point;

/* One back end's times along one axis, by rising size. */
typedef struct {
    TL_LIST(tl_point) points;
    double exponent, r_squared; /* of time ~ size^exponent; NaN without two sizes */
} tl_curve;

/* Between two sizes, `faster` goes from clearly behind `slower` to clearly ahead of it. */
typedef struct {
    const tl_figure *faster, *slower;
    double from, to, size; /* `size` is interpolated */
} tl_crossover;

/* The curves of one program along one axis, with all else the same. */
typedef struct {
    const char *name, *dtype, *axis, *fixed;
    TL_LIST(tl_curve) curves;
    TL_LIST(tl_crossover) crossovers;
} tl_growth;

typedef TL_LIST(tl_growth) tl_growths;

/* Of those figures that are points of a sweep. */
tl_growths tl_growth_find(tl_arena *arena, tl_figures figures);

/* The `growth` array. NULL if memory ran out. */
json_t *tl_growth_json(tl_growths growths);
