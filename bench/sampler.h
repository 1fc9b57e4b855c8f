/* Warm-up, batching and sampling, the same for every phase. */
#pragma once

#include "bench/load.h"
#include "bench/statistics.h"
#include "driver/settings.h"

/* What `auto` may spend, unless it is told. */
#define TL_AUTO_SECONDS 5.0

/* The samples of something, and of its parts: passes, contexts or steps. All zero is empty. */
typedef struct {
    tl_samples whole;
    tl_samples *parts;
    int part_count;
    int batch;  /* runs in one sample; the samples are per run */
    int setups; /* one, and one for each renewal */
    tl_load_meter load;
} tl_series;

void tl_series_free(tl_series *series);

/* Runs `batch` times. seconds[0] gets the time of all that, and the rest that of each part. */
typedef tl_status tl_trial_fn(void *subject, int batch, double *seconds, tl_diag *diag);

/* Gives the work a fresh executable and fresh buffers between two stretches of samples. */
typedef struct {
    /* May be NULL. Sets `*other_seconds` to the time that it spent on another series' samples. */
    tl_status (*run)(void *subject, double *other_seconds, tl_diag *diag);
    void *subject;
    double seconds; /* a guess at its cost */
} tl_renewal;

bool tl_timing_allows_renewal(const tl_timing *timing);

/* It needs memory for this many of each tensor: the program's, the old, the new and the check's. */
enum { TL_RENEWAL_COPIES = 4 };

typedef struct {
    tl_trial_fn *run;
    void *subject;
    tl_renewal renewal;
    int part_count;
    bool is_execution; /* only that is batched, and warmed up for longer than one run */
    const char *activity, *name;
    tl_timing timing; /* complete; max_seconds is for this series alone */
    tl_monitor *monitor;

    /* That sample in step. Their trials must give them all the same times. */
    tl_ranks *ranks;
} tl_sampler;

/* Replaces the series, which keeps the samples so far if this fails. */
tl_status tl_sampler_run(const tl_sampler *sampler, tl_series *series, tl_diag *diag);

/* The same in pieces, so that two series can take turns. Its members are for sampler.c alone. */
typedef struct {
    tl_sampler sampler;
    tl_series *series;
    double *seconds; /* of the last trial */
    int batch;
    double best;    /* time of one run */
    bool is_sample; /* the last trial of the warm-up may stand as the first sample */
    bool is_done;
    int next_check;
    double next_stretch;    /* begins no sooner, by tl_now */
    double spent, renewing; /* seconds: in all, and of those on renewals */
} tl_sampling;

/* Empties the series and warms up. Call tl_sampling_end even if this fails. */
tl_status tl_sampling_begin(tl_sampling *sampling, const tl_sampler *sampler, tl_series *series,
                            tl_diag *diag);

/* Each does nothing once there are samples enough. */
tl_status tl_sampling_take_stretch(tl_sampling *sampling, tl_diag *diag);
tl_status tl_sampling_take_rest(tl_sampling *sampling, tl_diag *diag);

void tl_sampling_end(tl_sampling *sampling); /* accepts an all-zero one */

/* Only warms up, and gives the batch and the best time of one run. */
tl_status tl_sampler_calibrate(const tl_sampler *sampler, int *batch, double *seconds,
                               tl_diag *diag);
