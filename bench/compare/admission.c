/* Which variants can run, in the memory and the time that there is. */
#include <string.h>

#include "bench/compare/comparer.h"
#include "driver/limits.h"
#include "ir/print.h"
#include "support/integer.h"

#define PASSES_BUDGET_SECONDS 30.0
#define NAMED_BUDGET_SECONDS 120.0
#define OPTIMIZATION_SECONDS 0.03 /* for sampling one pipeline */
#define MODEL_SLACK 2.0           /* an estimate is rough, so a near miss gets a first run */
#define CLOSE_RIVAL 3.0           /* times the fastest: worth any wait */

enum { MIN_ROUNDS = 10 };

int tl_comparer_running(const tl_comparer *comparer)
{
    int count = 0;
    TL_EACH_VARIANT (comparer, variant)
        count += variant->status == TL_VARIANT_OK;
    return count;
}

const tl_variant *tl_comparer_baseline(const tl_comparer *comparer)
{
    TL_EACH_VARIANT (comparer, variant)
        if (variant->status == TL_VARIANT_OK)
            return variant;
    return NULL;
}

double tl_comparer_budget(const tl_comparer *comparer)
{
    if (comparer->settings.timing.max_seconds > 0)
        return comparer->settings.timing.max_seconds;
    return comparer->weighs_passes ? PASSES_BUDGET_SECONDS : NAMED_BUDGET_SECONDS;
}

int tl_comparer_min_rounds(const tl_comparer *comparer, int variants)
{
    if (comparer->settings.timing.iterations != TL_ITERATIONS_AUTO)
        return comparer->settings.timing.iterations;
    int for_interval = (int)ceil(log2(2 * fmax(1, variants - 1) / TL_COMPARISON_ALPHA));
    return (int)tl_round_up(tl_max(MIN_ROUNDS, for_interval), tl_max(1, variants));
}

static void set_status(const tl_comparer *comparer, tl_variant *variant, tl_variant_status status)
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
            if (variant->status != TL_VARIANT_OK)
                continue;
            round += variant->estimate;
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
        set_status(comparer, slowest, TL_VARIANT_OVER_TIME);
    }
}

static tl_status optimize(const tl_comparer *comparer, const tl_variant *variant, tl_diag *diag)
{
    tl_timed_pipeline *plan = variant->plan;
    tl_sampler sampler = {
        .run = tl_timed_pipeline_trial,
        .subject = plan,
        .part_count = plan->optimized.pipeline.count,
        .activity = "optimization",
        .name = variant->name,
        .timing = {.iterations = TL_ITERATIONS_AUTO, .max_seconds = OPTIMIZATION_SECONDS},
        .monitor = comparer->settings.monitor};
    return plan->optimized.graph ? TL_OK : tl_sampler_run(&sampler, &plan->series, diag);
}

static tl_status write_graph(FILE *out, const void *graph, tl_diag *diag)
{
    (void)diag;
    tl_print_graph(out, graph);
    return TL_OK;
}

static bool has_same_plan(const tl_variant *variant, const tl_variant *first)
{
    if (variant == first || variant->compared != first->compared ||
        variant->engine != first->engine)
        return false;
    tl_arena arena = {0};
    tl_diag ignored;
    const char *one, *other;
    bool same = tl_text_capture(&arena, write_graph, variant->plan->optimized.graph, &one,
                                &ignored) == TL_OK &&
                tl_text_capture(&arena, write_graph, first->plan->optimized.graph, &other,
                                &ignored) == TL_OK &&
                strcmp(one, other) == 0;
    tl_arena_release(&arena);
    return same;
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
        double total = 0;
        TL_EACH_VARIANT (comparer, variant) {
            if (variant->status != TL_VARIANT_OK)
                continue;
            const tl_graph *graph = variant->plan->optimized.graph;
            double peak = variant->plan->optimized.cost.peak_bytes;
            total += peak;
            if (variant->compared == counted)
                total -= list_bytes(&graph->inputs) + list_bytes(&graph->outputs);
            if (counted && (!largest || peak >= largest->plan->optimized.cost.peak_bytes))
                largest = variant;
            counted = variant->compared;
        }
        if (!largest || total <= comparer->settings.memory_limit)
            return;
        set_status(comparer, largest, TL_VARIANT_OVER_MEMORY);
    }
}

tl_status tl_comparer_admit(tl_comparer *comparer, tl_diag *diag)
{
    const tl_variant *first = comparer->variants.items;
    TL_EACH_VARIANT (comparer, variant) {
        comparer->current_source = variant->compared->source;
        TL_TRY(optimize(comparer, variant, diag));
        bool same_plan = has_same_plan(variant, first);
        tl_monitor_lock(comparer->settings.monitor);
        variant->same_plan = same_plan;
        variant->estimate = tl_estimate_seconds(&variant->plan->optimized.cost, variant->engine);
        variant->status = judge_alone(variant, diag);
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
