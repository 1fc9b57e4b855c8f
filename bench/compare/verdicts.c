/* What the rounds say. */
#include <string.h>

#include "bench/compare/comparer.h"
#include "bench/describe.h"
#include "support/integer.h"

#define MIN_DIFFERENCE 0.02

bool tl_variant_ratio(const tl_comparer *comparer, const tl_variant *variant, tl_ratio *ratio)
{
    const tl_variant *baseline = tl_comparer_baseline(comparer);
    *ratio = (tl_ratio){NAN, TL_NO_INTERVAL};
    if (variant->status != TL_VARIANT_OK || variant->times.count == 0)
        return true;
    if (variant == baseline) {
        *ratio = (tl_ratio){1, {1, 1}};
        return true;
    }
    return tl_ratio_paired(variant->times.seconds, baseline->times.seconds,
                           (int)tl_min(variant->times.count, baseline->times.count),
                           TL_COMPARISON_ALPHA / (tl_comparer_running(comparer) - 1), ratio);
}

tl_speed_verdict tl_ratio_verdict(tl_ratio ratio)
{
    if (!tl_interval_is_known(ratio.interval) || fabs(ratio.ratio - 1) < MIN_DIFFERENCE)
        return TL_SAME;
    return ratio.interval.high < 1 ? TL_FASTER : ratio.interval.low > 1 ? TL_SLOWER : TL_SAME;
}

static double pass_seconds(const tl_timed_pipeline *plan, const char *name)
{
    double seconds = 0;
    for (int i = 0; i < plan->series.part_count; i++)
        if (strcmp(plan->optimized.pipeline.passes[i]->name, name) == 0)
            seconds += tl_samples_median(&plan->series.parts[i]);
    return seconds;
}

/* After how many runs the faster of a variant and the baseline has made up for its optimization. */
static double break_even_runs(const tl_comparer *comparer, const tl_variant *variant,
                              tl_ratio ratio)
{
    const tl_variant *baseline = tl_comparer_baseline(comparer);
    if (tl_ratio_verdict(ratio) == TL_SAME || variant->engine != baseline->engine ||
        variant->compared != baseline->compared)
        return NAN;
    double saved = (ratio.ratio - 1) * tl_samples_median(&baseline->times);
    if (variant->left_out)
        return saved > 0 ? fmax(1, ceil(pass_seconds(baseline->plan, variant->left_out) / saved))
                         : NAN;
    double spent = tl_samples_median(&baseline->plan->series.whole) -
                   tl_samples_median(&variant->plan->series.whole);
    return fmax(1, ceil(spent / saved));
}

static int64_t rank_of(const tl_variant_result *variants, int count, int number)
{
    double ratio = variants[number].ratio;
    int64_t rank = 1;
    for (int i = 0; i < count; i++)
        rank += variants[i].ratio < ratio || (variants[i].ratio == ratio && i < number);
    return isnan(ratio) ? TL_UNKNOWN : rank;
}

static const tl_execution *execution_of(tl_arena *arena, const tl_variant *variant)
{
    if (variant->status != TL_VARIANT_OK || variant->times.count == 0)
        return NULL;
    tl_workload work = tl_workload_of(&variant->plan->optimized);
    work.elements = NAN;
    return tl_describe_execution(arena, &variant->times, variant->batch, &work, 1);
}

/* All but its rank. */
static tl_status describe_variant(tl_arena *arena, const tl_comparer *comparer,
                                  const tl_variant *variant, tl_variant_result *described,
                                  tl_diag *diag)
{
    const tl_engine *engine = variant->engine;
    const tl_program *program = &variant->compared->program;
    tl_ratio ratio;
    if (!tl_variant_ratio(comparer, variant, &ratio))
        return tl_fail_memory(diag);
    *described = (tl_variant_result){
        .name = tl_text_copy(arena, variant->name),
        .status = variant->status,
        .execution = execution_of(arena, variant),
        .optimization = tl_describe_optimization(arena, variant->plan),
        .ratio = ratio.ratio,
        .ratio_ci95 = ratio.interval,
        .verdict = isnan(ratio.ratio) ? TL_UNRANKED : tl_ratio_verdict(ratio),
        .estimated_ms = 1e3 * variant->estimate,
        .same_plan = variant->same_plan,
        .break_even_runs = break_even_runs(comparer, variant, ratio),
        .agrees = isnan(variant->difference) ? TL_UNANSWERED
                  : variant->agrees          ? TL_YES
                                             : TL_NO,
        .difference = variant->difference,
        .verification = tl_describe_verification(arena, &variant->verification),
        .dtype = tl_dtype_describe(program->module->graph->dtype)->name,
        .backend = tl_text_copy(arena, tl_target_show(&engine->target).text),
        .device = tl_text_copy(arena, engine->device.name),
        .threads = tl_engine_is_gpu(engine) ? TL_UNKNOWN : engine->options.threads,
        .left_out = tl_text_copy(arena, variant->left_out),
        .plan = tl_describe_plan(arena, &variant->plan->optimized)};
    return tl_program_id(arena, program, &described->id, diag);
}

tl_status tl_comparer_describe(const void *work, tl_arena *arena, tl_document *document,
                               tl_diag *diag)
{
    const tl_comparer *comparer = work;
    const tl_variant *baseline = tl_comparer_baseline(comparer);
    tl_comparison *comparison = document->comparison = TL_NEW(arena, tl_comparison, 1);
    *comparison = (tl_comparison){.baseline = tl_text_copy(arena, baseline ? baseline->name : NULL),
                                  .rounds = baseline ? baseline->times.count : 0,
                                  .confidence = 1 - TL_COMPARISON_ALPHA,
                                  .skipped = tl_describe_skipped(arena, &comparer->runs)};
    TL_EACH_VARIANT (comparer, variant) {
        tl_variant_result described;
        TL_TRY(describe_variant(arena, comparer, variant, &described, diag));
        TL_PUSH(arena, comparison->variants, described);
    }
    for (int i = 0; i < comparison->variants.count; i++)
        comparison->variants.items[i].rank =
            rank_of(comparison->variants.items, comparison->variants.count, i);
    return tl_describe_program(arena, &comparer->programs.items[0]->program, &comparison->heading,
                               diag);
}
