#include <math.h>

#include "bench/compare/comparer.h"
#include "bench/sampler.h"
#include "support/quantities.h"
#include "support/random.h"
#include "tests/harness/check.h"

static void summarises_fixed_samples(void)
{
    const double values[] = {9, 2, 4, 4, 5, 4, 7, 5};
    tl_stats stats;
    REQUIRE(tl_stats_compute(values, TL_COUNT(values), &stats));
    CHECK_NEAR(stats.mean, 5, 1e-12);
    CHECK_NEAR(stats.deviation, 2, 1e-12);
    CHECK_NEAR(stats.median, 4.5, 0);
    CHECK(stats.min == 2 && stats.max == 9);
    CHECK(tl_interval_is_known(stats.interval) && stats.interval.low == 2 &&
          stats.interval.high == 9);
    CHECK(stats.outliers == 1);
}

static void keeps_outliers_in_the_summary(void)
{
    tl_samples samples = {0};
    for (int i = 0; i < 5; i++)
        REQUIRE(tl_samples_add(&samples, i == 2 ? 1.0 : 0.001));
    tl_arena arena = {0};
    const tl_summary *summary = tl_describe_samples(&arena, &samples);
    CHECK(summary->outliers == 1 && summary->iterations == 5);
    CHECK_NEAR(summary->times_ms.items[2], 1000, 1e-9);
    CHECK_NEAR(summary->mean_ms, 200.8, 1e-9);
    CHECK_NEAR(summary->median_ms, 1, 1e-12);
    CHECK(!tl_interval_is_known(summary->ci95_ms));
    tl_samples_free(&samples);
    CHECK(!tl_describe_samples(&arena, &samples));
    tl_arena_release(&arena);
}

static void ranks_follow_the_binomial_table(void)
{
    const int table[][2] = {{1, 0},  {5, 0},  {6, 1},   {9, 2},    {12, 3},
                            {16, 4}, {20, 6}, {30, 10}, {100, 40}, {10000, 4902}};
    for (int i = 0; i < TL_COUNT(table); i++)
        CHECK_NEAR(tl_median_rank(table[i][0], 0.05), table[i][1], 0);
    CHECK(tl_median_rank(8, 0.005) == 0 && tl_median_rank(9, 0.005) == 1);
}

static void pairing_cancels_drift(void)
{
    double baseline[13] = {0}, times[13] = {5};
    for (int i = 1; i < 13; i++) {
        baseline[i] = i;
        times[i] = i * (1.1 + 0.001 * i);
    }
    tl_ratio ratio;
    REQUIRE(tl_ratio_paired(times, baseline, 13, 0.05, &ratio));
    CHECK_NEAR(ratio.ratio, sqrt(1.106 * 1.107), 1e-12);
    CHECK_NEAR(ratio.interval.low, 1.103, 1e-12);
    CHECK_NEAR(ratio.interval.high, 1.110, 1e-12);
    REQUIRE(tl_ratio_paired(times, baseline, 1, 0.05, &ratio));
    CHECK(isnan(ratio.ratio) && !tl_interval_is_known(ratio.interval));
}

/* With these samples the log ratios are 0, 1, ..., n^2 - 1, so an end shows its own rank. */
static int unpaired_rank(int n)
{
    double times[40], baseline[40];
    for (int i = 0; i < n; i++) {
        times[i] = exp(1e-3 * n * i);
        baseline[i] = exp(-1e-3 * i);
    }
    tl_ratio ratio;
    REQUIRE(tl_ratio_unpaired(times, n, baseline, n, 0.05, &ratio));
    CHECK_NEAR(1e3 * log(ratio.ratio), (n * n - 1) / 2.0, 1e-6);
    return tl_interval_is_known(ratio.interval) ? (int)lround(1e3 * log(ratio.interval.low)) + 1
                                                : 0;
}

static void unpaired_intervals_follow_the_mann_whitney_table(void)
{
    const int critical[][2] = {{3, -1}, {4, 0}, {5, 2}, {10, 23}, {20, 127}, {30, 317}};
    for (int i = 0; i < TL_COUNT(critical); i++)
        CHECK_NEAR(unpaired_rank(critical[i][0]), critical[i][1] + 1, 0);
    CHECK_NEAR(unpaired_rank(40), 597, 1);
}

static tl_speed_verdict verdict_on_noise(tl_random *random, double factor)
{
    double times[100], baseline[100];
    for (int i = 0; i < 100; i++) {
        times[i] =
            factor * (1 + 0.05 * tl_random_unit(random)) * (tl_random_below(random, 5) ? 1 : 4);
        baseline[i] = (1 + 0.05 * tl_random_unit(random)) * (tl_random_below(random, 5) ? 1 : 4);
    }
    tl_ratio ratio;
    REQUIRE(tl_ratio_paired(times, baseline, 100, TL_COMPARISON_ALPHA, &ratio));
    return tl_ratio_verdict(ratio);
}

static void verdicts_survive_stalls(void)
{
    tl_random random = {1};
    for (int i = 0; i < 40; i++) {
        CHECK(verdict_on_noise(&random, 1) == TL_SAME);
        CHECK(verdict_on_noise(&random, 1.1) == TL_SLOWER);
        CHECK(verdict_on_noise(&random, 0.9) == TL_FASTER);
    }
    CHECK(tl_ratio_verdict((tl_ratio){1.015, {1.01, 1.018}}) == TL_SAME);
    CHECK(tl_ratio_verdict((tl_ratio){1.5, {0.99, 2}}) == TL_SAME);
    CHECK(tl_ratio_verdict((tl_ratio){3, TL_NO_INTERVAL}) == TL_SAME);
}

static void same_is_conclusive_only_within_two_percent(void)
{
    CHECK(tl_ratio_is_conclusive((tl_ratio){1.005, {0.99, 1.015}}));
    CHECK(tl_ratio_is_conclusive((tl_ratio){1.2, {1.05, 1.4}}));
    CHECK(!tl_ratio_is_conclusive((tl_ratio){1, {0.78, 1.12}}));
    CHECK(!tl_ratio_is_conclusive((tl_ratio){3, TL_NO_INTERVAL}));
}

/* Each of ten setups has its own luck, five times the noise within it. The true median is 1. */
static void intervals_allow_for_samples_that_share_a_setup(void)
{
    tl_random random = {3};
    int covered = 0;
    for (int run = 0; run < 400; run++) {
        double times[200], luck = 0;
        for (int i = 0; i < TL_COUNT(times); i++) {
            luck = i % 20 ? luck : 0.1 * (tl_random_unit(&random) - 0.5);
            times[i] = 1 + luck + 0.02 * (tl_random_unit(&random) - 0.5);
        }
        tl_stats stats;
        REQUIRE(tl_stats_compute(times, TL_COUNT(times), &stats));
        covered += stats.interval.low <= 1 && stats.interval.high >= 1;
        CHECK(stats.interval.low > stats.min && stats.interval.high < stats.max);
    }
    CHECK(covered >= 380);
}

static bool is_busy(int64_t switches, double seconds, int64_t stolen, int64_t ticks)
{
    tl_arena arena = {0};
    tl_load_meter meter = {{seconds, switches}, {7, 1000}, {7 + stolen, 1000 + ticks}};
    bool busy = tl_describe_load(&arena, &meter)->busy;
    tl_arena_release(&arena);
    return busy;
}

static void a_machine_is_busy_by_switches_or_stolen_time(void)
{
    CHECK(is_busy(200, 1, 0, 200) && is_busy(0, 1, 20, 200));
    CHECK(!is_busy(10, 1, 2, 200));
    CHECK(!is_busy(2, 0.01, 1, 2));
}

typedef struct {
    double seconds, jitter;
    int runs;
} scripted_work;

static tl_status scripted_trial(void *subject, int batch, double *seconds, tl_diag *diag)
{
    (void)diag;
    scripted_work *work = subject;
    work->runs += batch;
    *seconds = batch * work->seconds * (1 + work->jitter * (work->runs % 2));
    return TL_OK;
}

static tl_series sample(scripted_work *work, tl_timing timing)
{
    tl_sampler sampler = {scripted_trial, work, .is_execution = true, .timing = timing};
    tl_series series = {0};
    tl_diag diag;
    REQUIRE_OK(tl_sampler_run(&sampler, &series, &diag), &diag);
    return series;
}

static void batches_short_work_only(void)
{
    tl_series series = sample(&(scripted_work){.seconds = 3e-6}, (tl_timing){7, .warmup = 1});
    CHECK(series.whole.count == 7 && series.batch == 334);
    CHECK_NEAR(tl_samples_median(&series.whole), 3e-6, 1e-15);
    tl_series_free(&series);
    series = sample(&(scripted_work){.seconds = 3e-6}, (tl_timing){7, .cold = true});
    CHECK(series.batch == 1);
    tl_series_free(&series);
}

static void runs_exactly_as_often_as_told(void)
{
    const struct {
        tl_timing timing;
        int runs;
    } cases[] = {{{4, .warmup = 3, .batch = 5}, 23},
                 {{1, .warmup = TL_NO_WARMUP, .batch = 1}, 1},
                 {{4, .warmup = TL_NO_WARMUP}, 4},
                 {{4, .warmup = 0}, 5}};
    for (int i = 0; i < TL_COUNT(cases); i++) {
        scripted_work work = {.seconds = 2};
        tl_series series = sample(&work, cases[i].timing);
        CHECK(work.runs == cases[i].runs && series.whole.count == cases[i].timing.iterations);
        tl_series_free(&series);
    }
}

static tl_status slow_down(void *subject, double *other_seconds, tl_diag *diag)
{
    (void)diag;
    ((scripted_work *)subject)->seconds++;
    *other_seconds = 1e6; /* so that no stall of this machine uses up the time for renewals */
    return TL_OK;
}

static void samples_are_spread_evenly_over_setups(void)
{
    scripted_work work = {.seconds = 0.01};
    tl_sampler sampler = {scripted_trial,
                          &work,
                          {slow_down, &work, 0},
                          .is_execution = true,
                          .timing = {30, .warmup = 1, .batch = 1}};
    tl_series series = {0};
    tl_diag diag;
    REQUIRE_OK(tl_sampler_run(&sampler, &series, &diag), &diag);
    REQUIRE(series.whole.count == 30 && series.setups == 10);
    for (int i = 0; i < 30; i++)
        CHECK((int)series.whole.seconds[i] == i / 3);
    sampler.renewal.seconds = 1e6;
    REQUIRE_OK(tl_sampler_run(&sampler, &series, &diag), &diag);
    CHECK(series.whole.count == 30 && series.setups == 1);
    tl_series_free(&series);
}

static void auto_stops_when_precise_or_out_of_time(void)
{
    tl_timing timing = {TL_ITERATIONS_AUTO, .max_seconds = 60};
    tl_series series = sample(&(scripted_work){.seconds = 1, .jitter = 0.005}, timing);
    CHECK(series.whole.count == 10);
    tl_series_free(&series);
    timing.max_seconds = 1e-9;
    series = sample(&(scripted_work){.seconds = 1, .jitter = 0.5}, timing);
    CHECK(series.whole.count == 1);
    tl_series_free(&series);
}

static void roofline_takes_the_level_that_holds_the_data(void)
{
    tl_cpu_peaks peaks = {.f32_flops = 100,
                          .f64_flops = 50,
                          .bytes_per_second = 10,
                          .cache_bytes_per_second = 80,
                          .shared_bytes_per_second = 40,
                          .cache_bytes = 1000,
                          .shared_bytes = 8000};
    const struct {
        tl_workload work;
        const char *bound;
        double fraction;
    } cases[] = {{{100, 8, .working_bytes = 9000}, "compute", 0.25},
                 {{100, 8, .working_bytes = 9000, .dtype = TL_F64}, "compute", 0.5},
                 {{1, 40, .working_bytes = 9000}, "memory", 1},
                 {{1, 40, .working_bytes = 2000}, "shared cache", 0.25},
                 {{1, 40, .working_bytes = 500}, "cache", 0.125}};
    for (int i = 0; i < TL_COUNT(cases); i++) {
        tl_roofline roofline = tl_roofline_on_cpu(&peaks, &cases[i].work, 4);
        CHECK_CONTAINS(cases[i].bound, roofline.bound);
        CHECK_NEAR(roofline.fraction, cases[i].fraction, 1e-12);
    }
}

static void reads_quantities(void)
{
    tl_diag diag;
    double value;
    CHECK(tl_parse_bytes("", "1.5G", &value, &diag) == TL_OK && value == 0x1.8p30);
    CHECK(tl_parse_bytes("", "100 MB", &value, &diag) == TL_OK && value == 1e8);
    CHECK(tl_parse_bytes("", "none", &value, &diag) == TL_OK && isinf(value));
    CHECK(tl_parse_seconds("", "10min", &value, &diag) == TL_OK && value == 600);
    CHECK(tl_parse_fraction("", "50%", 1, &value, &diag) == TL_OK && value == 0.5);
    const char *wrong[] = {"", "-1", "0", "nan", "inf", "1e999", "2 parsecs", "1,5"};
    for (int i = 0; i < TL_COUNT(wrong); i++) {
        CHECK(tl_parse_bytes("", wrong[i], &value, &diag) == TL_ERR_INPUT);
        CHECK(tl_parse_seconds("", wrong[i], &value, &diag) == TL_ERR_INPUT);
    }
}

TEST_MAIN(TEST(summarises_fixed_samples), TEST(keeps_outliers_in_the_summary),
          TEST(ranks_follow_the_binomial_table), TEST(pairing_cancels_drift),
          TEST(unpaired_intervals_follow_the_mann_whitney_table), TEST(verdicts_survive_stalls),
          TEST(same_is_conclusive_only_within_two_percent),
          TEST(intervals_allow_for_samples_that_share_a_setup),
          TEST(a_machine_is_busy_by_switches_or_stolen_time),
          TEST(samples_are_spread_evenly_over_setups), TEST(batches_short_work_only),
          TEST(runs_exactly_as_often_as_told), TEST(auto_stops_when_precise_or_out_of_time),
          TEST(roofline_takes_the_level_that_holds_the_data), TEST(reads_quantities))
