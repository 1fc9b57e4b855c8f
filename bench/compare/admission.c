/* Which variants can run, in the memory and the time that there is. */
#include <math.h>

#include "bench/compare/contest.h"
#include "bench/json.h"
#include "bench/refusal.h"
#include "ir/print.h"
#include "support/integer.h"

#define PASSES_BUDGET_SECONDS 30.0
#define NAMED_BUDGET_SECONDS 120.0
#define OPTIMIZATION_SECONDS 0.03 /* for sampling one pipeline */
#define MODEL_SLACK 2.0           /* an estimate is rough, so a near miss gets a first run */
#define CLOSE_RIVAL 3.0           /* times the fastest: worth any wait */

enum { FEWEST_ROUNDS = 10 };

int tl_contest_running(const tl_contest *contest)
{
    int count = 0;
    TL_EACH_VARIANT (contest, variant)
        count += variant->status == TL_VARIANT_OK;
    return count;
}

const tl_variant *tl_contest_baseline(const tl_contest *contest)
{
    TL_EACH_VARIANT (contest, variant)
        if (variant->status == TL_VARIANT_OK)
            return variant;
    return NULL;
}

double tl_contest_budget(const tl_contest *contest)
{
    if (contest->settings.timing.max_seconds > 0)
        return contest->settings.timing.max_seconds;
    return contest->weighs_passes ? PASSES_BUDGET_SECONDS : NAMED_BUDGET_SECONDS;
}

int tl_contest_least_rounds(const tl_contest *contest, int variants)
{
    if (contest->settings.timing.iterations != TL_ITERATIONS_AUTO)
        return contest->settings.timing.iterations;
    int for_interval = (int)ceil(log2(2 * fmax(1, variants - 1) / TL_CONTEST_ALPHA));
    return (int)tl_round_up(tl_max(FEWEST_ROUNDS, for_interval), tl_max(1, variants));
}

static void set_status(const tl_contest *contest, tl_variant *variant, tl_variant_status status)
{
    tl_variant_release(variant);
    tl_monitor_lock(contest->settings.monitor);
    variant->status = status;
    tl_monitor_unlock(contest->settings.monitor);
}

void tl_contest_trim(tl_contest *contest, double slack)
{
    for (;;) {
        tl_variant *slowest = NULL;
        double round = 0, fastest = INFINITY;
        TL_EACH_VARIANT (contest, variant) {
            if (variant->status != TL_VARIANT_OK)
                continue;
            round += variant->estimate;
            fastest = fmin(fastest, variant->estimate);
            bool is_needed = contest->weighs_passes && variant == contest->variants.items;
            if (!is_needed && (!slowest || variant->estimate > slowest->estimate))
                slowest = variant;
        }
        /* Asking for many rounds is asking to wait, and costs no variant its place. */
        double rounds =
            fmin(tl_contest_least_rounds(contest, tl_contest_running(contest)), 2 * FEWEST_ROUNDS);
        if (!slowest || round * rounds <= slack * tl_contest_budget(contest) ||
            slowest->estimate <= CLOSE_RIVAL * fastest)
            return;
        set_status(contest, slowest, TL_VARIANT_OVER_TIME);
    }
}

static tl_status optimize(const tl_contest *contest, const tl_variant *variant, tl_diag *diag)
{
    tl_optimized *optimized = variant->optimized;
    tl_sampler sampler = {
        .run = tl_optimized_trial,
        .subject = optimized,
        .part_count = optimized->pipeline.count,
        .activity = "optimization",
        .name = variant->name,
        .timing = {.iterations = TL_ITERATIONS_AUTO, .max_seconds = OPTIMIZATION_SECONDS},
        .monitor = contest->settings.monitor};
    return optimized->graph ? TL_OK : tl_sample(&sampler, &optimized->series, diag);
}

static json_t *graph_text(const tl_graph *graph)
{
    tl_json_writer writer;
    if (!tl_json_writer_open(&writer))
        return NULL;
    tl_print_graph(writer.out, graph);
    return tl_json_writer_close(&writer);
}

static bool has_same_plan(const tl_variant *variant, const tl_variant *first)
{
    if (variant == first || variant->problem != first->problem || variant->crew != first->crew)
        return false;
    json_t *one = graph_text(variant->optimized->graph),
           *other = graph_text(first->optimized->graph);
    bool same = json_equal(one, other);
    json_decref(one);
    json_decref(other);
    return same;
}

static tl_variant_status judge_alone(const tl_variant *variant, tl_diag *why_not)
{
    const tl_optimized *optimized = variant->optimized;
    if (tl_check_precision(optimized->graph->dtype, variant->crew, why_not) != TL_OK)
        return TL_VARIANT_UNSUPPORTED;
    if (tl_check_memory(optimized, variant->crew, why_not) != TL_OK)
        return TL_VARIANT_OVER_MEMORY;
    return tl_check_time(optimized, variant->crew, why_not) != TL_OK ? TL_VARIANT_OVER_TIME
                                                                     : TL_VARIANT_OK;
}

static double list_bytes(const tl_node_list *nodes, tl_dtype dtype)
{
    double bytes = 0;
    for (int i = 0; i < nodes->count; i++)
        bytes += tl_node_bytes(nodes->items[i], dtype);
    return bytes;
}

/* All that run hold their working memory at once. */
static void trim_to_memory(tl_contest *contest)
{
    for (;;) {
        tl_variant *largest = NULL;
        const tl_problem *counted = NULL;
        double total = 0;
        TL_EACH_VARIANT (contest, variant) {
            if (variant->status != TL_VARIANT_OK)
                continue;
            const tl_graph *graph = variant->optimized->graph;
            double peak = variant->optimized->cost.peak_bytes;
            total += peak;
            if (variant->problem == counted)
                total -= list_bytes(&graph->inputs, graph->dtype) +
                         list_bytes(&graph->outputs, graph->dtype);
            if (counted && (!largest || peak >= largest->optimized->cost.peak_bytes))
                largest = variant;
            counted = variant->problem;
        }
        if (!largest || total <= contest->settings.memory_limit)
            return;
        set_status(contest, largest, TL_VARIANT_OVER_MEMORY);
    }
}

tl_status tl_contest_admit(tl_contest *contest, tl_diag *diag)
{
    const tl_variant *first = contest->variants.items;
    TL_EACH_VARIANT (contest, variant) {
        contest->culprit = variant->problem->source;
        TL_TRY(optimize(contest, variant, diag));
        bool same_plan = has_same_plan(variant, first);
        tl_monitor_lock(contest->settings.monitor);
        variant->same_plan = same_plan;
        variant->estimate = tl_estimate_seconds(&variant->optimized->cost, variant->crew);
        variant->status = judge_alone(variant, diag);
        tl_monitor_unlock(contest->settings.monitor);
        if (variant == first && contest->weighs_passes && variant->status != TL_VARIANT_OK)
            return TL_ERR_INPUT;
    }
    if (tl_contest_running(contest) == 0)
        return TL_ERR_INPUT; /* with the last one's reason */
    tl_contest_trim(contest, MODEL_SLACK);
    trim_to_memory(contest);
    return TL_OK;
}
