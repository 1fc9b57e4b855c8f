/* What the rounds say. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/compare/contest.h"
#include "bench/json.h"
#include "support/integer.h"

#define LEAST_DIFFERENCE 0.02

bool tl_variant_ratio(const tl_contest *contest, const tl_variant *variant, tl_ratio *ratio)
{
    const tl_variant *baseline = tl_contest_baseline(contest);
    *ratio = (tl_ratio){.ratio = NAN};
    if (variant->status != TL_VARIANT_OK || variant->times.count == 0)
        return true;
    if (variant == baseline) {
        *ratio = (tl_ratio){1, {true, 1, 1}};
        return true;
    }
    return tl_ratio_paired(variant->times.seconds, baseline->times.seconds,
                           (int)tl_min(variant->times.count, baseline->times.count),
                           TL_CONTEST_ALPHA / (tl_contest_running(contest) - 1), ratio);
}

const char *tl_ratio_verdict(tl_ratio ratio)
{
    if (!ratio.interval.known || fabs(ratio.ratio - 1) < LEAST_DIFFERENCE)
        return "same";
    return ratio.interval.high < 1 ? "faster" : ratio.interval.low > 1 ? "slower" : "same";
}

static double pass_seconds(const tl_optimized *optimized, const char *name)
{
    double seconds = 0;
    for (int i = 0; i < optimized->series.part_count; i++)
        if (strcmp(optimized->pipeline.passes[i]->name, name) == 0)
            seconds += tl_samples_median(&optimized->series.parts[i]);
    return seconds;
}

/* After how many runs the faster of a variant and the baseline has made up for its optimization. */
static double break_even_runs(const tl_contest *contest, const tl_variant *variant, tl_ratio ratio)
{
    const tl_variant *baseline = tl_contest_baseline(contest);
    if (strcmp(tl_ratio_verdict(ratio), "same") == 0 || variant->crew != baseline->crew ||
        variant->problem != baseline->problem)
        return NAN;
    double saved = (ratio.ratio - 1) * tl_samples_median(&baseline->times);
    if (variant->left_out)
        return saved > 0
                   ? fmax(1, ceil(pass_seconds(baseline->optimized, variant->left_out) / saved))
                   : NAN;
    double spent = tl_samples_median(&baseline->optimized->series.whole) -
                   tl_samples_median(&variant->optimized->series.whole);
    return fmax(1, ceil(spent / saved));
}

static json_t *rank_json(const tl_ratio *ratios, int count, int number)
{
    if (isnan(ratios[number].ratio))
        return json_null();
    int rank = 1;
    for (int i = 0; i < count; i++)
        rank += ratios[i].ratio < ratios[number].ratio ||
                (ratios[i].ratio == ratios[number].ratio && i < number);
    return json_integer(rank);
}

static json_t *execution_json(const tl_variant *variant)
{
    if (variant->status != TL_VARIANT_OK || variant->times.count == 0)
        return json_null();
    const tl_work *work = &variant->optimized->cost.work;
    double rate = 1e-9 / tl_samples_median(&variant->times);
    return tl_json_merge(tl_stats_json(&variant->times),
                         json_pack("{si so so}", "batch", variant->batch, "gflops",
                                   tl_json_number(rate * work->flops), "gbytes_per_s",
                                   tl_json_number(rate * work->bytes)));
}

static json_t *setup_json(const tl_variant *variant)
{
    const tl_member *member = &variant->crew->members[0];
    const json_t *heading = variant->problem->program.heading;
    json_t *setup = json_pack(
        "{ss ss ss so so ss?}", "id", tl_json_get_text(heading, "id"), "dtype",
        tl_json_get_text(heading, "dtype"), "backend", variant->crew->name, "device",
        tl_json_text(member->device.name), "threads",
        member->target.backend->is_gpu ? json_null() : json_integer(member->options.threads),
        "left_out", variant->left_out);
    return tl_json_merge(setup, tl_optimized_json(variant->optimized));
}

static json_t *variant_json(const tl_contest *contest, const tl_ratio *ratios, int number)
{
    static const char *const statuses[] = {"ok", "over_memory", "over_time", "unsupported",
                                           "wrong"};
    const tl_variant *variant = &contest->variants.items[number];
    tl_ratio ratio = ratios[number];
    json_t *outcome = json_pack(
        "{so so ss so so so so ss? so sb so so so so}", "name", tl_json_text(variant->name), "rank",
        rank_json(ratios, contest->variants.count, number), "status", statuses[variant->status],
        "execution", execution_json(variant), "optimization",
        tl_optimization_json(variant->optimized), "ratio", tl_json_number(ratio.ratio),
        "ratio_ci95", tl_interval_json(ratio.interval, 1), "verdict",
        isnan(ratio.ratio) ? NULL : tl_ratio_verdict(ratio), "estimated_ms",
        tl_json_number(1e3 * variant->estimate), "same_plan", variant->same_plan, "break_even_runs",
        tl_json_number(break_even_runs(contest, variant, ratio)), "agrees",
        isnan(variant->difference) ? json_null() : json_boolean(variant->agrees), "difference",
        tl_json_number(variant->difference), "verification",
        tl_verification_json(&variant->verification));
    return tl_json_merge(outcome, setup_json(variant));
}

json_t *tl_contest_json(const void *work)
{
    const tl_contest *contest = work;
    int count = contest->variants.count;
    tl_ratio *ratios = calloc((size_t)count, sizeof *ratios);
    bool has_ratios = ratios != NULL;
    for (int i = 0; i < count && has_ratios; i++)
        has_ratios = tl_variant_ratio(contest, &contest->variants.items[i], &ratios[i]);
    json_t *variants = has_ratios ? json_array() : NULL;
    for (int i = 0; i < count && variants; i++)
        variants = tl_json_append(variants, variant_json(contest, ratios, i));
    free(ratios);
    const tl_variant *baseline = tl_contest_baseline(contest);
    return tl_json_merge(json_deep_copy(contest->problems.items[0]->program.heading),
                         json_pack("{so si sf so so}", "baseline",
                                   tl_json_text(baseline ? baseline->name : NULL), "rounds",
                                   baseline ? baseline->times.count : 0, "confidence",
                                   1 - TL_CONTEST_ALPHA, "variants", variants, "skipped",
                                   tl_lanes_skipped_json(&contest->lanes)));
}
