/* Warm-up, batching and sampling, the same for every phase. */
#pragma once

#include "bench/statistics.h"
#include "driver/settings.h"

/* What `auto` may spend, unless it is told. */
#define TL_AUTO_SECONDS 5.0

/* The samples of something, and of its parts: passes, contexts or steps. All zero is empty. */
typedef struct {
    tl_samples whole;
    tl_samples *parts;
    int part_count;
    int batch; /* runs in one sample; the samples are per run */
} tl_series;

void tl_series_free(tl_series *series);

/* Runs `batch` times. seconds[0] gets the time of all that, and the rest that of each part. */
typedef tl_status tl_trial_fn(void *subject, int batch, double *seconds, tl_diag *diag);

typedef struct {
    tl_trial_fn *run;
    void *subject;
    int part_count;
    bool is_execution; /* only that is batched, and warmed up for longer than one run */
    const char *activity, *name;
    tl_timing timing; /* complete; max_seconds is for this series alone */
    tl_monitor *monitor;
} tl_sampler;

/* Replaces the series, which keeps the samples so far if this fails. */
tl_status tl_sampler_run(const tl_sampler *sampler, tl_series *series, tl_diag *diag);

/* Only warms up, and gives the batch and the best time of one run. */
tl_status tl_sampler_calibrate(const tl_sampler *sampler, int *batch, double *seconds,
                               tl_diag *diag);
