/* Two measurements differ by more than either's interval says, since the machine's load changes
 * between them. A suspect is therefore measured several times, seconds apart, and is cleared by any
 * one that is fast enough. */
#include "results/gate/recorded.h"

#include <string.h>

#include "support/clock.h"
#include "support/sorting.h"

enum {
    BLATANT_RATIO = 5,      /* is not noise */
    SHORT_MEASUREMENTS = 3, /* for such a ratio, and for one that is only unclear */
};

static void add_measurement(tl_arena *arena, tl_recorded_trial *trial, const tl_figure *figure)
{
    bool is_first = trial->medians_ms.count == 0;
    if (figure->high_ms < trial->best.high_ms)
        trial->best = *figure;
    trial->lowest = is_first ? figure->low_ms : fmin(trial->lowest, figure->low_ms);
    TL_PUSH(arena, trial->medians_ms, figure->median_ms);
}

/* The baseline is a single measurement, and may have been a lucky one. The interval allows it as
 * much luck as the best of these had against their median. */
static tl_interval interval_of(const tl_recorded_trial *trial)
{
    double sorted[TL_GATE_MEASUREMENTS];
    memcpy(sorted, trial->medians_ms.items, (size_t)trial->medians_ms.count * sizeof *sorted);
    double typical = tl_sort_for_median(sorted, trial->medians_ms.count);
    return (tl_interval){trial->lowest / trial->baseline.high_ms / (typical / sorted[0]),
                         trial->best.high_ms / trial->baseline.low_ms};
}

static bool needs_more(const tl_gate *gate, const tl_recorded_trial *trial)
{
    tl_interval ratio = interval_of(trial);
    tl_gate_outcome outcome = tl_gate_outcome_of(ratio, gate->max_regression);
    if (trial->medians_ms.count < SHORT_MEASUREMENTS)
        return outcome != TL_GATE_PASSED;
    return outcome == TL_GATE_TRIPPED && ratio.low <= BLATANT_RATIO * (1 + gate->max_regression);
}

static tl_status wait_for(const tl_gate *gate, double seconds, tl_diag *diag)
{
    for (double end = tl_now() + seconds; tl_now() < end && !tl_cancelled(gate->cancel);)
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    return tl_cancelled(gate->cancel) ? tl_fail(diag, TL_INTERRUPTED, "interrupted") : TL_OK;
}

static tl_status measure_again(tl_arena *arena, const tl_gate *gate, tl_recorded_trial *trial,
                               tl_diag *diag)
{
    tl_result *again;
    TL_TRY(gate->remeasure(trial->now.result, gate->context, arena, &again, diag));
    for (int i = 0; i < again->backends.count; i++) {
        tl_figure figure = tl_figure_of(again, &again->backends.items[i]);
        if (figure.median_ms > 0 && strcmp(figure.backend, trial->now.backend) == 0) {
            add_measurement(arena, trial, &figure);
            return TL_OK;
        }
    }
    return tl_fail(diag, TL_ERR_BACKEND, "'%s' could not be measured again on %s", trial->now.id,
                   trial->now.backend);
}

tl_status tl_recorded_settle(tl_arena *arena, const tl_gate *gate, tl_recorded_trial **trials,
                             int count, tl_diag *diag)
{
    for (int i = 0; i < count; i++)
        add_measurement(arena, trials[i], &trials[i]->now);
    for (int round = 1; round < TL_GATE_MEASUREMENTS && gate->remeasure; round++) {
        double pause = round * gate->pause_seconds;
        for (int i = 0; i < count; i++) {
            if (!needs_more(gate, trials[i]))
                continue;
            TL_TRY(wait_for(gate, pause, diag));
            TL_TRY(measure_again(arena, gate, trials[i], diag));
            pause = 0;
        }
    }
    return TL_OK;
}

void tl_recorded_describe(const tl_recorded_trial *trial, tl_gate_comparison *comparison)
{
    comparison->baseline_ms = trial->baseline.median_ms;
    comparison->medians_ms = trial->medians_ms;
    comparison->ratio = trial->best.median_ms / trial->baseline.median_ms;
    comparison->ratio_interval = interval_of(trial);
}
