/* Results, taken apart by back end, to be grouped and set side by side. */
#pragma once

#include "results/result.h"

/* One back end's execution in one result. It points into the result. */
typedef struct {
    const tl_result *result;
    const tl_backend_result *entry;
    const tl_execution *execution; /* blank if it was not timed */
    const char *id, *dtype, *backend, *device;
    double median_ms;
    double low_ms, high_ms; /* the median's interval, or the samples' range if it has none */
} tl_figure;

typedef TL_LIST(tl_figure) tl_figures;
typedef TL_LIST(tl_figures) tl_figure_groups;

tl_figure tl_figure_of(const tl_result *result, const tl_backend_result *entry);

/* The figure of each back end of each result, or only of those with a time. */
tl_figures tl_figures_all(tl_arena *arena, tl_results results);
tl_figures tl_figures_timed(tl_arena *arena, tl_results results);

/* Gathers the figures that have equal keys, in order of appearance. A NULL key leaves one out. */
typedef const char *tl_figure_key_fn(tl_arena *arena, const tl_figure *figure);
tl_figure_groups tl_figures_group(tl_arena *arena, tl_figures figures, tl_figure_key_fn *key);

/* Keys: the id and type; those and the back end; those and the device. */
tl_figure_key_fn tl_key_work, tl_key_case, tl_key_series;

/* The id, with the type beside it unless that is f32. */
const char *tl_figure_title(tl_arena *arena, const tl_figure *figure);

/* The median of each phase in milliseconds; NaN for one that was not sampled. */
void tl_figure_phases(const tl_figure *figure, double medians_ms[TL_PHASE_COUNT]);

static inline bool tl_figure_was_busy(const tl_figure *figure)
{
    return figure->execution->load && figure->execution->load->busy;
}

/* "verified", "WRONG", "partial" or "not verified". */
const char *tl_figure_check(const tl_figure *figure);
