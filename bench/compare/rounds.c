/* A round runs every variant once. A block is every rotation of one shuffled order. A setup is
 * some blocks with one set of executables and buffers. */
#include <math.h>

#include "bench/compare/comparer.h"
#include "bench/compare/quiet.h"
#include "support/clock.h"
#include "support/integer.h"
#include "support/random.h"
#include "support/sorting.h"

#define SETUP_SECONDS 0.02    /* of rounds for each variant, at least */
#define SETTLING_SECONDS 2.0  /* this long stands in for ten setups, which slow variants lack */
#define WIDE_SECONDS 2.0      /* for each variant: how long to go on while an interval is wide */
#define PATIENCE_SECONDS 15.0 /* in all: how long to go on while a verdict is unclear */
#define LONG_RUN_SECONDS 0.25 /* such a first run is warm-up enough */
#define RENEWAL_SHARE 0.15    /* of the patience and the time so far, for all new executables */
#define PREPARING_SHARE 0.6   /* of --max-time, for the first executables */
#define NARROW_INTERVAL 0.01

/* For functions, whose libraries have threads of their own. */
#define QUIET_SECONDS 0.5     /* longer than any library is known to spin */
#define WAKING_SECONDS 0.01   /* lets threads that slept settle on their cores */
#define SAMPLING_SECONDS 0.01 /* in each turn, which costs so much before its samples */

enum { MAX_SAMPLES_PER_ROUND = 9, MAX_FAILED_WAITS = 3 };

typedef struct {
    tl_comparer *comparer;
    TL_LIST(tl_variant *) running;
    int *order;
    double *seconds; /* of this round */
    tl_random random;
    int rounds, min_rounds;
    double start, round_seconds; /* of the first round, and of the last */
    double setup_seconds;        /* to make one set of executables */
    int failed_waits;            /* for quiet, in a row */
} round_schedule;

static tl_status run_variant(void *subject, int batch, double *seconds, tl_diag *diag)
{
    return tl_variant_run(subject, batch, seconds, diag);
}

static void list_running(round_schedule *s)
{
    s->running.count = 0;
    TL_EACH_VARIANT (s->comparer, variant)
        if (tl_variant_runs(variant))
            TL_PUSH(&s->comparer->arena, s->running, variant);
}

static tl_status calibrate(const round_schedule *s, tl_variant *variant, tl_diag *diag)
{
    const tl_settings *settings = &s->comparer->settings;
    tl_sampler sampler = {.run = run_variant,
                          .subject = variant,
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
    const tl_variant *first = tl_comparer_baseline(s->comparer);
    if (variant != first && seconds < 2 * first->estimate && 2 * seconds > first->estimate)
        batch = first->batch;
    tl_monitor_lock(settings->monitor);
    variant->batch = batch;
    variant->estimate = fmin(variant->estimate, seconds);
    tl_monitor_unlock(settings->monitor);
    return TL_OK;
}

/* A thread that never rests is the caller's own, and slows every function alike. */
static void await_quiet(round_schedule *s)
{
    if (s->failed_waits == MAX_FAILED_WAITS)
        return;
    s->failed_waits = tl_await_quiet(QUIET_SECONDS) ? 0 : s->failed_waits + 1;
    if (s->failed_waits == MAX_FAILED_WAITS)
        tl_monitor_note(s->comparer->settings.monitor, NULL,
                        &(tl_note){.is_warning = true,
                                   .text = "another thread of this process keeps running, and "
                                           "may slow the functions that are compared"});
}

/* A first call may compile, so the second gives the estimate. */
static tl_status prepare_function(round_schedule *s, tl_variant *variant, tl_diag *diag)
{
    await_quiet(s);
    TL_TRY(tl_variant_run(variant, 1, &variant->estimate, diag));
    return tl_variant_run(variant, 1, &variant->estimate, diag);
}

/* Two variants are made whatever the time, or there would be nothing to compare. */
static tl_status prepare_all(round_schedule *s, tl_diag *diag)
{
    tl_comparer *comparer = s->comparer;
    double start = tl_now();
    double end =
        comparer->start + PREPARING_SHARE * (tl_comparer_deadline(comparer) - comparer->start);
    for (int i = 0; i < s->running.count; i++) {
        tl_variant *variant = s->running.items[i];
        TL_TRY(tl_monitor_poll(comparer->settings.monitor, diag));
        if (i >= 2 && !variant->function && tl_now() + variant->estimate > end)
            tl_variant_rule_out(comparer, variant, TL_VARIANT_OVER_TIME);
        else if (variant->function)
            TL_TRY(prepare_function(s, variant, diag));
        else
            TL_TRY(tl_variant_prepare(comparer, variant, diag));
        if (tl_variant_runs(variant))
            TL_TRY(calibrate(s, variant, diag));
    }
    s->setup_seconds = tl_now() - start;
    return TL_OK;
}

/* Where code and memory happen to lie can be worth a few percent. So they are made anew, starting
 * from another variant each time, and that luck evens out. */
static tl_status renew(round_schedule *s, int setup, tl_diag *diag)
{
    double start = tl_now();
    TL_EACH_VARIANT (s->comparer, variant)
        tl_executable_destroy(&variant->executable);
    TL_TRY(tl_comparer_move_buffers(s->comparer, diag));
    for (int i = 0; i < s->running.count; i++) {
        TL_TRY(tl_monitor_poll(s->comparer->settings.monitor, diag));
        TL_TRY(tl_variant_prepare(s->comparer, s->running.items[(i + setup) % s->running.count],
                                  diag));
    }
    s->setup_seconds = tl_now() - start;
    list_running(s);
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
        if (variant->function)
            spare = fmax(spare, SAMPLING_SECONDS / (variant->estimate * variant->batch));
        variant->samples_per_round =
            s->comparer->settings.timing.cold ? 1 : 1 + (int)fmin(spare, MAX_SAMPLES_PER_ROUND - 1);
    }
}

/* A sample that is thrown away comes first: it takes back the caches, wakes this variant's threads
 * and outlasts the spinning of another's. */
static tl_status take_turn(round_schedule *s, tl_variant *variant, double *seconds, tl_diag *diag)
{
    const tl_settings *settings = &s->comparer->settings;
    double samples[MAX_SAMPLES_PER_ROUND];
    TL_TRY(tl_monitor_poll(settings->monitor, diag));
    if (variant->function)
        await_quiet(s);
    double awake = tl_now() + (variant->function ? WAKING_SECONDS : 0);
    if (settings->timing.cold)
        TL_TRY(tl_engine_flush(variant->engine, diag));
    else if (variant->estimate * variant->batch < TL_LEAD_IN_SECONDS)
        do
            TL_TRY(tl_variant_run(variant, variant->batch, seconds, diag));
        while (tl_now() < awake);
    for (int i = 0; i < variant->samples_per_round; i++)
        TL_TRY(tl_variant_run(variant, variant->batch, &samples[i], diag));
    *seconds = tl_sort_for_median(samples, variant->samples_per_round) / variant->batch;
    return TL_OK;
}

static tl_status run_round(round_schedule *s, int rotation, tl_diag *diag)
{
    const tl_settings *settings = &s->comparer->settings;
    tl_load_reading before = tl_load_read();
    for (int i = 0; i < s->running.count; i++) {
        int number = s->order[(i + rotation) % s->running.count];
        TL_TRY(take_turn(s, s->running.items[number], &s->seconds[number], diag));
    }
    s->round_seconds = tl_now() - before.seconds;
    bool added = true;
    tl_monitor_lock(settings->monitor);
    tl_load_add(&s->comparer->load, before);
    for (int i = 0; i < s->running.count; i++)
        added &= tl_samples_add(&s->running.items[i]->times, s->seconds[i]);
    tl_monitor_unlock(settings->monitor);
    s->rounds++;
    int total = s->rounds <= s->min_rounds ? s->min_rounds : 0;
    for (int i = 0; i < s->running.count; i++)
        tl_monitor_sample(settings->monitor,
                          &(tl_progress){"execution", s->running.items[i]->name, s->rounds, total,
                                         .seconds = s->seconds[i]});
    return added ? TL_OK : tl_fail_memory(diag);
}

static bool is_fixed(const round_schedule *s)
{
    return s->comparer->settings.timing.iterations != TL_ITERATIONS_AUTO;
}

/* Whether no more rounds may follow, after something that takes that long. */
static bool must_stop(const round_schedule *s, double seconds)
{
    if (is_fixed(s))
        return s->rounds == s->min_rounds;
    return s->rounds >= TL_MAX_ITERATIONS ||
           (s->rounds > 0 &&
            tl_now() + seconds + s->round_seconds > tl_comparer_deadline(s->comparer));
}

static tl_status run_block(round_schedule *s, tl_diag *diag)
{
    for (int i = 0; i < s->running.count; i++) {
        int other = (int)tl_random_below(&s->random, i + 1);
        s->order[i] = s->order[other];
        s->order[other] = i;
    }
    for (int i = 0; i < s->running.count && !must_stop(s, 0); i++)
        TL_TRY(run_round(s, i, diag));
    return TL_OK;
}

/* Setups grow with the comparison, but stay shorter than the stretches of its intervals. */
static tl_status run_setup(round_schedule *s, int setup, tl_diag *diag)
{
    double now = tl_now();
    double end =
        now + fmax(SETUP_SECONDS * s->running.count, (now - s->start) / (2 * TL_STRETCHES));
    int due = tl_stretch_start(setup + 1, TL_STRETCHES, s->min_rounds);
    do
        TL_TRY(run_block(s, diag));
    while (!must_stop(s, 0) && (is_fixed(s) ? s->rounds < due : tl_now() < end));
    return TL_OK;
}

typedef enum { UNCLEAR, WIDE, SETTLED } ratio_state;

static ratio_state state_of(tl_ratio ratio, double threshold)
{
    if (threshold > 0)
        return tl_gate_outcome_of(ratio.interval, threshold - 1) == TL_GATE_UNCLEAR ? UNCLEAR
                                                                                    : SETTLED;
    if (!tl_ratio_is_conclusive(ratio))
        return UNCLEAR;
    /* Stopping as soon as an interval leaves out 1 would bias it, so its width counts too. */
    double reach = log(ratio.interval.high / ratio.interval.low) / 2;
    return reach > fmax(NARROW_INTERVAL, fabs(log(ratio.ratio)) / 5) ? WIDE : SETTLED;
}

static ratio_state worst_state(const round_schedule *s)
{
    ratio_state worst = SETTLED;
    for (int i = 1; i < s->running.count && s->running.items[i]->step == 0; i++) {
        tl_ratio ratio;
        if (!tl_variant_ratio(s->comparer, s->running.items[i], s->running.items[0], &ratio))
            return UNCLEAR;
        ratio_state state = state_of(ratio, s->comparer->axes->threshold);
        worst = state < worst ? state : worst;
    }
    return worst;
}

static double patience_of(const tl_comparer *comparer)
{
    if (comparer->settings.timing.max_seconds > 0)
        return comparer->settings.timing.max_seconds;
    return comparer->axes->patience_seconds > 0 ? comparer->axes->patience_seconds
                                                : PATIENCE_SECONDS;
}

static bool is_finished(const round_schedule *s, int setups)
{
    if (must_stop(s, 0) || is_fixed(s) || s->rounds < s->min_rounds)
        return must_stop(s, 0);
    double seconds = tl_now() - s->start;
    if (seconds >= patience_of(s->comparer))
        return true;
    if (setups < TL_STRETCHES && seconds < SETTLING_SECONDS)
        return false;
    ratio_state state = worst_state(s);
    bool has_time =
        s->comparer->settings.timing.max_seconds > 0 || seconds < WIDE_SECONDS * s->running.count;
    return state == SETTLED || (state == WIDE && !has_time);
}

static tl_status run_setups(round_schedule *s, tl_diag *diag)
{
    double renewing = 0;
    for (int setup = 0; s->running.count > 0; setup++) {
        TL_TRY(run_setup(s, setup, diag));
        if (is_finished(s, setup + 1))
            break;
        double allowed = RENEWAL_SHARE * (patience_of(s->comparer) + tl_now() - s->start);
        double owed = fmax(0, s->min_rounds - s->rounds) * s->round_seconds;
        if (!s->comparer->functions_name && renewing + s->setup_seconds < allowed &&
            !must_stop(s, 2 * s->setup_seconds + owed)) {
            TL_TRY(renew(s, setup + 1, diag));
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
    TL_TRY(prepare_all(&s, diag));
    if (!comparer->functions_name) /* the caller has asked for each one's time */
        tl_comparer_trim(comparer, 1);
    list_running(&s);
    share_rounds(&s);
    s.min_rounds = tl_comparer_min_rounds(comparer, s.running.count);
    s.start = tl_now();
    tl_monitor_lock(comparer->settings.monitor);
    tl_load_start(&comparer->load);
    tl_monitor_unlock(comparer->settings.monitor);
    TL_TRY(run_setups(&s, diag));
    tl_monitor_lock(comparer->settings.monitor);
    tl_load_stop(&comparer->load);
    tl_monitor_unlock(comparer->settings.monitor);
    return TL_OK;
}
