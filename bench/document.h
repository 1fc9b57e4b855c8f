/* Reads the documents that commands print, which may come from a file and lack any field. */
#pragma once

#include <stdbool.h>

#include "bench/json.h"
#include "bench/settings.h"
#include "support/units.h"

/* A JSON object from a file. The caller owns it. */
tl_status tl_document_load(const char *path, json_t **document, tl_diag *diag);

/* Appends the benchmark results that a document is or holds. */
tl_status tl_document_results(json_t *document, json_t *results, tl_diag *diag);

/* Both of those; it is an error if the file has no results. */
tl_status tl_results_load(const char *path, json_t *results, tl_diag *diag);

/* Whether a result is whole, and none of its back ends failed verification. */
bool tl_result_is_valid(const json_t *result);

/* One back end's execution in one result. It points into the result. */
typedef struct {
    const json_t *result, *entry, *execution; /* `entry` is the element of `backends` */
    const char *id, *dtype, *backend, *device;
    double median_ms;       /* NaN if execution was not timed */
    double low_ms, high_ms; /* the median's interval, or the samples' range if it has none */
} tl_figure;

typedef TL_LIST(tl_figure) tl_figures;
typedef TL_LIST(tl_figures) tl_figure_groups;

/* The figure of each back end of each result, or only of those with a time. */
tl_figures tl_figures_all(tl_arena *arena, const json_t *results);
tl_figures tl_figures_timed(tl_arena *arena, const json_t *results);

/* Gathers the figures that have equal keys, in order of appearance. A NULL key leaves one out. */
typedef const char *tl_figure_key_fn(tl_arena *arena, const tl_figure *figure);
tl_figure_groups tl_figures_group(tl_arena *arena, tl_figures figures, tl_figure_key_fn *key);

/* Keys: the id and type; those and the back end; those and the device. */
tl_figure_key_fn tl_key_work, tl_key_case, tl_key_series;

/* The id, with the type beside it unless that is f32. */
const char *tl_figure_title(tl_arena *arena, const tl_figure *figure);

/* The median of each phase in milliseconds; NaN for one that was not sampled. */
void tl_figure_phases(const tl_figure *figure, double medians_ms[TL_PHASE_COUNT]);

/* "verified", "WRONG", "partial" or "not verified". */
const char *tl_figure_check(const tl_figure *figure);

/* When a result was saved: "2026-03-01 14:30", or "". */
tl_shown tl_result_date(const json_t *result);

/* These show NaN, a value that the document lacks, as "-". */
tl_shown tl_show_milliseconds(double milliseconds);
tl_shown tl_show_number(double value); /* three digits, or all before the point */
tl_shown tl_show_share(double fraction);

/* A string's text, or an array's strings joined by commas; "" for anything else. */
const char *tl_json_join(tl_arena *arena, const json_t *value);

/* An element of an array that is a member of an object, or NaN. */
double tl_json_get_element(const json_t *object, const char *key, size_t index);

/* The median of at least one value. Sorts them. */
double tl_sort_for_median(double *values, int count);
