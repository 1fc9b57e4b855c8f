/* Samples of one measurement share their buffers, their code's place in memory and the machine's
 * mood, so two measurements differ by more than either's interval says. A suspect is therefore
 * measured several times, seconds apart, and is cleared by any one that is fast enough. */
#include "results/gate.h"

#include <inttypes.h>
#include <string.h>

#include "support/clock.h"
#include "support/map.h"
#include "support/sorting.h"

/* So large a ratio is not noise, and needs only so many measurements. */
enum { BLATANT_RATIO = 5, BLATANT_MEASUREMENTS = 3 };

typedef struct {
    tl_figure now, baseline;
    double medians[TL_GATE_MEASUREMENTS];
    int count;
    double lowest, highest; /* of the measurements' intervals */
} gate_trial;

typedef TL_LIST(gate_trial) gate_trials;

typedef struct {
    double ratio, low, high;
} estimate;

static void add_measurement(gate_trial *trial, const tl_figure *figure)
{
    trial->medians[trial->count++] = figure->median_ms;
    trial->lowest = fmin(trial->lowest, figure->low_ms);
    trial->highest = fmax(trial->highest, figure->high_ms);
}

/* The baseline is a single measurement, and may have been a lucky one. The interval allows it as
 * much luck as the best of these had against their median. */
static estimate estimate_ratio(const gate_trial *trial)
{
    double sorted[TL_GATE_MEASUREMENTS];
    memcpy(sorted, trial->medians, sizeof sorted);
    double typical = tl_sort_for_median(sorted, trial->count), drift = typical / sorted[0];
    return (estimate){.ratio = typical / trial->baseline.median_ms,
                      .low = trial->lowest / trial->baseline.high_ms / drift,
                      .high = trial->highest / trial->baseline.low_ms * drift};
}

static bool is_past(const tl_gate *gate, const gate_trial *trial)
{
    return estimate_ratio(trial).low > 1 + gate->max_regression;
}

static bool is_undecided(const tl_gate *gate, const gate_trial *trial)
{
    bool blatant = trial->count >= BLATANT_MEASUREMENTS &&
                   estimate_ratio(trial).low > BLATANT_RATIO * (1 + gate->max_regression);
    return is_past(gate, trial) && !blatant;
}

static tl_status wait_for(const tl_gate *gate, double seconds, tl_diag *diag)
{
    for (double end = tl_now() + seconds; tl_now() < end && !tl_cancelled(gate->cancel);)
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    return tl_cancelled(gate->cancel) ? tl_fail(diag, TL_INTERRUPTED, "interrupted") : TL_OK;
}

static tl_status measure_again(tl_arena *arena, const tl_gate *gate, gate_trial *trial,
                               tl_diag *diag)
{
    tl_result *again;
    TL_TRY(gate->remeasure(trial->now.result, gate->context, arena, &again, diag));
    for (int i = 0; i < again->backends.count; i++) {
        tl_figure figure = tl_figure_of(again, &again->backends.items[i]);
        if (figure.median_ms > 0 && strcmp(figure.backend, trial->now.backend) == 0) {
            add_measurement(trial, &figure);
            return TL_OK;
        }
    }
    return tl_fail(diag, TL_ERR_BACKEND, "'%s' could not be measured again on %s", trial->now.id,
                   trial->now.backend);
}

static tl_status settle(tl_arena *arena, const tl_gate *gate, gate_trials all, tl_diag *diag)
{
    for (int round = 1; round < TL_GATE_MEASUREMENTS; round++) {
        double pause = round * gate->pause_seconds;
        for (int i = 0; i < all.count; i++) {
            if (!is_undecided(gate, &all.items[i]))
                continue;
            TL_TRY(wait_for(gate, pause, diag));
            TL_TRY(measure_again(arena, gate, &all.items[i], diag));
            pause = 0;
        }
    }
    return TL_OK;
}

/* The newest of the baseline's figures for the case, from the same device if it has one. */
static const tl_figure *find_baseline(const tl_figures *candidates, const tl_figure *now)
{
    for (int i = candidates->count - 1; i >= 0; i--)
        if (strcmp(candidates->items[i].device, now->device) == 0)
            return &candidates->items[i];
    return &candidates->items[candidates->count - 1];
}

static gate_trials match(tl_arena *arena, const tl_gate *gate, tl_results results,
                         tl_figures *missing)
{
    tl_figure_groups cases =
        tl_figures_group(arena, tl_figures_timed(arena, gate->baseline), tl_key_case);
    tl_map by_case = {0};
    for (int i = 0; i < cases.count; i++) {
        const char *key = tl_key_case(arena, cases.items[i].items);
        *tl_map_slot(arena, &by_case, key, strlen(key)) = &cases.items[i];
    }
    gate_trials matched = {0};
    tl_figures figures = tl_figures_timed(arena, results);
    for (int i = 0; i < figures.count; i++) {
        const tl_figure *now = &figures.items[i];
        const char *key = tl_key_case(arena, now);
        const tl_figures *candidates = tl_map_get(&by_case, key, strlen(key));
        if (!candidates) {
            TL_PUSH(arena, *missing, *now);
            continue;
        }
        gate_trial fresh = {
            .now = *now, .baseline = *find_baseline(candidates, now), .lowest = INFINITY};
        add_measurement(&fresh, now);
        TL_PUSH(arena, matched, fresh);
    }
    return matched;
}

static tl_status fail_unmatched(tl_arena *arena, const tl_gate *gate, tl_figures missing,
                                tl_diag *diag)
{
    if (missing.count == 0)
        return tl_fail(diag, TL_ERR_INPUT,
                       "the gate needs a time for execution, and none was taken");
    const tl_figure *wanted = missing.items;
    tl_diag_set(diag, (tl_span){0}, "the baseline '%s' matches nothing: it lacks '%s' (%s, %s)%s",
                gate->name, wanted->id, wanted->dtype, wanted->backend,
                missing.count > 1 ? " and the rest" : "");
    tl_figures known = tl_figures_timed(arena, gate->baseline);
    if (known.count > 0) {
        const tl_figure *newest = &known.items[known.count - 1];
        tl_advise(diag, "results match by id, type and back end; its newest is '%s' (%s, %s)",
                  newest->id, newest->dtype, newest->backend);
    }
    return TL_ERR_INPUT;
}

/* A suite's benchmarks differ from the baseline in the same way, which is noted once. */
static void note_difference(tl_arena *arena, tl_texts *notes, const char *what, const char *then,
                            const char *now)
{
    if (!*then || !*now || strcmp(then, now) == 0)
        return;
    const char *note =
        tl_arena_printf(arena, "the baseline is from another %s: %s, not %s", what, then, now);
    for (int i = 0; i < notes->count; i++)
        if (strcmp(notes->items[i], note) == 0)
            return;
    TL_PUSH(arena, *notes, note);
}

static const char *threads_text(tl_arena *arena, const tl_figure *figure)
{
    int64_t threads = figure->entry->threads;
    return threads > 0 ? tl_arena_printf(arena, "%" PRId64, threads) : "";
}

static void note_differences(tl_arena *arena, tl_texts *notes, const gate_trial *trial)
{
    const tl_figure *then = &trial->baseline, *now = &trial->now;
    note_difference(arena, notes, "device", then->device, now->device);
    note_difference(arena, notes, "number of threads", threads_text(arena, then),
                    threads_text(arena, now));
    note_difference(arena, notes, "strategy", then->result->heading.strategy,
                    now->result->heading.strategy);
}

static tl_gate_case case_of(const tl_figure *figure)
{
    return (tl_gate_case){figure->id, figure->dtype, figure->backend};
}

static tl_gate_comparison comparison_of(tl_arena *arena, const tl_gate *gate,
                                        const gate_trial *trial)
{
    estimate ratio = estimate_ratio(trial);
    tl_gate_comparison comparison = {.of = case_of(&trial->now),
                                     .baseline_ms = trial->baseline.median_ms,
                                     .ratio = ratio.ratio,
                                     .ratio_interval = {ratio.low, ratio.high},
                                     .tripped = is_past(gate, trial)};
    for (int i = 0; i < trial->count; i++)
        TL_PUSH(arena, comparison.medians_ms, trial->medians[i]);
    return comparison;
}

static const tl_gate_verdict *verdict_of(tl_arena *arena, const tl_gate *gate, gate_trials all,
                                         tl_figures missing, bool tripped)
{
    tl_gate_verdict verdict = {.baseline = tl_text_copy(arena, gate->name),
                               .max_regression = gate->max_regression,
                               .tripped = tripped};
    for (int i = 0; i < all.count; i++) {
        TL_PUSH(arena, verdict.comparisons, comparison_of(arena, gate, &all.items[i]));
        note_differences(arena, &verdict.notes, &all.items[i]);
    }
    for (int i = 0; i < missing.count; i++)
        TL_PUSH(arena, verdict.missing, case_of(&missing.items[i]));
    return tl_arena_copy(arena, &verdict, 1, sizeof verdict);
}

tl_status tl_gate_check(tl_arena *arena, const tl_gate *gate, tl_results results,
                        const tl_gate_verdict **verdict, tl_diag *diag)
{
    *verdict = NULL;
    tl_figures missing = {0};
    gate_trials all = match(arena, gate, results, &missing);
    if (all.count == 0)
        return fail_unmatched(arena, gate, missing, diag);
    TL_TRY(settle(arena, gate, all, diag));

    int tripped = 0;
    for (int i = 0; i < all.count; i++)
        tripped += is_past(gate, &all.items[i]);
    *verdict = verdict_of(arena, gate, all, missing, tripped > 0);
    if (tripped == 0)
        return TL_OK;
    return tl_fail(diag, TL_ERR_REGRESSION,
                   "regression: %d of %d slower than the baseline '%s' by more than %g%%", tripped,
                   all.count, gate->name, 100 * gate->max_regression);
}
