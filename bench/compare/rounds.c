/* A round runs every variant once. A block is every rotation of one shuffled order. An epoch is
 * some blocks with one set of executables. */
#include <math.h>

#include "bench/compare/comparer.h"
#include "support/clock.h"
#include "support/integer.h"
#include "support/random.h"
#include "support/sorting.h"

#define EPOCH_SECONDS 0.05    /* for each variant */
#define PATIENCE_SECONDS 2.0  /* likewise: how long to go on while an interval is wide */
#define LEAD_IN_SECONDS 0.05  /* a longer run owes little to what ran before it */
#define LONG_RUN_SECONDS 0.25 /* such a first run is warm-up enough */
#define RENEWAL_SHARE 0.15    /* of the budget, for all new executables */
#define NARROW_INTERVAL 0.01

enum { EPOCHS = 4, MAX_SAMPLES_PER_ROUND = 9 };

typedef struct {
    tl_comparer *comparer;
    TL_LIST(tl_variant *) running;
    int *order;
    double *seconds; /* of this round */
    tl_random random;
    int rounds, min_rounds;
    double setup_seconds; /* for one set of executables */
} round_schedule;

static tl_status run_variant(void *subject, int batch, double *seconds, tl_diag *diag)
{
    return tl_executable_run(subject, batch, seconds, diag);
}

static void list_running(round_schedule *s)
{
    s->running.count = 0;
    TL_EACH_VARIANT (s->comparer, variant)
        if (variant->status == TL_VARIANT_OK)
            TL_PUSH(&s->comparer->arena, s->running, variant);
}

/* Where code and working memory happen to lie can be worth a few percent. So the executables are
 * made anew, starting from another variant each time, and that luck evens out. */
static tl_status renew(round_schedule *s, int epoch, tl_diag *diag)
{
    double start = tl_now();
    for (int i = 0; i < s->running.count; i++)
        tl_executable_destroy(&s->running.items[i]->executable);
    for (int i = 0; i < s->running.count; i++) {
        tl_variant *variant = s->running.items[(i + epoch) % s->running.count];
        TL_TRY(tl_monitor_poll(s->comparer->settings.monitor, diag));
        if (variant->status == TL_VARIANT_OK)
            TL_TRY(tl_variant_prepare(s->comparer, variant, diag));
    }
    s->setup_seconds = tl_now() - start;
    list_running(s);
    return TL_OK;
}

static tl_status calibrate(const round_schedule *s, tl_variant *variant, tl_diag *diag)
{
    const tl_settings *settings = &s->comparer->settings;
    tl_sampler sampler = {.run = run_variant,
                          .subject = &variant->executable,
                          .is_execution = true,
                          .activity = "warm-up",
                          .name = variant->name,
                          .timing = settings->timing,
                          .monitor = settings->monitor};
    int batch = (int)tl_max(1, settings->timing.batch);
    double seconds = variant->estimate;
    if (seconds < LONG_RUN_SECONDS || settings->timing.warmup > 0)
        TL_TRY(tl_sampler_calibrate(&sampler, &batch, &seconds, diag));
    /* Close rivals share one batch, so that whatever a sample costs in itself is the same. */
    const tl_variant *first = s->running.items[0];
    if (variant != first && seconds < 2 * first->estimate && 2 * seconds > first->estimate)
        batch = first->batch;
    tl_monitor_lock(settings->monitor);
    variant->batch = batch;
    variant->estimate = fmin(variant->estimate, seconds);
    tl_monitor_unlock(settings->monitor);
    return TL_OK;
}

/* A slow variant leaves time for few rounds, and then one stall would spoil a fast variant's
 * interval. So a fast one takes several samples in each round, which adds a quarter at most. */
static void share_rounds(const round_schedule *s)
{
    double round = 0;
    for (int i = 0; i < s->running.count; i++)
        round += s->running.items[i]->estimate * s->running.items[i]->batch;
    for (int i = 0; i < s->running.count; i++) {
        tl_variant *variant = s->running.items[i];
        double spare = round / s->running.count / 4 / (variant->estimate * variant->batch);
        variant->samples_per_round =
            s->comparer->settings.timing.cold ? 1 : 1 + (int)fmin(spare, MAX_SAMPLES_PER_ROUND - 1);
    }
}

/* A sample that is thrown away comes first: it takes back the caches, wakes this variant's threads
 * and outlasts the spinning of another's. */
static tl_status take_turn(const tl_settings *settings, const tl_variant *variant, double *seconds,
                           tl_diag *diag)
{
    double samples[MAX_SAMPLES_PER_ROUND];
    TL_TRY(tl_monitor_poll(settings->monitor, diag));
    if (settings->timing.cold)
        TL_TRY(tl_engine_flush(variant->engine, diag));
    else if (variant->estimate * variant->batch < LEAD_IN_SECONDS)
        TL_TRY(tl_executable_run(&variant->executable, variant->batch, seconds, diag));
    for (int i = 0; i < variant->samples_per_round; i++)
        TL_TRY(tl_executable_run(&variant->executable, variant->batch, &samples[i], diag));
    *seconds = tl_sort_for_median(samples, variant->samples_per_round) / variant->batch;
    return TL_OK;
}

static tl_status run_round(round_schedule *s, int rotation, tl_diag *diag)
{
    const tl_settings *settings = &s->comparer->settings;
    for (int i = 0; i < s->running.count; i++) {
        int number = s->order[(i + rotation) % s->running.count];
        TL_TRY(take_turn(settings, s->running.items[number], &s->seconds[number], diag));
    }
    bool added = true;
    tl_monitor_lock(settings->monitor);
    for (int i = 0; i < s->running.count; i++)
        added &= tl_samples_add(&s->running.items[i]->times, s->seconds[i]);
    tl_monitor_unlock(settings->monitor);
    s->rounds++;
    int total = s->rounds <= s->min_rounds ? s->min_rounds : 0;
    for (int i = 0; i < s->running.count; i++)
        tl_monitor_sample(settings->monitor, &(tl_progress){"execution", s->running.items[i]->name,
                                                            s->rounds, total, s->seconds[i]});
    return added ? TL_OK : tl_fail_memory(diag);
}

static bool is_fixed(const round_schedule *s)
{
    return s->comparer->settings.timing.iterations != TL_ITERATIONS_AUTO;
}

static tl_status run_block(round_schedule *s, tl_diag *diag)
{
    for (int i = 0; i < s->running.count; i++) {
        int other = (int)tl_random_below(&s->random, i + 1);
        s->order[i] = s->order[other];
        s->order[other] = i;
    }
    for (int i = 0; i < s->running.count && !(is_fixed(s) && s->rounds == s->min_rounds); i++)
        TL_TRY(run_round(s, i, diag));
    return TL_OK;
}

static tl_status run_epoch(round_schedule *s, int epoch, tl_diag *diag)
{
    double end = tl_now() + EPOCH_SECONDS * s->running.count;
    int64_t due = tl_ceil_div((int64_t)s->min_rounds * (epoch + 1), EPOCHS);
    do
        TL_TRY(run_block(s, diag));
    while (is_fixed(s) ? s->rounds < due : tl_now() < end);
    return TL_OK;
}

/* Asks only how wide the intervals are. Stopping as soon as one leaves out 1 would bias it. */
static bool is_precise(const round_schedule *s)
{
    for (int i = 1; i < s->running.count; i++) {
        tl_ratio ratio;
        if (!tl_variant_ratio(s->comparer, s->running.items[i], &ratio) ||
            !tl_interval_is_known(ratio.interval))
            return false;
        double reach = log(ratio.interval.high / ratio.interval.low) / 2;
        if (reach > fmax(NARROW_INTERVAL, fabs(log(ratio.ratio)) / 5))
            return false;
    }
    return true;
}

static tl_status run_epochs(round_schedule *s, tl_diag *diag)
{
    const tl_comparer *comparer = s->comparer;
    double budget = tl_comparer_budget(comparer), start = tl_now(), renewing = 0;
    double patience = comparer->settings.timing.max_seconds > 0
                          ? budget
                          : fmin(budget / 2, PATIENCE_SECONDS * s->running.count);
    for (int epoch = 0; s->running.count > 0; epoch++) {
        double epoch_start = tl_now();
        TL_TRY(run_epoch(s, epoch, diag));
        bool has_time = 2 * tl_now() - epoch_start - start < patience;
        if (s->rounds >= s->min_rounds &&
            (is_fixed(s) || !has_time || s->rounds > TL_MAX_ITERATIONS / 2 ||
             (epoch + 1 >= EPOCHS && is_precise(s))))
            break;
        if (renewing + s->setup_seconds < RENEWAL_SHARE * budget) {
            TL_TRY(renew(s, epoch + 1, diag));
            renewing += s->setup_seconds;
        }
    }
    return TL_OK;
}

tl_status tl_comparer_run_rounds(tl_comparer *comparer, tl_diag *diag)
{
    round_schedule s = {comparer, .order = TL_NEW(&comparer->arena, int, comparer->variants.count),
                        .seconds = TL_NEW(&comparer->arena, double, comparer->variants.count),
                        .random = {comparer->settings.source.seed}};
    list_running(&s);
    TL_TRY(renew(&s, 0, diag));
    for (int i = 0; i < s.running.count; i++)
        TL_TRY(calibrate(&s, s.running.items[i], diag));
    tl_comparer_trim(comparer, 1);
    list_running(&s);
    share_rounds(&s);
    s.min_rounds = tl_comparer_min_rounds(comparer, s.running.count);
    return run_epochs(&s, diag);
}
