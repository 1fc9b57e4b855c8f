/* Matches each result with the baseline's, and picks the way to compare them. */
#include "results/gate/gate.h"

#include <string.h>

#include "results/gate/differences.h"
#include "results/gate/recorded.h"
#include "results/identity.h"
#include "support/map.h"

typedef struct {
    tl_recorded_trial figures;
    tl_gate_differences differences;
    tl_gate_comparison comparison;
} gate_trial;

typedef TL_LIST(gate_trial) gate_trials;

static const char *key_of(tl_arena *arena, const tl_figure *figure)
{
    return tl_arena_printf(arena, "%s\n%s\n%s", tl_current_id(arena, figure->result), figure->dtype,
                           figure->backend);
}

/* Each counts for more than all that follow it. */
static int likeness(const tl_figure *a, const tl_figure *b)
{
    const tl_timing_summary *one = &a->result->timing, *other = &b->result->timing;
    return 4 * (one->cold == other->cold && one->contexts == other->contexts) +
           2 * (strcmp(a->device, b->device) == 0) + tl_same_benchmark(a->result, b->result);
}

/* The newest of those that are most like it. */
static const tl_figure *find_baseline(const tl_figures *candidates, const tl_figure *now)
{
    const tl_figure *best = candidates->items;
    for (int i = 1; i < candidates->count; i++)
        if (likeness(&candidates->items[i], now) >= likeness(best, now))
            best = &candidates->items[i];
    return best;
}

static gate_trials match(tl_arena *arena, const tl_gate *gate, tl_results results,
                         tl_figures *missing)
{
    tl_figure_groups cases =
        tl_figures_group(arena, tl_figures_timed(arena, gate->baseline), key_of);
    tl_map by_case = {0};
    for (int i = 0; i < cases.count; i++) {
        const char *key = key_of(arena, cases.items[i].items);
        *tl_map_slot(arena, &by_case, key, strlen(key)) = &cases.items[i];
    }
    gate_trials matched = {0};
    tl_figures figures = tl_figures_timed(arena, results);
    for (int i = 0; i < figures.count; i++) {
        const tl_figure *now = &figures.items[i];
        const char *key = key_of(arena, now);
        const tl_figures *candidates = tl_map_get(&by_case, key, strlen(key));
        if (!candidates) {
            TL_PUSH(arena, *missing, *now);
            continue;
        }
        const tl_figure *baseline = find_baseline(candidates, now);
        TL_PUSH(arena, matched,
                (gate_trial){{.now = *now, .baseline = *baseline, .best = *now},
                             .differences = tl_gate_differences_between(arena, baseline, now)});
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

static const tl_gate_difference *difference_in(const gate_trial *trial,
                                               tl_gate_difference_kind kind)
{
    for (int i = 0; i < trial->differences.count; i++)
        if (trial->differences.items[i].kind == kind)
            return &trial->differences.items[i];
    return NULL;
}

static bool records_its_build(const tl_result *result)
{
    const tl_environment *environment = result->heading.environment;
    return result->settings && *result->settings->inputs_digest && *result->program &&
           environment && *environment->build;
}

/* Empty if the records do not rule it out. */
static const char *why_not_race(tl_arena *arena, const tl_gate *gate, const gate_trial *trial)
{
    const tl_gate_difference *difference = difference_in(trial, TL_DIFFERS_IN_MEANING);
    difference = difference ? difference : difference_in(trial, TL_DIFFERS_IN_SYSTEM);
    if (!gate->race)
        return gate->is_on_ranks ? "nothing is run again under --mpi"
               : gate->remeasure ? "--recorded asks for them"
                                 : "both results are saved ones";
    if (difference && difference->kind == TL_DIFFERS_IN_MEANING)
        return "the two are timed in different ways";
    if (difference)
        return tl_arena_printf(arena, "the baseline is from another %s", difference->what);
    if (!records_its_build(trial->figures.baseline.result) ||
        !records_its_build(trial->figures.now.result))
        return "the baseline does not record its build and settings";
    return "";
}

/* Leaves the times of a recorded comparison for later, since those are measured in turns. */
static tl_status compare(tl_arena *arena, const tl_gate *gate, gate_trial *trial, tl_diag *diag)
{
    const tl_figure *now = &trial->figures.now;
    tl_gate_comparison *comparison = &trial->comparison;
    *comparison = (tl_gate_comparison){.method = TL_GATE_RECORDED,
                                       .reason = why_not_race(arena, gate, trial),
                                       .rounds = TL_UNKNOWN};
    if (*comparison->reason)
        return TL_OK;
    if (trial->differences.count == 0) {
        comparison->method = TL_GATE_IDENTICAL;
        comparison->baseline_ms = now->median_ms;
        comparison->ratio = comparison->ratio_interval.low = comparison->ratio_interval.high = 1;
        TL_PUSH(arena, comparison->medians_ms, now->median_ms);
        return TL_OK;
    }
    tl_comparison *race = NULL;
    TL_TRY(gate->race(&trial->figures.baseline, now, 1 + gate->max_regression, gate->context, arena,
                      &race, &comparison->reason, diag));
    if (race)
        *comparison = tl_gate_raced(arena, race, 1);
    return TL_OK;
}

static void add_notes(tl_arena *arena, tl_gate_verdict *verdict, const gate_trial *trial)
{
    for (int i = 0; i < trial->differences.count; i++) {
        const tl_gate_difference *in = &trial->differences.items[i];
        const char *note = tl_arena_printf(arena, "the baseline is from another %s", in->what);
        if (*in->then)
            note = tl_arena_printf(arena, "%s: %s, not %s", note, in->then, in->now);
        if (in->kind == TL_DIFFERS_IN_MEANING)
            note = tl_arena_printf(arena, "%s; such times cannot be compared", note);
        tl_gate_note(arena, verdict, note);
    }
    if (trial->comparison.method != TL_GATE_RECORDED)
        return;
    if (tl_figure_was_busy(&trial->figures.baseline))
        tl_gate_note(arena, verdict, "the machine was busy while the baseline was timed");
    if (tl_figure_was_busy(&trial->figures.best))
        tl_gate_note(arena, verdict, "the machine was busy while the new result was timed");
}

static tl_gate_case case_of(const tl_figure *figure)
{
    return (tl_gate_case){figure->id, figure->dtype, figure->backend};
}

static void add_trial(tl_arena *arena, tl_gate_verdict *verdict, const gate_trial *trial)
{
    tl_gate_comparison comparison = trial->comparison;
    comparison.of = case_of(&trial->figures.now);
    if (difference_in(trial, TL_DIFFERS_IN_MEANING)) {
        comparison.baseline_ms = trial->figures.baseline.median_ms;
        TL_PUSH(arena, comparison.medians_ms, trial->figures.now.median_ms);
        comparison.ratio = trial->figures.now.median_ms / comparison.baseline_ms;
        comparison.ratio_interval = TL_NO_INTERVAL;
    } else if (comparison.method == TL_GATE_RECORDED) {
        tl_recorded_describe(&trial->figures, &comparison);
    }
    tl_gate_add(arena, verdict, comparison);
    add_notes(arena, verdict, trial);
}

tl_status tl_gate_check(tl_arena *arena, const tl_gate *gate, tl_results results,
                        const tl_gate_verdict **verdict, tl_diag *diag)
{
    *verdict = NULL;
    tl_figures missing = {0};
    gate_trials all = match(arena, gate, results, &missing);
    if (all.count == 0)
        return fail_unmatched(arena, gate, missing, diag);
    TL_LIST(tl_recorded_trial *) recorded = {0};
    for (gate_trial *trial = all.items; trial < TL_END(all); trial++) {
        TL_TRY(compare(arena, gate, trial, diag));
        if (trial->comparison.method == TL_GATE_RECORDED &&
            !difference_in(trial, TL_DIFFERS_IN_MEANING))
            TL_PUSH(arena, recorded, &trial->figures);
    }
    TL_TRY(tl_recorded_settle(arena, gate, recorded.items, recorded.count, diag));

    tl_gate_verdict found = {tl_text_copy(arena, gate->name),
                             .max_regression = gate->max_regression};
    for (int i = 0; i < all.count; i++)
        add_trial(arena, &found, &all.items[i]);
    for (int i = 0; i < missing.count; i++)
        TL_PUSH(arena, found.missing, case_of(&missing.items[i]));
    *verdict = tl_arena_copy(arena, &found, 1, sizeof found);
    return tl_gate_status(&found, gate->fails_unclear, diag);
}
