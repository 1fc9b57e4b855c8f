#include "bench/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/integer.h"
#include "support/sorting.h"

/* A change of load that outlasts a stretch cancels in a ratio, but not in a time. So a time's
 * interval holds all ten medians, which would be this level if they were independent. */
#define TIME_STRETCH_ALPHA 0.002

enum {
    MAX_STRETCHES = 20,    /* enough for an alpha of 2e-6 */
    MAX_UNPAIRED = 500,    /* values of each side that are set against each other */
    MAX_EXACT_PAIRS = 900, /* past this, the Mann-Whitney statistic is as good as normal */
};

bool tl_samples_add(tl_samples *samples, double seconds)
{
    if (samples->count == samples->capacity) {
        int capacity = samples->capacity ? 2 * samples->capacity : 16;
        double *grown = realloc(samples->seconds, (size_t)capacity * sizeof *grown);
        if (!grown)
            return false;
        samples->seconds = grown;
        samples->capacity = capacity;
    }
    samples->seconds[samples->count++] = seconds;
    return true;
}

void tl_samples_free(tl_samples *samples)
{
    free(samples->seconds);
    *samples = (tl_samples){0};
}

static double quantile(const double *sorted, int count, double share)
{
    double place = share * (count - 1);
    int below = (int)place, above = (int)ceil(place);
    return sorted[below] + (place - below) * (sorted[above] - sorted[below]);
}

static tl_interval between_ranks(const double *sorted, int count, int rank)
{
    return rank > 0 ? (tl_interval){sorted[rank - 1], sorted[count - rank]} : TL_NO_INTERVAL;
}

int tl_median_rank(int count, double alpha)
{
    double log_chance = -count * M_LN2, tail = 0; /* in logarithms, since 2^-count underflows */
    int rank = 0;
    for (; 2 * rank < count; rank++) {
        tail += exp(log_chance);
        if (tail > alpha / 2)
            break;
        log_chance += log((double)(count - rank) / (rank + 1));
    }
    return rank;
}

/* Values in a row share their buffers, their code and the machine's load, so they are not
 * independent, but the medians of long stretches of them nearly are. Reorders the values. */
static tl_interval interval_of_stretches(double *values, int count, double alpha)
{
    int stretches = TL_STRETCHES;
    while (stretches < MAX_STRETCHES && tl_median_rank(stretches, alpha) == 0)
        stretches++;
    if (count < 2 * stretches)
        return TL_NO_INTERVAL;
    double medians[MAX_STRETCHES];
    for (int i = 0; i < stretches; i++) {
        int first = tl_stretch_start(i, stretches, count);
        medians[i] =
            tl_sort_for_median(values + first, tl_stretch_start(i + 1, stretches, count) - first);
    }
    qsort(medians, (size_t)stretches, sizeof *medians, tl_ascending);
    return between_ranks(medians, stretches, tl_median_rank(stretches, alpha));
}

/* Of values in the order they were taken, which it leaves sorted. */
static tl_interval interval_of_median(double *values, int count, double alpha, double stretch_alpha)
{
    tl_interval coarse = interval_of_stretches(values, count, stretch_alpha);
    qsort(values, (size_t)count, sizeof *values, tl_ascending);
    tl_interval fine = between_ranks(values, count, tl_median_rank(count, alpha));
    return (tl_interval){fmin(fine.low, coarse.low), fmax(fine.high, coarse.high)};
}

/* Sorts the values. */
static tl_stats stats_of(double *values, int count)
{
    tl_interval interval = interval_of_median(values, count, 0.05, TIME_STRETCH_ALPHA);
    const double *sorted = values;
    tl_stats stats = {.count = count,
                      .min = sorted[0],
                      .max = sorted[count - 1],
                      .median = quantile(sorted, count, 0.5),
                      .interval = interval};
    double lower = quantile(sorted, count, 0.25), upper = quantile(sorted, count, 0.75);
    double reach = 1.5 * (upper - lower), sum = 0, squares = 0;
    for (int i = 0; i < count; i++) {
        sum += sorted[i] - stats.min;
        stats.outliers += sorted[i] < lower - reach || sorted[i] > upper + reach;
    }
    stats.mean = stats.min + sum / count;
    for (int i = 0; i < count; i++)
        squares += (sorted[i] - stats.mean) * (sorted[i] - stats.mean);
    stats.deviation = sqrt(squares / count);
    return stats;
}

bool tl_stats_compute(const double *values, int count, tl_stats *stats)
{
    double *copy = malloc((size_t)count * sizeof *copy);
    if (!copy)
        return false;
    *stats = stats_of(memcpy(copy, values, (size_t)count * sizeof *copy), count);
    free(copy);
    return true;
}

static tl_ratio ratio_of_logs(const double *sorted, int count, tl_interval interval)
{
    return (tl_ratio){count > 0 ? exp(quantile(sorted, count, 0.5)) : NAN,
                      {exp(interval.low), exp(interval.high)}};
}

bool tl_ratio_paired(const double *times, const double *baseline, int count, double alpha,
                     tl_ratio *ratio)
{
    double *logs = malloc((size_t)count * sizeof *logs);
    if (!logs)
        return false;
    int kept = 0;
    for (int i = 0; i < count; i++)
        if (times[i] > 0 && baseline[i] > 0)
            logs[kept++] = log(times[i] / baseline[i]);
    *ratio = ratio_of_logs(logs, kept, interval_of_median(logs, kept, alpha, alpha));
    free(logs);
    return true;
}

/* The ways to get each value of the Mann-Whitney statistic are the coefficients of the product,
 * over i from 1 to m, of (1 - x^(n+i)) / (1 - x^i). */
static int exact_mann_whitney_rank(int m, int n, double alpha)
{
    int64_t ways[MAX_EXACT_PAIRS + 1] = {1}, total = 0, tail = 0;
    int pairs = m * n, rank = 0;
    for (int i = 1; i <= m; i++) {
        for (int u = pairs; u >= n + i; u--)
            ways[u] -= ways[u - n - i];
        for (int u = i; u <= pairs; u++)
            ways[u] += ways[u - i];
    }
    for (int u = 0; u <= pairs; u++)
        total += ways[u];
    for (; 2 * rank < pairs; rank++) {
        tail += ways[rank];
        if ((double)tail > alpha / 2 * (double)total)
            break;
    }
    return rank;
}

static int mann_whitney_rank(int m, int n, double alpha)
{
    if (m * n <= MAX_EXACT_PAIRS)
        return exact_mann_whitney_rank(m, n, alpha);
    double middle = m * n / 2.0, deviation = sqrt(middle * (m + n + 1) / 6);
    int rank = (int)middle;
    while (rank > 0 && erfc((middle - rank + 0.5) / deviation / M_SQRT2) > alpha)
        rank--;
    return rank;
}

/* The logarithms of the positive values, evenly thinned if they are many. Returns how many. */
static int thinned_logs(const double *values, int count, double logs[MAX_UNPAIRED])
{
    int wanted = (int)tl_min(count, MAX_UNPAIRED), kept = 0;
    for (int i = 0; i < wanted; i++) {
        double value = values[(int64_t)i * count / wanted];
        if (value > 0)
            logs[kept++] = log(value);
    }
    return kept;
}

bool tl_ratio_unpaired(const double *times, int count, const double *baseline, int baseline_count,
                       double alpha, tl_ratio *ratio)
{
    double ours[MAX_UNPAIRED], theirs[MAX_UNPAIRED];
    int m = thinned_logs(times, count, ours), n = thinned_logs(baseline, baseline_count, theirs);
    double *logs = calloc((size_t)m * (size_t)n + 1, sizeof *logs);
    if (!logs)
        return false;
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            logs[i * n + j] = ours[i] - theirs[j];
    qsort(logs, (size_t)m * (size_t)n, sizeof *logs, tl_ascending);
    *ratio = ratio_of_logs(logs, m * n, between_ranks(logs, m * n, mann_whitney_rank(m, n, alpha)));
    free(logs);
    return true;
}

double tl_samples_median(const tl_samples *samples)
{
    tl_stats stats;
    return samples->count > 0 && tl_stats_compute(samples->seconds, samples->count, &stats)
               ? stats.median
               : NAN;
}

const tl_summary *tl_describe_samples(tl_arena *arena, const tl_samples *samples)
{
    if (samples->count == 0)
        return NULL;
    tl_numbers times_ms = {0};
    for (int i = 0; i < samples->count; i++)
        TL_PUSH(arena, times_ms, 1e3 * samples->seconds[i]);
    double *copy = tl_arena_copy(arena, times_ms.items, (size_t)times_ms.count, sizeof *copy);
    tl_stats stats = stats_of(copy, times_ms.count);
    tl_summary summary = {.iterations = stats.count,
                          .mean_ms = stats.mean,
                          .std_dev_ms = stats.deviation,
                          .min_ms = stats.min,
                          .max_ms = stats.max,
                          .times_ms = times_ms,
                          .median_ms = stats.median,
                          .ci95_ms = stats.interval,
                          .outliers = stats.outliers};
    return tl_arena_copy(arena, &summary, 1, sizeof summary);
}
