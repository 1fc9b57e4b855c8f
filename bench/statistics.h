/* Summaries of samples, and intervals that assume nothing about their distribution. */
#pragma once

#include "results/parts.h"

/* Times in seconds, in the order they were taken. All zero is an empty one. */
typedef struct {
    double *seconds;
    int count, capacity;
} tl_samples;

bool tl_samples_add(tl_samples *samples, double seconds); /* false if memory ran out */
void tl_samples_free(tl_samples *samples);                /* leaves it empty */

/* NaN if there are none, or memory ran out. */
double tl_samples_median(const tl_samples *samples);

/* An interval also holds that of the medians of this many stretches of consecutive samples. */
enum { TL_STRETCHES = 10 };

static inline int tl_stretch_start(int stretch, int stretches, int count)
{
    return (int)((int64_t)stretch * count / stretches);
}

typedef struct {
    int count;
    double mean, deviation; /* the population's */
    double min, max, median;
    tl_interval interval; /* of the median: at 95% or more; unknown under six samples */
    int outliers;         /* past Tukey's fences; they stay in every other figure */
} tl_stats;

/* These three need at least one value, in the order taken, and are false only if memory ran out. */
bool tl_stats_compute(const double *values, int count, tl_stats *stats);

typedef struct {
    double ratio;
    tl_interval interval; /* misses the true ratio with probability at most alpha */
} tl_ratio;

/* The median of times[i] / baseline[i], for times taken side by side. Drops pairs with a zero. */
bool tl_ratio_paired(const double *times, const double *baseline, int count, double alpha,
                     tl_ratio *ratio);

/* For times taken apart: the median of all ratios of one to the other (Hodges and Lehmann), with
 * the interval of the Mann-Whitney test. */
bool tl_ratio_unpaired(const double *times, int count, const double *baseline, int baseline_count,
                       double alpha, tl_ratio *ratio);

/* The k for which the k-th smallest and the k-th largest of `count` values miss the true median
 * with probability at most alpha; 0 if there is none. */
int tl_median_rank(int count, double alpha);

/* NULL if there are none. Needs the arena's guard. */
const tl_summary *tl_describe_samples(tl_arena *arena, const tl_samples *samples);
