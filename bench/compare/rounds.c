/* A round runs every variant once. A block is every rotation of one shuffled order. A sitting is
 * some blocks with one set of executables. */
#include <math.h>

#include "bench/compare/contest.h"
#include "bench/document.h"
#include "support/clock.h"
#include "support/integer.h"
#include "support/random.h"

#define SITTING_SECONDS 0.05  /* for each variant */
#define PATIENCE_SECONDS 2.0  /* likewise: how long to go on while an interval is wide */
#define LEAD_IN_SECONDS 0.05  /* a longer run owes little to what ran before it */
#define LONG_RUN_SECONDS 0.25 /* such a first run is warm-up enough */
#define RENEWAL_SHARE 0.15    /* of the budget, for all new executables */
#define NARROW_INTERVAL 0.01

enum { SITTINGS = 4, MOST_TAKES = 9 };

typedef struct {
    tl_contest *contest;
    TL_LIST(tl_variant *) running;
    int *order;
    double *seconds; /* of this round */
    tl_random random;
    int rounds, least_rounds;
    double setup_seconds; /* for one set of executables */
} schedule;

static tl_status run_variant(void *subject, int batch, double *seconds, tl_diag *diag)
{
    tl_exec *exec = subject;
    return exec->context->backend->run(exec, batch, seconds, diag);
}

static void list_running(schedule *s)
{
    s->running.count = 0;
    TL_EACH_VARIANT (s->contest, variant)
        if (variant->status == TL_VARIANT_OK)
            TL_PUSH(&s->contest->arena, s->running, variant);
}

/* Where code and working memory happen to lie can be worth a few percent. So the executables are
 * made anew, starting from another variant each time, and that luck evens out. */
static tl_status renew(schedule *s, int sitting, tl_diag *diag)
{
    double start = tl_now();
    for (int i = 0; i < s->running.count; i++)
        tl_variant_release(s->running.items[i]);
    for (int i = 0; i < s->running.count; i++) {
        tl_variant *variant = s->running.items[(i + sitting) % s->running.count];
        TL_TRY(tl_monitor_poll(s->contest->settings.monitor, diag));
        if (variant->status == TL_VARIANT_OK)
            TL_TRY(tl_variant_prepare(s->contest, variant, diag));
    }
    s->setup_seconds = tl_now() - start;
    list_running(s);
    return TL_OK;
}

static tl_status calibrate(const schedule *s, tl_variant *variant, tl_diag *diag)
{
    const tl_settings *settings = &s->contest->settings;
    tl_sampler sampler = {.run = run_variant,
                          .subject = variant->exec,
                          .is_execution = true,
                          .activity = "warm-up",
                          .name = variant->name,
                          .timing = settings->timing,
                          .monitor = settings->monitor};
    int batch = (int)tl_max(1, settings->timing.batch);
    double seconds = variant->estimate;
    if (seconds < LONG_RUN_SECONDS || settings->timing.warmup > 0)
        TL_TRY(tl_calibrate(&sampler, &batch, &seconds, diag));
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
static void share_rounds(const schedule *s)
{
    double round = 0;
    for (int i = 0; i < s->running.count; i++)
        round += s->running.items[i]->estimate * s->running.items[i]->batch;
    for (int i = 0; i < s->running.count; i++) {
        tl_variant *variant = s->running.items[i];
        double spare = round / s->running.count / 4 / (variant->estimate * variant->batch);
        variant->takes =
            s->contest->settings.timing.cold ? 1 : 1 + (int)fmin(spare, MOST_TAKES - 1);
    }
}

/* A sample that is thrown away comes first: it takes back the caches, wakes this variant's threads
 * and outlasts the spinning of another's. */
static tl_status take_turn(const tl_settings *settings, const tl_variant *variant, double *seconds,
                           tl_diag *diag)
{
    tl_context *context = variant->exec->context;
    double takes[MOST_TAKES];
    TL_TRY(tl_monitor_poll(settings->monitor, diag));
    if (settings->timing.cold)
        TL_TRY(context->backend->flush(context, diag));
    else if (variant->estimate * variant->batch < LEAD_IN_SECONDS)
        TL_TRY(run_variant(variant->exec, variant->batch, seconds, diag));
    for (int i = 0; i < variant->takes; i++)
        TL_TRY(run_variant(variant->exec, variant->batch, &takes[i], diag));
    *seconds = tl_sort_for_median(takes, variant->takes) / variant->batch;
    return TL_OK;
}

static tl_status run_round(schedule *s, int rotation, tl_diag *diag)
{
    const tl_settings *settings = &s->contest->settings;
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
    int total = s->rounds <= s->least_rounds ? s->least_rounds : 0;
    for (int i = 0; i < s->running.count; i++)
        tl_monitor_sample(settings->monitor, &(tl_progress){"execution", s->running.items[i]->name,
                                                            s->rounds, total, s->seconds[i]});
    return added ? TL_OK : tl_fail_memory(diag);
}

static bool is_fixed(const schedule *s)
{
    return s->contest->settings.timing.iterations != TL_ITERATIONS_AUTO;
}

static tl_status run_block(schedule *s, tl_diag *diag)
{
    for (int i = 0; i < s->running.count; i++) {
        int other = (int)tl_random_below(&s->random, i + 1);
        s->order[i] = s->order[other];
        s->order[other] = i;
    }
    for (int i = 0; i < s->running.count && !(is_fixed(s) && s->rounds == s->least_rounds); i++)
        TL_TRY(run_round(s, i, diag));
    return TL_OK;
}

static tl_status run_sitting(schedule *s, int sitting, tl_diag *diag)
{
    double end = tl_now() + SITTING_SECONDS * s->running.count;
    int64_t due = tl_ceil_div((int64_t)s->least_rounds * (sitting + 1), SITTINGS);
    do
        TL_TRY(run_block(s, diag));
    while (is_fixed(s) ? s->rounds < due : tl_now() < end);
    return TL_OK;
}

/* Asks only how wide the intervals are. Stopping as soon as one leaves out 1 would bias it. */
static bool is_precise(const schedule *s)
{
    for (int i = 1; i < s->running.count; i++) {
        tl_ratio ratio;
        if (!tl_variant_ratio(s->contest, s->running.items[i], &ratio) || !ratio.interval.known)
            return false;
        double reach = log(ratio.interval.high / ratio.interval.low) / 2;
        if (reach > fmax(NARROW_INTERVAL, fabs(log(ratio.ratio)) / 5))
            return false;
    }
    return true;
}

static tl_status run_sittings(schedule *s, tl_diag *diag)
{
    const tl_contest *contest = s->contest;
    double budget = tl_contest_budget(contest), start = tl_now(), renewing = 0;
    double patience = contest->settings.timing.max_seconds > 0
                          ? budget
                          : fmin(budget / 2, PATIENCE_SECONDS * s->running.count);
    for (int sitting = 0; s->running.count > 0; sitting++) {
        double sitting_start = tl_now();
        TL_TRY(run_sitting(s, sitting, diag));
        bool has_time = 2 * tl_now() - sitting_start - start < patience;
        if (s->rounds >= s->least_rounds &&
            (is_fixed(s) || !has_time || s->rounds > TL_MAX_ITERATIONS / 2 ||
             (sitting + 1 >= SITTINGS && is_precise(s))))
            break;
        if (renewing + s->setup_seconds < RENEWAL_SHARE * budget) {
            TL_TRY(renew(s, sitting + 1, diag));
            renewing += s->setup_seconds;
        }
    }
    return TL_OK;
}

tl_status tl_contest_run_rounds(tl_contest *contest, tl_diag *diag)
{
    schedule s = {contest, .order = TL_NEW(&contest->arena, int, contest->variants.count),
                  .seconds = TL_NEW(&contest->arena, double, contest->variants.count),
                  .random = {contest->settings.source.seed}};
    list_running(&s);
    TL_TRY(renew(&s, 0, diag));
    for (int i = 0; i < s.running.count; i++)
        TL_TRY(calibrate(&s, s.running.items[i], diag));
    tl_contest_trim(contest, 1);
    list_running(&s);
    share_rounds(&s);
    s.least_rounds = tl_contest_least_rounds(contest, s.running.count);
    return run_sittings(&s, diag);
}
