#include "driver/settings.h"

enum { DEFAULT_ITERATIONS = 10 };

const char *tl_phase_name(tl_phase phase)
{
    static const char *const names[] = {"compilation", "optimization", "codegen", "execution"};
    return names[phase];
}

static tl_status check_count(const char *name, int value, int min, int max, tl_diag *diag)
{
    if (value >= min && value <= max)
        return TL_OK;
    return tl_fail(diag, TL_ERR_INPUT, "%s must be from 1 to %d, not %d", name, max, value);
}

tl_status tl_settings_check(const tl_settings *settings, tl_diag *diag)
{
    const tl_timing *timing = &settings->timing;
    TL_TRY(
        check_count("iterations", timing->iterations, TL_ITERATIONS_AUTO, TL_MAX_ITERATIONS, diag));
    TL_TRY(check_count("warm-up runs", timing->warmup, TL_NO_WARMUP, TL_MAX_ITERATIONS, diag));
    TL_TRY(check_count("the batch", timing->batch, 0, TL_MAX_BATCH, diag));
    TL_TRY(check_count("threads", settings->threads, 0, TL_MAX_THREADS, diag));
    TL_TRY(check_count("contexts", settings->context_count, 0, TL_MAX_TARGETS, diag));
    if (!(timing->max_seconds >= 0 && settings->search_seconds >= 0 && settings->memory_limit >= 0))
        return tl_fail(diag, TL_ERR_INPUT, "a limit on time or memory cannot be negative");
    if (settings->require_verified && settings->no_verify)
        return tl_fail(diag, TL_ERR_INPUT, "--require-verified and --no-verify exclude each other");
    return TL_OK;
}

tl_status tl_settings_complete(tl_settings *settings, tl_host *host, tl_diag *diag)
{
    TL_TRY(tl_settings_check(settings, diag));
    if (!settings->passes)
        settings->passes = "standard";
    TL_TRY(tl_pipeline_parse(settings->passes, &settings->pipeline, diag));
    tl_host_describe(host);
    if (settings->threads == 0)
        settings->threads = settings->placement.shares_cpus ? 1 : host->threads;
    if (settings->memory_limit == 0)
        settings->memory_limit = host->memory_bytes / (double)tl_max(1, settings->placement.count);
    if (settings->timing.iterations == 0)
        settings->timing.iterations = DEFAULT_ITERATIONS;
    if (settings->timing.phases == 0)
        settings->timing.phases = (1U << TL_PHASE_COUNT) - 1;
    return tl_targets_default(&settings->backends, true, diag);
}

tl_status tl_settings_use_one_context(tl_settings *settings, tl_diag *diag)
{
    settings->context_count = settings->contexts.count = 0;
    return tl_targets_default(&settings->backends, false, diag);
}
