#include "bench/optimized.h"

#include <math.h>

#include "bench/json.h"
#include "support/clock.h"
#include "support/integer.h"

typedef struct {
    tl_optimized *optimized;
    double *pass_seconds;
    double own_seconds; /* spent observing, which is no part of optimization */
    int passes_done;
} observation;

tl_status tl_optimized_init(tl_optimized *optimized, tl_program *program, tl_diag *diag)
{
    const tl_settings *settings = &program->settings;
    *optimized = (tl_optimized){.program = program};
    TL_TRY(tl_pipeline_parse(settings->pipeline, &optimized->pipeline, diag));
    int contexts = (int)tl_max(1, tl_max(settings->context_count, settings->contexts.count));
    optimized->options = (tl_optimizer_options){
        .aggressive = optimized->pipeline.aggressive,
        .search_seconds = settings->search_seconds,
        .objective = settings->objective,
        .memory_limit = isinf(settings->memory_limit) ? 0 : settings->memory_limit / contexts,
        .threads = (int)tl_max(1, settings->threads / contexts),
        .cache_bytes = program->host.l2_bytes,
        .cancel = tl_monitor_cancel(settings->monitor)};
    return TL_OK;
}

void tl_optimized_free(tl_optimized *optimized)
{
    tl_graph_destroy(optimized->graph);
    optimized->graph = NULL;
    tl_series_free(&optimized->series);
}

static tl_status note_state(tl_graph_state *state, const tl_graph *graph, bool changed,
                            tl_diag *diag)
{
    tl_cost cost;
    if (changed)
        TL_TRY(tl_graph_cost(graph, &cost, diag));
    *state =
        (tl_graph_state){changed, graph->nodes.count, changed ? cost.work.flops : state[-1].flops};
    return TL_OK;
}

static tl_status observe(const tl_pass *pass, const tl_graph *graph, bool changed, double seconds,
                         void *context, tl_diag *diag)
{
    (void)pass;
    observation *seen = context;
    seen->pass_seconds[seen->passes_done++] = seconds;
    if (seen->optimized->has_states)
        return TL_OK;
    double start = tl_now();
    TL_TRY(note_state(&seen->optimized->states[seen->passes_done], graph, changed, diag));
    seen->own_seconds += tl_now() - start;
    return TL_OK;
}

/* Keeps the graph if it is the first. */
static tl_status optimize_copy(tl_optimized *optimized, tl_pass_observer *observer, void *context,
                               double *seconds, tl_diag *diag)
{
    tl_monitor *monitor = optimized->program->settings.monitor;
    tl_graph *graph;
    TL_TRY(tl_graph_clone(optimized->program->module->graph, &graph, diag));
    double start = tl_now();
    tl_status status =
        tl_optimize(graph, &optimized->pipeline, &optimized->options, observer, context, diag);
    *seconds = tl_now() - start;
    if (status == TL_OK && !optimized->graph)
        status = tl_graph_cost(graph, &optimized->cost, diag);
    if (status != TL_OK || optimized->graph) {
        tl_graph_destroy(graph);
        return status;
    }
    tl_monitor_lock(monitor);
    optimized->graph = graph;
    tl_monitor_unlock(monitor);
    return TL_OK;
}

tl_status tl_optimized_trial(void *subject, int batch, double *seconds, tl_diag *diag)
{
    (void)batch;
    tl_optimized *optimized = subject;
    if (!optimized->has_states)
        TL_TRY(note_state(optimized->states, optimized->program->module->graph, true, diag));
    observation seen = {optimized, .pass_seconds = seconds + 1};
    TL_TRY(optimize_copy(optimized, observe, &seen, seconds, diag));
    seconds[0] -= seen.own_seconds;
    optimized->has_states = true;
    return TL_OK;
}

tl_status tl_optimized_ensure(tl_optimized *optimized, tl_diag *diag)
{
    double seconds;
    if (optimized->graph)
        return TL_OK;
    tl_monitor_activity(optimized->program->settings.monitor, "optimization", "");
    return optimize_copy(optimized, optimized->observer, optimized->observer_context, &seconds,
                         diag);
}

json_t *tl_optimization_json(const tl_optimized *optimized)
{
    const tl_series *series = &optimized->series;
    if (series->whole.count == 0)
        return json_null();
    json_t *passes = json_array();
    for (int i = 0; i < series->part_count; i++) {
        const tl_graph_state *before = &optimized->states[i], *after = before + 1;
        passes = tl_json_append(
            passes,
            json_pack("{ss so sb si si so so}", "name", optimized->pipeline.passes[i]->name,
                      "median_ms", tl_json_number(1e3 * tl_samples_median(&series->parts[i])),
                      "changed", after->changed, "nodes_before", before->nodes, "nodes_after",
                      after->nodes, "flops_before", tl_json_number(before->flops), "flops_after",
                      tl_json_number(after->flops)));
    }
    return tl_json_merge(tl_stats_json(&series->whole), json_pack("{so}", "passes", passes));
}

json_t *tl_cost_json(const tl_cost *cost)
{
    return json_pack("{so so so}", "flops", tl_json_number(cost->work.flops), "bytes",
                     tl_json_number(cost->work.bytes), "peak_bytes",
                     tl_json_number(cost->peak_bytes));
}

json_t *tl_optimized_json(const tl_optimized *optimized)
{
    json_t *passes = json_array();
    for (int i = 0; i < optimized->pipeline.count; i++)
        passes = tl_json_append(passes, json_string(optimized->pipeline.passes[i]->name));
    return json_pack("{ss? so so}", "level", optimized->pipeline.level, "passes", passes, "cost",
                     optimized->graph ? tl_cost_json(&optimized->cost) : json_null());
}

tl_status tl_optimized_verify(const tl_optimized *optimized, const tl_member *member, tl_exec *exec,
                              const tl_tensors *outputs, tl_verification *verification,
                              tl_diag *diag)
{
    tl_program *program = optimized->program;
    tl_monitor *monitor = program->settings.monitor;
    tl_verification fresh = {0};
    if (!program->settings.no_verify) {
        tl_monitor_activity(monitor, "verification", member->target.backend->name);
        if (!program->verifier)
            TL_TRY(tl_verifier_create(program->module->graph, &program->inputs,
                                      program->settings.source.seed, tl_monitor_cancel(monitor),
                                      &program->verifier, diag));
        tl_finished_run run = {exec,
                               outputs,
                               optimized->graph,
                               &optimized->pipeline,
                               &optimized->options,
                               &member->options};
        TL_TRY(tl_verify(program->verifier, &run, &fresh, diag));
    }
    tl_monitor_lock(monitor);
    *verification = fresh;
    tl_monitor_unlock(monitor);
    if (!tl_verification_failed(&fresh))
        return TL_OK;
    tl_diag_set(diag, (tl_span){0}, "the result of %s is wrong: %s",
                tl_target_show(&member->target).text, fresh.explanation);
    tl_advise(diag, "its time is not reported; `tlbench compare` shows whether a pass is at fault");
    return TL_ERR_VERIFY;
}

bool tl_verification_failed(const tl_verification *verification)
{
    return verification->verdict == TL_VERDICT_WRONG;
}

json_t *tl_verification_json(const tl_verification *verification)
{
    if (!verification->method)
        return json_pack("{sn ss sn sn}", "ok", "method", "skipped", "max_error", "tolerance");
    bool is_open = verification->verdict == TL_VERDICT_NOT_VERIFIED;
    bool is_wrong = tl_verification_failed(verification);
    return json_pack(
        "{so ss sI sI sI so so so so}", "ok", is_open ? json_null() : json_boolean(!is_wrong),
        "method", verification->method, "cells", (json_int_t)verification->cells,
        "second_run_cells", (json_int_t)verification->second_run_cells, "step_cells",
        (json_int_t)verification->step_cells, "max_error", tl_json_number(verification->max_error),
        "tolerance", tl_json_number(verification->tolerance), "mismatch",
        tl_json_text(is_wrong ? verification->explanation : NULL), "reason",
        tl_json_text(is_open ? verification->explanation : NULL));
}
