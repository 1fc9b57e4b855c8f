/* Ranks variants of the same work. docs/timing.md has the method. */
#pragma once

#include "bench/settings.h"

/* The variants are every combination of these and of the settings' back ends (default: cpu). A list
 * that is empty, as any but the sources may be, stands for the settings' own value. With only one
 * combination, they are its pipeline, that without each pass in turn, and `none`. */
typedef struct {
    const tl_source *sources;
    const char *const *pipelines, *const *dtypes;
    const int *threads;
    int source_count, pipeline_count, dtype_count, thread_count;
} tl_comparison_axes;

/* The document that docs/command.md describes; it is also set on TL_ERR_VERIFY and TL_INTERRUPTED.
 * `culprit` is the number of the source that the diagnostic's span is in. */
tl_status tl_compare(const tl_settings *settings, const tl_comparison_axes *axes,
                     json_t **comparison, int *culprit, tl_diag *diag);
