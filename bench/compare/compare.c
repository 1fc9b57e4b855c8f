#include "bench/compare/contest.h"

static tl_status hold(void *context, tl_diag *diag)
{
    tl_contest *contest = context;
    TL_TRY(tl_contest_enter_variants(contest, diag));
    tl_monitor_watch(contest->settings.monitor, tl_contest_json, contest);
    TL_TRY(tl_contest_admit(contest, diag));
    TL_TRY(tl_contest_run_rounds(contest, diag));
    if (!contest->wrong.text[0])
        return TL_OK;
    *diag = contest->wrong;
    return TL_ERR_VERIFY;
}

static void release(tl_contest *contest)
{
    TL_EACH_VARIANT (contest, variant) {
        tl_variant_release(variant);
        tl_samples_free(&variant->times);
    }
    for (int i = 0; i < contest->crews.count; i++)
        tl_crew_free(contest->crews.items[i]);
    for (int i = 0; i < contest->plans.count; i++)
        tl_optimized_free(contest->plans.items[i]);
    for (int i = 0; i < contest->problems.count; i++) {
        tl_tensors_free(&contest->problems.items[i]->own_outputs);
        tl_program_close(&contest->problems.items[i]->program);
    }
    tl_tensors_free(&contest->expected);
    tl_lanes_free(&contest->lanes);
    tl_arena_release(&contest->arena);
}

tl_status tl_compare(const tl_settings *settings, const tl_comparison_axes *axes,
                     json_t **comparison, int *culprit, tl_diag *diag)
{
    tl_contest contest = {.settings = *settings, .axes = axes};
    tl_status status = tl_arena_guard(&contest.arena, hold, &contest, diag);
    *comparison = NULL;
    if (contest.variants.count > 0)
        status = tl_monitor_conclude(settings->monitor, tl_contest_json, &contest, status,
                                     comparison, diag);
    *culprit = contest.culprit;
    release(&contest);
    return status;
}
