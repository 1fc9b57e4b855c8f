#include "bench/sampler.h"

#include <math.h>
#include <stdlib.h>

#include "support/clock.h"
#include "support/integer.h"

#define SAMPLE_SECONDS 1e-3   /* dwarfs the resolution of a CPU's clock and of a GPU's events */
#define WARM_UP_SECONDS 0.02  /* lets threads settle on their cores, and clocks speed up */
#define LONG_RUN_SECONDS 0.25 /* beside this, a cold start costs little */
#define REWARM_SECONDS 3e-3   /* after a renewal, when the threads have long settled */
#define STRETCH_SECONDS 0.1   /* measured: a shared host keeps one speed for about a second */
#define RENEWAL_SECONDS 0.2   /* what all renewals may take... */
#define RENEWAL_SHARE 0.15    /* ...and this share of the samples' time besides */
#define AUTO_PRECISION 0.01
#define MAX_BATCH 1e6

enum { AUTO_MIN_SAMPLES = 10, MIN_SAMPLES_FOR_INTERVAL = 6 };

void tl_series_free(tl_series *series)
{
    tl_samples_free(&series->whole);
    for (int i = 0; i < series->part_count; i++)
        tl_samples_free(&series->parts[i]);
    free(series->parts);
    *series = (tl_series){0};
}

/* For what depends on the clock, on which ranks would otherwise part ways. */
static bool all_find(const tl_sampling *s, bool holds)
{
    return tl_ranks_all(s->sampler.ranks, holds);
}

static tl_status trial(tl_sampling *s, int batch, tl_diag *diag)
{
    TL_TRY(tl_monitor_poll(s->sampler.monitor, diag));
    TL_TRY(s->sampler.run(s->sampler.subject, batch, s->seconds, diag));
    s->best = fmin(s->best, s->seconds[0] / batch);
    return TL_OK;
}

/* Runs in growing batches until one fills a sample and `min_seconds` have passed. */
static tl_status find_batch(tl_sampling *s, double min_seconds, int *batch, tl_diag *diag)
{
    double start = tl_now();
    int tried = 1;
    do {
        TL_TRY(trial(s, tried, diag));
        *batch = (int)fmin(MAX_BATCH, ceil(SAMPLE_SECONDS / fmax(s->best, 1e-12)));
        bool is_settled = 2 * tried >= *batch;
        tried = (int)fmin(*batch, 10.0 * tried);
        if (is_settled && all_find(s, tl_now() - start >= min_seconds))
            return TL_OK;
    } while (true);
}

static tl_status warm_up(tl_sampling *s, tl_diag *diag)
{
    const tl_sampler *sampler = &s->sampler;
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

static tl_status take_sample(tl_sampling *s, tl_diag *diag)
{
    const tl_sampler *sampler = &s->sampler;
    tl_series *series = s->series;
    tl_load_reading before = tl_load_read();
    if (series->whole.count > 0 || !s->is_sample)
        TL_TRY(trial(s, s->batch, diag));
    tl_monitor_lock(sampler->monitor);
    tl_load_add(&series->load, before);
    series->batch = s->batch;
    bool added = tl_samples_add(&series->whole, s->seconds[0] / s->batch);
    for (int i = 0; i < series->part_count; i++)
        added &= tl_samples_add(&series->parts[i], s->seconds[1 + i] / s->batch);
    tl_monitor_unlock(sampler->monitor);
    int total = sampler->timing.iterations == TL_ITERATIONS_AUTO ? 0 : sampler->timing.iterations;
    tl_monitor_sample(sampler->monitor,
                      &(tl_progress){sampler->activity, sampler->name, series->whole.count, total,
                                     .seconds = s->seconds[0] / s->batch});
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

static bool is_auto(const tl_sampling *s)
{
    return s->sampler.timing.iterations == TL_ITERATIONS_AUTO;
}

static double allowed_seconds(const tl_sampling *s)
{
    if (!is_auto(s))
        return INFINITY;
    return s->sampler.timing.max_seconds > 0 ? s->sampler.timing.max_seconds : TL_AUTO_SECONDS;
}

static bool has_enough(tl_sampling *s)
{
    int count = s->series->whole.count;
    if (!is_auto(s))
        return count == s->sampler.timing.iterations;
    if (count == TL_MAX_ITERATIONS || !all_find(s, s->spent < allowed_seconds(s)))
        return true;
    if (count < s->next_check)
        return false;
    s->next_check += count / 4;
    return median_is_precise(&s->series->whole);
}

/* Under `auto` the total is not known, and a stretch is a tenth of the samples so far. */
static int end_of_stretch(const tl_sampling *s)
{
    int count = s->series->whole.count, end = 0;
    if (is_auto(s))
        return count + (int)tl_max(1, count / TL_STRETCHES);
    for (int stretch = 1; end <= count; stretch++)
        end = tl_stretch_start(stretch, TL_STRETCHES, s->sampler.timing.iterations);
    return end;
}

/* With no warm-up, each renewal would make a sample of a first run. */
bool tl_timing_allows_renewal(const tl_timing *timing)
{
    return timing->warmup != TL_NO_WARMUP && (timing->iterations == TL_ITERATIONS_AUTO ||
                                              timing->iterations >= MIN_SAMPLES_FOR_INTERVAL);
}

static bool should_renew(const tl_sampling *s)
{
    const tl_sampler *sampler = &s->sampler;
    double cost = sampler->renewal.seconds;
    return sampler->renewal.run && tl_timing_allows_renewal(&sampler->timing) &&
           s->spent + 2 * cost < allowed_seconds(s) &&
           s->renewing + cost <= RENEWAL_SECONDS + RENEWAL_SHARE * (s->spent - s->renewing);
}

static tl_status renew(tl_sampling *s, tl_diag *diag)
{
    tl_renewal *renewal = &s->sampler.renewal;
    double start = tl_now(), other_seconds = 0;
    TL_TRY(renewal->run(renewal->subject, &other_seconds, diag));
    double warm = tl_now() + (s->sampler.timing.cold ? 0 : REWARM_SECONDS);
    do
        TL_TRY(trial(s, s->batch, diag));
    while (all_find(s, tl_now() < warm));
    renewal->seconds = tl_now() - start - other_seconds;
    s->renewing += renewal->seconds;
    s->spent += renewal->seconds;
    tl_monitor_lock(s->sampler.monitor);
    s->series->setups++;
    tl_monitor_unlock(s->sampler.monitor);
    return TL_OK;
}

/* Samples enough for stretches are spread over a second, with runs that are not kept in between. */
static tl_status await_stretch(tl_sampling *s, tl_diag *diag)
{
    const tl_timing *timing = &s->sampler.timing;
    if (!s->sampler.is_execution || timing->warmup != 0 || timing->iterations < 2 * TL_STRETCHES)
        return TL_OK;
    while (all_find(s, tl_now() + s->seconds[0] < s->next_stretch))
        TL_TRY(trial(s, s->batch, diag));
    s->next_stretch = tl_now() + STRETCH_SECONDS;
    return TL_OK;
}

tl_status tl_sampling_begin(tl_sampling *sampling, const tl_sampler *sampler, tl_series *series,
                            tl_diag *diag)
{
    size_t count = (size_t)sampler->part_count + 1;
    *sampling = (tl_sampling){*sampler, series, .seconds = calloc(count, sizeof(double)),
                              .next_check = AUTO_MIN_SAMPLES};
    tl_monitor_lock(sampler->monitor);
    tl_series_free(series);
    series->parts = calloc(count, sizeof *series->parts);
    series->part_count = series->parts ? sampler->part_count : 0;
    series->setups = 1;
    tl_load_start(&series->load);
    tl_monitor_unlock(sampler->monitor);
    if (!series->parts || !sampling->seconds)
        return tl_fail_memory(diag);
    double start = tl_now();
    TL_TRY(warm_up(sampling, diag));
    sampling->spent = tl_now() - start;
    sampling->sampler.renewal.seconds += isfinite(sampling->best) ? sampling->best : 0;
    return TL_OK;
}

tl_status tl_sampling_take_stretch(tl_sampling *sampling, tl_diag *diag)
{
    if (sampling->is_done)
        return TL_OK;
    if (sampling->series->whole.count > 0 && all_find(sampling, should_renew(sampling)))
        TL_TRY(renew(sampling, diag));
    TL_TRY(await_stretch(sampling, diag));
    int end = end_of_stretch(sampling);
    while (!sampling->is_done && sampling->series->whole.count < end) {
        double start = tl_now();
        TL_TRY(take_sample(sampling, diag));
        sampling->spent += tl_now() - start;
        sampling->is_done = has_enough(sampling);
    }
    return TL_OK;
}

tl_status tl_sampling_take_rest(tl_sampling *sampling, tl_diag *diag)
{
    while (!sampling->is_done)
        TL_TRY(tl_sampling_take_stretch(sampling, diag));
    tl_monitor_lock(sampling->sampler.monitor);
    tl_load_stop(&sampling->series->load);
    tl_monitor_unlock(sampling->sampler.monitor);
    return TL_OK;
}

void tl_sampling_end(tl_sampling *sampling)
{
    free(sampling->seconds);
    *sampling = (tl_sampling){0};
}

tl_status tl_sampler_run(const tl_sampler *sampler, tl_series *series, tl_diag *diag)
{
    tl_sampling sampling;
    tl_status status = tl_sampling_begin(&sampling, sampler, series, diag);
    if (status == TL_OK)
        status = tl_sampling_take_rest(&sampling, diag);
    tl_sampling_end(&sampling);
    return status;
}

tl_status tl_sampler_calibrate(const tl_sampler *sampler, int *batch, double *seconds,
                               tl_diag *diag)
{
    tl_sampling s = {*sampler, .seconds = calloc((size_t)sampler->part_count + 1, sizeof(double))};
    tl_status status = s.seconds ? warm_up(&s, diag) : tl_fail_memory(diag);
    free(s.seconds);
    *batch = s.batch;
    *seconds = s.best;
    return status;
}
