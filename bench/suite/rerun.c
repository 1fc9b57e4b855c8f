#include "bench/suite/rerun.h"

#include <string.h>

#include "bench/benchmarker.h"
#include "bench/compare/compare.h"
#include "driver/tensors.h"
#include "verify/dense_view.h"

/* Those of the job behind a result, to time its execution and no more. */
static tl_settings settings_of(const tl_batch *batch, const tl_result *result)
{
    const tl_job *job = batch->jobs.items;
    while (job->result != result)
        job++;
    tl_settings settings = job->settings;
    settings.timing.phases = 1U << TL_PHASE_EXECUTION;
    settings.profile = settings.require_verified = false;
    settings.no_roofline = true;
    return settings;
}

static tl_status fail_again(tl_status status, const tl_result *result, tl_diag *diag)
{
    if (status == TL_OK || status == TL_INTERRUPTED)
        return status;
    return tl_fail(diag, status, "measuring '%s' again: %s", result->heading.id, diag->text);
}

tl_status tl_batch_remeasure(const tl_result *result, void *context, tl_arena *arena,
                             tl_result **again, tl_diag *diag)
{
    tl_settings settings = settings_of(context, result);
    tl_note_fn *on_note = tl_monitor_swap_notes(settings.monitor, NULL);
    tl_status status = tl_benchmark(&settings, arena, again, diag);
    tl_monitor_swap_notes(settings.monitor, on_note);
    return fail_again(status, result, diag);
}

/* A result holds no data files, so the baseline gets those of the new program. */
static tl_settings rebuild(const tl_result *baseline, tl_settings settings)
{
    const tl_heading *heading = &baseline->heading;
    tl_restore_settings(baseline->settings, &settings);
    settings.source.text = baseline->program;
    settings.source.length = strlen(baseline->program);
    settings.source.strategy = heading->strategy;
    settings.source.dtype = heading->dtype;
    settings.source.seed = (uint64_t)heading->seed;
    settings.cpu_name = *heading->environment->cpu_target ? heading->environment->cpu_target : NULL;
    return settings;
}

/* Whether the inputs have the baseline's digest, which may be that of their dense form. */
static tl_status match_inputs(tl_program *program, const char *digest, tl_arena *arena,
                              bool *is_same, tl_diag *diag)
{
    const tl_node_list *nodes = &program->module->graph->inputs;
    TL_TRY(tl_program_load_inputs(program, diag));
    const tl_tensors *inputs = &program->inputs.tensors;
    *is_same = strcmp(tl_digest_text(arena, tl_tensors_digest(inputs)), digest) == 0;
    if (*is_same || 2 * tl_dense_bytes(nodes) > program->host.memory_bytes)
        return TL_OK;
    tl_dense_view view;
    tl_status status = tl_dense_view_make(&view, inputs, nodes, diag);
    uint64_t dense = status == TL_OK ? tl_tensors_digest(&view.tensors) : 0;
    tl_dense_view_release(&view);
    *is_same = strcmp(tl_digest_text(arena, dense), digest) == 0;
    return status;
}

static tl_status check_inputs(const tl_settings *settings, const char *digest, tl_arena *arena,
                              bool *is_same, tl_diag *diag)
{
    tl_program program;
    tl_status status = tl_program_open(&program, settings, diag);
    if (status == TL_OK)
        status = match_inputs(&program, digest, arena, is_same, diag);
    tl_program_close(&program);
    return status;
}

static tl_status race_both(const tl_settings *old, const tl_settings *new, const char *backend,
                           double threshold, tl_arena *arena, tl_comparison **race, tl_diag *diag)
{
    tl_settings settings = *new;
    settings.timing.iterations = TL_ITERATIONS_AUTO;
    settings.backends.count = 0;
    TL_TRY(tl_targets_add(&settings.backends, backend, diag));
    tl_target target = settings.backends.items[0];
    tl_comparison_entry entries[] = {{"baseline", old, target}, {"new", new, target}};
    tl_comparison_axes axes = {
        .entries = entries, .entry_count = TL_COUNT(entries), .threshold = threshold};
    int failed;
    return tl_compare(&settings, &axes, arena, race, &failed, diag);
}

static tl_status try_race(const tl_figure *baseline, const tl_figure *now, const tl_settings *new,
                          double threshold, tl_arena *arena, tl_comparison **race,
                          const char **why_not, tl_diag *diag)
{
    if (baseline->execution->contexts.count + now->execution->contexts.count > 0) {
        *why_not = "--contexts and --mpi cannot be raced";
        return TL_OK;
    }
    tl_settings old = rebuild(baseline->result, *new);
    bool is_same = false;
    tl_status status =
        check_inputs(&old, baseline->result->settings->inputs_digest, arena, &is_same, diag);
    if (status == TL_ERR_INPUT) {
        *why_not = tl_arena_printf(arena, "the baseline cannot be rebuilt: %s", diag->text);
        return TL_OK;
    }
    TL_TRY(status);
    if (!is_same) {
        *why_not = "the baseline read other data";
        return TL_OK;
    }
    TL_TRY(race_both(&old, new, now->backend, threshold, arena, race, diag));
    if (!(*race)->variants.items[0].execution || !(*race)->variants.items[1].execution) {
        *why_not = "a race would take too much time or memory";
        *race = NULL;
    }
    return TL_OK;
}

tl_status tl_batch_race(const tl_figure *baseline, const tl_figure *now, double threshold,
                        void *context, tl_arena *arena, tl_comparison **race, const char **why_not,
                        tl_diag *diag)
{
    tl_settings settings = settings_of(context, now->result);
    tl_note_fn *on_note = tl_monitor_swap_notes(settings.monitor, NULL);
    tl_status status = try_race(baseline, now, &settings, threshold, arena, race, why_not, diag);
    tl_monitor_swap_notes(settings.monitor, on_note);
    return fail_again(status, now->result, diag);
}
