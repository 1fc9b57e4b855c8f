#include "bench/sampler.h"

#include <math.h>
#include <stdlib.h>

#include "support/clock.h"

#define SAMPLE_SECONDS 1e-3   /* dwarfs the resolution of a CPU's clock and of a GPU's events */
#define WARM_UP_SECONDS 0.02  /* lets threads settle on their cores, and clocks speed up */
#define LONG_RUN_SECONDS 0.25 /* beside this, a cold start costs little */
#define AUTO_PRECISION 0.01
#define MAX_BATCH 1e6

enum { AUTO_MIN_SAMPLES = 10 };

typedef struct {
    const tl_sampler *sampler;
    double *seconds; /* of the last trial */
    int batch;
    double best;    /* time of one run */
    bool is_sample; /* the last trial of the warm-up may stand as the first sample */
} sampling;

void tl_series_free(tl_series *series)
{
    tl_samples_free(&series->whole);
    for (int i = 0; i < series->part_count; i++)
        tl_samples_free(&series->parts[i]);
    free(series->parts);
    *series = (tl_series){0};
}

static tl_status trial(sampling *s, int batch, tl_diag *diag)
{
    TL_TRY(tl_monitor_poll(s->sampler->monitor, diag));
    TL_TRY(s->sampler->run(s->sampler->subject, batch, s->seconds, diag));
    s->best = fmin(s->best, s->seconds[0] / batch);
    return TL_OK;
}

/* Runs in growing batches until one fills a sample and `min_seconds` have passed. */
static tl_status find_batch(sampling *s, double min_seconds, int *batch, tl_diag *diag)
{
    double start = tl_now();
    int tried = 1;
    do {
        TL_TRY(trial(s, tried, diag));
        *batch = (int)fmin(MAX_BATCH, ceil(SAMPLE_SECONDS / fmax(s->best, 1e-12)));
        bool is_settled = 2 * tried >= *batch;
        tried = (int)fmin(*batch, 10.0 * tried);
        if (is_settled && tl_now() - start >= min_seconds)
            return TL_OK;
    } while (true);
}

static tl_status warm_up(sampling *s, tl_diag *diag)
{
    const tl_sampler *sampler = s->sampler;
    const tl_timing *timing = &sampler->timing;
    bool is_default = timing->warmup == 0;
    bool needs_batch = sampler->is_execution && timing->batch == 0 && !timing->cold;
    s->batch = sampler->is_execution && timing->batch > 0 ? timing->batch : 1;
    s->best = INFINITY;
    tl_monitor_activity(sampler->monitor, sampler->activity, sampler->name);
    for (int i = 0; i < (is_default ? 1 : timing->warmup); i++)
        TL_TRY(trial(s, 1, diag));
    if (!sampler->is_execution) {
        s->is_sample = is_default && s->best >= LONG_RUN_SECONDS;
        return TL_OK;
    }
    if (timing->warmup == TL_NO_WARMUP && needs_batch) {
        TL_TRY(trial(s, 1, diag));
        s->is_sample = s->best >= SAMPLE_SECONDS;
    }
    bool is_short = s->best < (is_default ? LONG_RUN_SECONDS : SAMPLE_SECONDS);
    if (!is_short || timing->cold || !(is_default || needs_batch))
        return TL_OK;
    int batch;
    TL_TRY(find_batch(s, is_default ? WARM_UP_SECONDS : 0, &batch, diag));
    if (needs_batch)
        s->batch = batch;
    return TL_OK;
}

static tl_status record(const sampling *s, tl_series *series, tl_diag *diag)
{
    const tl_sampler *sampler = s->sampler;
    tl_monitor_lock(sampler->monitor);
    series->batch = s->batch;
    bool added = tl_samples_add(&series->whole, s->seconds[0] / s->batch);
    for (int i = 0; i < series->part_count; i++)
        added &= tl_samples_add(&series->parts[i], s->seconds[1 + i] / s->batch);
    tl_monitor_unlock(sampler->monitor);
    int total = sampler->timing.iterations == TL_ITERATIONS_AUTO ? 0 : sampler->timing.iterations;
    tl_monitor_sample(sampler->monitor,
                      &(tl_progress){sampler->activity, sampler->name, series->whole.count, total,
                                     s->seconds[0] / s->batch});
    return added ? TL_OK : tl_fail_memory(diag);
}

static bool median_is_precise(const tl_samples *samples)
{
    tl_stats stats;
    return tl_stats_compute(samples->seconds, samples->count, &stats) &&
           tl_interval_is_known(stats.interval) &&
           stats.interval.low >= (1 - AUTO_PRECISION) * stats.median &&
           stats.interval.high <= (1 + AUTO_PRECISION) * stats.median;
}

static tl_status take_samples(sampling *s, tl_series *series, tl_diag *diag)
{
    const tl_timing *timing = &s->sampler->timing;
    bool is_auto = timing->iterations == TL_ITERATIONS_AUTO;
    double deadline = tl_now() + (timing->max_seconds > 0 ? timing->max_seconds : TL_AUTO_SECONDS);
    int limit = is_auto ? TL_MAX_ITERATIONS : timing->iterations, next_check = AUTO_MIN_SAMPLES;
    TL_TRY(warm_up(s, diag));
    for (int count = 1; count <= limit; count++) {
        if (count > 1 || !s->is_sample)
            TL_TRY(trial(s, s->batch, diag));
        TL_TRY(record(s, series, diag));
        if (is_auto && tl_now() >= deadline)
            break;
        if (is_auto && count == next_check) {
            if (median_is_precise(&series->whole))
                break;
            next_check += count / 4;
        }
    }
    return TL_OK;
}

tl_status tl_sampler_run(const tl_sampler *sampler, tl_series *series, tl_diag *diag)
{
    size_t count = (size_t)sampler->part_count + 1;
    tl_monitor_lock(sampler->monitor);
    tl_series_free(series);
    series->parts = calloc(count, sizeof *series->parts);
    series->part_count = series->parts ? sampler->part_count : 0;
    tl_monitor_unlock(sampler->monitor);
    sampling s = {sampler, .seconds = calloc(count, sizeof(double))};
    tl_status status =
        series->parts && s.seconds ? take_samples(&s, series, diag) : tl_fail_memory(diag);
    free(s.seconds);
    return status;
}

tl_status tl_sampler_calibrate(const tl_sampler *sampler, int *batch, double *seconds,
                               tl_diag *diag)
{
    sampling s = {sampler, .seconds = calloc((size_t)sampler->part_count + 1, sizeof(double))};
    tl_status status = s.seconds ? warm_up(&s, diag) : tl_fail_memory(diag);
    free(s.seconds);
    *batch = s.batch;
    *seconds = s.best;
    return status;
}
