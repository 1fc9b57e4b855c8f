#include "results/gate/verdict.h"

#include <string.h>

const char *const tl_gate_outcome_names[] = {"", "passed", "unclear", "tripped", NULL};
const char *const tl_gate_method_names[] = {"", "identical", "raced", "recorded", NULL};

tl_gate_outcome tl_gate_outcome_of(tl_interval ratio, double max_regression)
{
    if (ratio.low > 1 + max_regression)
        return TL_GATE_TRIPPED;
    return ratio.high <= 1 + max_regression ? TL_GATE_PASSED : TL_GATE_UNCLEAR;
}

void tl_gate_add(tl_arena *arena, tl_gate_verdict *verdict, tl_gate_comparison comparison)
{
    comparison.outcome = tl_gate_outcome_of(comparison.ratio_interval, verdict->max_regression);
    comparison.tripped = comparison.outcome == TL_GATE_TRIPPED;
    TL_PUSH(arena, verdict->comparisons, comparison);
    verdict->tripped |= comparison.tripped;
    if (comparison.outcome > verdict->outcome)
        verdict->outcome = comparison.outcome;
}

void tl_gate_note(tl_arena *arena, tl_gate_verdict *verdict, const char *note)
{
    for (int i = 0; i < verdict->notes.count; i++)
        if (strcmp(verdict->notes.items[i], note) == 0)
            return;
    TL_PUSH(arena, verdict->notes, note);
}

static double median_of(const tl_variant_result *variant)
{
    return tl_execution_or_blank(variant->execution)->times.median_ms;
}

tl_gate_comparison tl_gate_raced(tl_arena *arena, const tl_comparison *comparison, int variant)
{
    const tl_variant_result *first = comparison->variants.items, *now = &first[variant];
    bool is_timed = first->execution && now->execution;
    tl_gate_comparison raced = {.of = {now->name, now->dtype, now->backend},
                                .baseline_ms = median_of(first),
                                .ratio = is_timed ? now->speed.ratio : NAN,
                                .ratio_interval = is_timed ? now->speed.ratio_ci95 : TL_NO_INTERVAL,
                                .method = TL_GATE_RACED,
                                .reason = "",
                                .rounds = comparison->rounds};
    if (now->execution)
        TL_PUSH(arena, raced.medians_ms, median_of(now));
    return raced;
}

const tl_gate_verdict *tl_gate_variants(tl_arena *arena, const tl_comparison *comparison,
                                        double max_regression)
{
    tl_gate_verdict verdict = {comparison->variants.items->name, max_regression,
                               .outcome = TL_GATE_PASSED};
    for (int i = 1; i < comparison->variants.count; i++)
        tl_gate_add(arena, &verdict, tl_gate_raced(arena, comparison, i));
    return tl_arena_copy(arena, &verdict, 1, sizeof verdict);
}

tl_status tl_gate_status(const tl_gate_verdict *verdict, bool fails_unclear, tl_diag *diag)
{
    if (!verdict->tripped && !(verdict->outcome == TL_GATE_UNCLEAR && fails_unclear))
        return TL_OK;
    int count = 0;
    for (int i = 0; i < verdict->comparisons.count; i++)
        count += verdict->comparisons.items[i].outcome == verdict->outcome;
    return tl_fail(
        diag, TL_ERR_REGRESSION, "%s: %d of %d %sslower than the baseline '%s' by more than %g%%",
        verdict->tripped ? "regression" : "unclear", count, verdict->comparisons.count,
        verdict->tripped ? "" : "may be ", verdict->baseline, 100 * verdict->max_regression);
}
