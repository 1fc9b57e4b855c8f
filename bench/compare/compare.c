#include "bench/check.h"
#include "bench/compare/comparer.h"
#include "driver/tensors.h"
#include "support/clock.h"

static tl_status check_all_verified(const tl_comparer *comparer, tl_diag *diag)
{
    if (comparer->wrong.text[0]) {
        *diag = comparer->wrong;
        return TL_ERR_VERIFY;
    }
    TL_EACH_VARIANT (comparer, variant) {
        char subject[256];
        snprintf(subject, sizeof subject, "the variant '%s'", variant->name);
        if (tl_variant_runs(variant))
            TL_TRY(tl_check_required(&comparer->settings, &variant->verification, subject, diag));
    }
    return TL_OK;
}

static tl_status compare(void *context, tl_diag *diag)
{
    tl_comparer *comparer = context;
    TL_TRY(tl_comparer_enter_variants(comparer, diag));
    if (comparer->axes->entry_count == 0)
        tl_watch_begin(&comparer->watch);
    TL_TRY(tl_comparer_admit(comparer, diag));
    TL_TRY(tl_comparer_run_rounds(comparer, diag));
    return check_all_verified(comparer, diag);
}

static void release(tl_comparer *comparer)
{
    TL_EACH_VARIANT (comparer, variant) {
        tl_executable_destroy(&variant->executable);
        tl_samples_free(&variant->times);
        tl_tensors_drop_lists(&variant->outputs);
        tl_rounds_free(&variant->rounds);
    }
    for (int i = 0; i < comparer->engines.count; i++)
        tl_engine_close(comparer->engines.items[i]);
    for (int i = 0; i < comparer->plans.count; i++)
        tl_timed_pipeline_free(comparer->plans.items[i]);
    for (int i = 0; i < comparer->programs.count; i++) {
        tl_compared_program *compared = comparer->programs.items[i];
        tl_verifier_destroy(compared->verifier);
        tl_tensors_free(&compared->own_inputs);
        tl_tensors_free(&compared->own_outputs);
        tl_program_close(&compared->program);
    }
    tl_tensors_free(&comparer->expected);
    tl_backend_runs_free(&comparer->runs);
    tl_arena_release(&comparer->arena);
}

tl_status tl_compare(const tl_settings *settings, const tl_comparison_axes *axes, tl_arena *arena,
                     tl_comparison **comparison, int *failed_source, tl_diag *diag)
{
    tl_comparer comparer = {
        .settings = *settings,
        .axes = axes,
        .start = tl_now(),
        .first_run_deadline = INFINITY,
        .watch = {tl_comparer_describe, &comparer, .monitor = settings->monitor}};
    tl_status status = tl_arena_guard(&comparer.arena, compare, &comparer, diag);
    tl_document document = {0};
    if (comparer.variants.count > 0)
        status = tl_watch_conclude(&comparer.watch, status, arena, &document, diag);
    *comparison = document.comparison;
    *failed_source = comparer.current_source;
    release(&comparer);
    return status;
}
