/* Suites: named lists of benchmarks, built in or in a user's JSON file. */
#pragma once

#include "bench/batch.h"

typedef struct {
    const char *name, *description;
    double duration; /* seconds to repeat it for; 0 is once */
} tl_suite;

typedef TL_LIST(const char *) tl_suite_names;

/* Of the built-in suites. */
tl_suite_names tl_suite_list(tl_arena *arena);

/* Adds the jobs of a built-in suite, or of a file. What `settings` sets overrides the suite. With
 * `only`, keeps the benchmarks whose names contain it. A benchmark whose program cannot be read
 * becomes a job that has failed. */
tl_status tl_suite_load(const char *name_or_path, const tl_settings *settings, const char *only,
                        tl_suite *suite, tl_batch *batch, tl_diag *diag);

/* Runs the batch in whole rounds, at least two, until `seconds` have passed. Gives the `drift`
 * object, or NULL if memory ran out. */
json_t *tl_suite_repeat(tl_batch *batch, double seconds);
