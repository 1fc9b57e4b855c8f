/* Which variants can run, in the memory and the time that there is. */
#include <float.h>
#include <string.h>

#include "bench/compare/comparer.h"
#include "driver/limits.h"
#include "ir/print.h"
#include "support/clock.h"
#include "support/digest.h"
#include "support/integer.h"

#define PASSES_BUDGET_SECONDS 30.0
#define NAMED_BUDGET_SECONDS 120.0
#define OPTIMIZATION_SECONDS 0.03 /* for sampling one pipeline */
#define OPTIMIZATION_SHARE 0.1    /* of the budget, for sampling them all */
#define CLOSING_SHARE 0.03 /* of --max-time, for a last round that runs late and the report */
#define MODEL_SLACK 2.0    /* an estimate is rough, so a near miss gets a first run */
#define CLOSE_RIVAL 3.0    /* times the fastest: worth any wait */

enum { MIN_ROUNDS = 10 };

int tl_comparer_running(const tl_comparer *comparer)
{
    int count = 0;
    TL_EACH_VARIANT (comparer, variant)
        count += tl_variant_runs(variant);
    return count;
}

const tl_variant *tl_comparer_baseline(const tl_comparer *comparer)
{
    TL_EACH_VARIANT (comparer, variant)
        if (tl_variant_runs(variant))
            return variant;
    return NULL;
}

double tl_comparer_deadline(const tl_comparer *comparer)
{
    const tl_timing *timing = &comparer->settings.timing;
    return timing->max_seconds > 0 && timing->iterations == TL_ITERATIONS_AUTO
               ? comparer->start + (1 - CLOSING_SHARE) * timing->max_seconds
               : INFINITY;
}

double tl_comparer_budget(const tl_comparer *comparer)
{
    if (comparer->settings.timing.max_seconds > 0)
        return fmin(comparer->settings.timing.max_seconds,
                    tl_comparer_deadline(comparer) - tl_now());
    return comparer->weighs_passes ? PASSES_BUDGET_SECONDS : NAMED_BUDGET_SECONDS;
}

int tl_comparer_min_rounds(const tl_comparer *comparer, int variants)
{
    if (comparer->settings.timing.iterations != TL_ITERATIONS_AUTO)
        return comparer->settings.timing.iterations;
    int for_interval = (int)ceil(log2(2 * fmax(1, variants - 1) / TL_COMPARISON_ALPHA));
    return (int)tl_round_up(tl_max(MIN_ROUNDS, for_interval), tl_max(1, variants));
}

void tl_variant_rule_out(const tl_comparer *comparer, tl_variant *variant, tl_variant_status status)
{
    tl_executable_destroy(&variant->executable);
    tl_monitor_lock(comparer->settings.monitor);
    variant->status = status;
    tl_monitor_unlock(comparer->settings.monitor);
}

void tl_comparer_trim(tl_comparer *comparer, double slack)
{
    for (;;) {
        tl_variant *slowest = NULL;
        double round = 0, fastest = INFINITY;
        TL_EACH_VARIANT (comparer, variant) {
            if (!tl_variant_runs(variant))
                continue;
            round += variant->estimate * (variant->estimate < TL_LEAD_IN_SECONDS ? 2 : 1);
            fastest = fmin(fastest, variant->estimate);
            bool is_needed = comparer->weighs_passes && variant == comparer->variants.items;
            if (!is_needed && (!slowest || variant->estimate > slowest->estimate))
                slowest = variant;
        }
        /* Asking for many rounds is asking to wait, and costs no variant its place. */
        double rounds =
            fmin(tl_comparer_min_rounds(comparer, tl_comparer_running(comparer)), 2 * MIN_ROUNDS);
        if (!slowest || round * rounds <= slack * tl_comparer_budget(comparer) ||
            slowest->estimate <= CLOSE_RIVAL * fastest)
            return;
        tl_variant_rule_out(comparer, slowest, TL_VARIANT_OVER_TIME);
    }
}

static tl_status optimize(const tl_comparer *comparer, const tl_variant *variant, tl_diag *diag)
{
    tl_timed_pipeline *plan = variant->plan;
    double share = OPTIMIZATION_SHARE * tl_comparer_budget(comparer) / comparer->plans.count;
    if (plan->optimized.graph)
        return TL_OK;
    if (variant->step > 0)
        return tl_optimized_ensure(&plan->optimized, diag);
    tl_sampler sampler = {
        .run = tl_timed_pipeline_trial,
        .subject = plan,
        .part_count = plan->optimized.pipeline.count,
        .activity = "optimization",
        .name = variant->name,
        .timing = {.iterations = TL_ITERATIONS_AUTO,
                   .max_seconds = fmin(OPTIMIZATION_SECONDS, fmax(share, DBL_MIN))},
        .monitor = comparer->settings.monitor};
    return tl_sampler_run(&sampler, &plan->series, diag);
}

static tl_status write_plan(FILE *out, const void *content, tl_diag *diag)
{
    (void)diag;
    const tl_graph *graph = content;
    tl_print_graph(out, graph);
    for (int i = 0; i < graph->nodes.count; i++)
        fprintf(out, " %d", (int)graph->nodes.items[i]->type);
    return TL_OK;
}

static tl_status digest_plan(tl_variant *variant, tl_diag *diag)
{
    tl_arena arena = {0};
    const char *text;
    tl_status status =
        tl_text_capture(&arena, write_plan, variant->plan->optimized.graph, &text, diag);
    if (status == TL_OK)
        variant->plan_digest = tl_digest(0, text, strlen(text));
    tl_arena_release(&arena);
    return status;
}

/* Optimizes a variant unless its plan is known, and finds an earlier one with that plan. */
static tl_status find_same(const tl_comparer *comparer, tl_variant *variant,
                           const tl_variant **same, tl_diag *diag)
{
    const tl_variant *first = comparer->variants.items;
    *same = NULL;
    if (variant->step == first->plan->optimized.pipeline.count && variant->step > 0)
        *same = first;
    else if (variant->step > 0 && !first->plan->states[variant->step].changed)
        *same = tl_variant_timed(variant - 1);
    if (*same)
        return TL_OK;
    TL_TRY(optimize(comparer, variant, diag));
    TL_TRY(digest_plan(variant, diag));
    for (const tl_variant *other = first; other < variant && !*same; other++)
        if (!other->same_as && other->compared == variant->compared &&
            other->engine == variant->engine && other->plan_digest == variant->plan_digest)
            *same = other;
    return TL_OK;
}

static tl_variant_status judge_alone(const tl_variant *variant, tl_diag *why_not)
{
    const tl_optimized *optimized = &variant->plan->optimized;
    if (tl_check_precision(optimized->graph->dtype, variant->engine, why_not) != TL_OK)
        return TL_VARIANT_UNSUPPORTED;
    if (tl_check_memory(optimized, variant->engine, 1, why_not) != TL_OK)
        return TL_VARIANT_OVER_MEMORY;
    return tl_check_time(optimized, variant->engine, why_not) != TL_OK ? TL_VARIANT_OVER_TIME
                                                                       : TL_VARIANT_OK;
}

static double list_bytes(const tl_node_list *nodes)
{
    double bytes = 0;
    for (int i = 0; i < nodes->count; i++)
        bytes += tl_node_bytes(nodes->items[i]);
    return bytes;
}

/* All that run hold their working memory at once. */
static void trim_to_memory(tl_comparer *comparer)
{
    for (;;) {
        tl_variant *largest = NULL;
        const tl_compared_program *counted = NULL;
        double total = 0, shared = 0; /* the second, by the variants of that program */
        TL_EACH_VARIANT (comparer, variant) {
            if (!tl_variant_runs(variant))
                continue;
            const tl_graph *graph = variant->plan->optimized.graph;
            double peak = variant->plan->optimized.cost.peak_bytes;
            double ends = list_bytes(&graph->inputs) + list_bytes(&graph->outputs);
            shared = variant->compared == counted ? shared : 0;
            total += peak - fmin(ends, shared);
            shared = fmax(ends, shared);
            if (counted && (!largest || peak >= largest->plan->optimized.cost.peak_bytes))
                largest = variant;
            counted = variant->compared;
        }
        if (!largest || total <= comparer->settings.memory_limit)
            return;
        tl_variant_rule_out(comparer, largest, TL_VARIANT_OVER_MEMORY);
    }
}

tl_status tl_comparer_admit(tl_comparer *comparer, tl_diag *diag)
{
    const tl_variant *first = comparer->variants.items;
    TL_EACH_VARIANT (comparer, variant) {
        comparer->current_source = variant->compared->source;
        const tl_variant *same;
        TL_TRY(find_same(comparer, variant, &same, diag));
        tl_monitor_lock(comparer->settings.monitor);
        variant->same_as = same;
        if (!same) {
            variant->estimate =
                tl_estimate_seconds(&variant->plan->optimized.cost.work, variant->engine);
            variant->status = judge_alone(variant, diag);
        }
        tl_monitor_unlock(comparer->settings.monitor);
        if (variant == first && comparer->weighs_passes && variant->status != TL_VARIANT_OK)
            return TL_ERR_INPUT;
    }
    if (tl_comparer_running(comparer) == 0)
        return TL_ERR_INPUT; /* with the last one's reason */
    tl_comparer_trim(comparer, MODEL_SLACK);
    trim_to_memory(comparer);
    return TL_OK;
}
