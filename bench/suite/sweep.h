/* One program at many sizes. */
#pragma once

#include "bench/suite/batch.h"

/* Adds a job for every combination of the sweeps' sizes; with no sweep, that is one job. Each sweep
 * is `NAMES=SIZES`, such as `n=64,128`, `i,j=64..4096*2` or `n=100..500+100`. */
tl_status tl_sweep_add_jobs(tl_batch *batch, const tl_settings *settings, const char *const *sweeps,
                            int sweep_count, tl_diag *diag);
