/* Suites: named lists of benchmarks, built in or in a user's JSON file. */
#pragma once

#include "bench/suite/batch.h"
#include "driver/options.h"

typedef struct {
    const char *name, *description;
    double duration; /* seconds to repeat it for; 0 is once */
} tl_suite;

/* Of the built-in suites. */
tl_texts tl_suite_list(tl_arena *arena);

/* Adds the jobs of a built-in suite, or of a file. Options that were set override the suite's, and
 * `benchmark` keeps those whose names contain it. A benchmark whose program cannot be read, or one
 * of whose settings is refused, becomes a job that has failed. */
tl_status tl_suite_load(const char *name_or_path, const tl_options *options, tl_suite *suite,
                        tl_batch *batch, tl_diag *diag);
