/* What the rounds say. */
#include <string.h>

#include "bench/compare/comparer.h"
#include "bench/describe.h"
#include "support/integer.h"
#include "support/sorting.h"

#define MIN_DIFFERENCE 0.02

static bool has_times(const tl_variant *variant)
{
    return variant && tl_variant_runs(tl_variant_timed(variant)) &&
           tl_variant_timed(variant)->times.count > 0;
}

bool tl_variant_ratio(const tl_comparer *comparer, const tl_variant *variant,
                      const tl_variant *other, tl_ratio *ratio)
{
    *ratio = (tl_ratio){NAN, TL_NO_INTERVAL};
    if (!has_times(variant) || !has_times(other))
        return true;
    const tl_samples *ours = &tl_variant_timed(variant)->times;
    const tl_samples *theirs = &tl_variant_timed(other)->times;
    if (ours == theirs) {
        *ratio = (tl_ratio){1, {1, 1}};
        return true;
    }
    return tl_ratio_paired(ours->seconds, theirs->seconds, (int)tl_min(ours->count, theirs->count),
                           TL_COMPARISON_ALPHA / (tl_comparer_running(comparer) - 1), ratio);
}

tl_speed_verdict tl_ratio_verdict(tl_ratio ratio)
{
    if (!tl_interval_is_known(ratio.interval) || fabs(ratio.ratio - 1) < MIN_DIFFERENCE)
        return TL_SAME;
    return ratio.interval.high < 1 ? TL_FASTER : ratio.interval.low > 1 ? TL_SLOWER : TL_SAME;
}

bool tl_ratio_is_conclusive(tl_ratio ratio)
{
    return tl_ratio_verdict(ratio) != TL_SAME ||
           (ratio.interval.low > 1 - MIN_DIFFERENCE && ratio.interval.high < 1 + MIN_DIFFERENCE);
}

static tl_speed_ratio describe_ratio(tl_ratio ratio)
{
    return (tl_speed_ratio){ratio.ratio, ratio.interval,
                            isnan(ratio.ratio) ? TL_UNRANKED : tl_ratio_verdict(ratio),
                            isnan(ratio.ratio)              ? TL_UNANSWERED
                            : tl_ratio_is_conclusive(ratio) ? TL_YES
                                                            : TL_NO};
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
    if (variant->function || tl_ratio_verdict(ratio) == TL_SAME ||
        variant->engine != baseline->engine || variant->compared != baseline->compared)
        return NAN;
    double saved = (ratio.ratio - 1) * tl_samples_median(&baseline->times);
    if (variant->left_out)
        return saved > 0 ? fmax(1, ceil(pass_seconds(baseline->plan, variant->left_out) / saved))
                         : NAN;
    double spent = tl_samples_median(&baseline->plan->series.whole) -
                   tl_samples_median(&variant->plan->series.whole);
    return fmax(1, ceil(spent / saved));
}

typedef struct {
    double ratio;
    int number;
} placed_variant;

/* From the fastest on, a variant shares the rank of the last one to have opened a rank, unless it
 * is clearly slower than that one. */
static bool rank_variants(tl_arena *arena, const tl_comparer *comparer, tl_comparison *comparison)
{
    tl_variant_result *results = comparison->variants.items;
    const tl_variant *variants = comparer->variants.items;
    TL_LIST(placed_variant) order = {0};
    for (int i = 0; i < comparison->variants.count; i++)
        if (!variants[i].same_as && !isnan(results[i].speed.ratio))
            TL_PUSH(arena, order, (placed_variant){results[i].speed.ratio, i});
    if (order.count > 0)
        qsort(order.items, (size_t)order.count, sizeof *order.items, tl_ascending);
    for (int place = 0, opener = 0; place < order.count; place++) {
        tl_ratio ratio;
        if (!tl_variant_ratio(comparer, &variants[order.items[place].number],
                              &variants[order.items[opener].number], &ratio))
            return false;
        opener = tl_ratio_verdict(ratio) == TL_SLOWER ? place : opener;
        results[order.items[place].number].rank = opener + 1;
    }
    for (int i = 0; i < comparison->variants.count; i++)
        results[i].rank = results[tl_variant_timed(&variants[i]) - variants].rank;
    return true;
}

static const tl_execution *execution_of(tl_arena *arena, const tl_variant *timed)
{
    if (!has_times(timed))
        return NULL;
    tl_workload work = timed->function ? (tl_workload){.flops = NAN, .bytes = NAN, .elements = NAN}
                                       : tl_workload_of(&timed->plan->optimized);
    return tl_describe_execution(arena, &timed->times, timed->batch, &work, 1);
}

/* All but its rank. */
static tl_status describe_variant(tl_arena *arena, const tl_comparer *comparer,
                                  const tl_variant *variant, tl_variant_result *described,
                                  tl_diag *diag)
{
    const tl_engine *engine = variant->engine;
    const tl_variant *timed = tl_variant_timed(variant);
    tl_ratio ratio;
    if (!tl_variant_ratio(comparer, variant, tl_comparer_baseline(comparer), &ratio))
        return tl_fail_memory(diag);
    *described = (tl_variant_result){
        .name = tl_text_copy(arena, variant->name),
        .rank = TL_UNKNOWN,
        .status = timed->status,
        .execution = execution_of(arena, timed),
        .speed = describe_ratio(ratio),
        .estimated_ms = 1e3 * timed->estimate,
        .stopped = timed->is_stopped,
        .same_plan = variant->same_as == comparer->variants.items,
        .same_plan_as = tl_text_copy(arena, variant->same_as ? timed->name : NULL),
        .break_even_runs = break_even_runs(comparer, variant, ratio),
        .agrees = isnan(timed->difference) ? TL_UNANSWERED
                  : timed->agrees          ? TL_YES
                                           : TL_NO,
        .difference = timed->difference,
        .fixpoints = tl_describe_rounds(arena, &timed->rounds),
        .verification = tl_describe_verification(arena, &timed->verification),
        .id = "",
        .dtype = "",
        .backend = tl_text_copy(arena, tl_target_show(&engine->target).text),
        .device = tl_text_copy(arena, engine->device.name),
        .threads = tl_engine_is_gpu(engine) ? TL_UNKNOWN : engine->options.threads,
        .left_out = tl_text_copy(arena, variant->left_out),
        .plan.level = ""};
    if (variant->function)
        return TL_OK;
    const tl_program *program = &variant->compared->program;
    described->optimization = tl_describe_optimization(arena, variant->plan);
    described->dtype = tl_dtype_describe(program->module->graph->dtype)->name;
    described->plan = tl_describe_plan(arena, &variant->plan->optimized);
    return tl_program_id(arena, program, &described->id, diag);
}

/* The variant before a step has one pass fewer. */
static tl_status describe_step(tl_arena *arena, const tl_comparer *comparer, const tl_variant *step,
                               tl_comparison *comparison, tl_diag *diag)
{
    const tl_variant *timed = tl_variant_timed(step);
    tl_ratio ratio;
    if (!tl_variant_ratio(comparer, step, step - 1, &ratio))
        return tl_fail_memory(diag);
    TL_PUSH(arena, comparison->cumulative,
            (tl_cumulative_step){
                .pass = step->plan->optimized.pipeline.passes[step->step - 1]->name,
                .changed = timed != tl_variant_timed(step - 1),
                .status = timed->status,
                .median_ms = tl_execution_or_blank(execution_of(arena, timed))->times.median_ms,
                .speed = describe_ratio(ratio)});
    return TL_OK;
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
    comparison->load = tl_describe_load(arena, &comparer->load);
    TL_EACH_VARIANT (comparer, variant) {
        if (variant->step > 0) {
            TL_TRY(describe_step(arena, comparer, variant, comparison, diag));
            continue;
        }
        tl_variant_result described;
        TL_TRY(describe_variant(arena, comparer, variant, &described, diag));
        TL_PUSH(arena, comparison->variants, described);
    }
    if (!rank_variants(arena, comparer, comparison))
        return tl_fail_memory(diag);
    if (!comparer->functions_name)
        return tl_describe_program(arena, &comparer->programs.items[0]->program,
                                   &comparison->heading, diag);
    comparison->heading = tl_describe_function(arena, comparer->functions_name, NULL,
                                               &comparer->settings, &comparer->host);
    return TL_OK;
}
