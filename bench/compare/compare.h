/* Ranks variants of the same work. docs/timing.md has the method. */
#pragma once

#include "results/comparison.h"

/* A variant given whole, by all of its settings but the timing and the back ends.
 * Entries that point to the same settings share their inputs. */
typedef struct {
    const char *name;
    const tl_settings *settings;
    tl_target target;
} tl_comparison_entry;

/* The variants are every combination of these and of the settings' back ends (default: cpu). A list
 * that is empty, as any but the sources may be, stands for the settings' own value. With only one
 * combination, they are its pipeline, that without each pass in turn, and `none`. */
typedef struct {
    const tl_source *sources;
    const char *const *pipelines, *const *dtypes;
    const int *threads;
    int source_count, pipeline_count, dtype_count, thread_count;

    /* In place of all those. Such a comparison is part of other work, which describes it to a
     * watch. A source's number is its entry's. */
    const tl_comparison_entry *entries;
    int entry_count;

    /* Each may be zero. */
    const tl_tensors *expected; /* the outputs that a variant's `difference` is from */
    double threshold;           /* rounds go on until each ratio is clearly on one side of this */
    double patience_seconds;    /* but no longer than this, unless the settings give a time */
} tl_comparison_axes;

/* The comparison, in the arena, is also set on TL_ERR_VERIFY and TL_INTERRUPTED, and is NULL after
 * any other failure. `failed_source` is the number of the source that the diagnostic's span is in.
 */
tl_status tl_compare(const tl_settings *settings, const tl_comparison_axes *axes, tl_arena *arena,
                     tl_comparison **comparison, int *failed_source, tl_diag *diag);
