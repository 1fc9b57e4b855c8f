#include "driver/engine.h"

#include <math.h>

#include "support/clock.h"

bool tl_engine_show_round(const tl_fixpoint_state *state, const void *monitor)
{
    tl_monitor_progress(monitor, &(tl_progress){.activity = "fixpoint",
                                                .subject = state->node->name,
                                                .round = state->rounds,
                                                .cells = state->cells});
    return true;
}

tl_engine tl_engine_for(const tl_settings *settings, tl_target target)
{
    double memory_limit = isinf(settings->memory_limit) ? 0 : settings->memory_limit;
    return (tl_engine){
        .target = target,
        .monitor = settings->monitor,
        .options = {.device = tl_target_device_for(&target, settings->placement.index),
                    .threads = settings->threads,
                    .cpu_name = settings->cpu_name,
                    .tune = settings->pipeline.aggressive,
                    .cancel = tl_monitor_cancel(settings->monitor),
                    .memory_limit = memory_limit,
                    .rounds = {tl_engine_show_round, settings->monitor}}};
}

tl_status tl_engine_probe(tl_engine *engine, tl_diag *diag)
{
    TL_TRY(engine->target.backend->probe(&engine->options, &engine->device, diag));
    if (engine->device.warning[0])
        tl_monitor_note(engine->monitor, NULL,
                        &(tl_note){.is_warning = true, .text = engine->device.warning});
    return TL_OK;
}

tl_status tl_fail_unavailable(tl_diag *diag, tl_status status, const char *name)
{
    if (status != TL_ERR_BACKEND)
        return status;
    tl_diag reason = *diag;
    tl_diag_set(diag, (tl_span){0}, "%s is not available: %s", name, reason.text);
    tl_advise(diag, "%s", reason.advice[0] ? reason.advice : "`tlbench devices` lists what is");
    return status;
}

tl_status tl_engine_open(tl_engine *engine, tl_diag *diag)
{
    if (engine->context)
        return TL_OK;
    tl_context *context;
    TL_TRY(engine->target.backend->open(&engine->options, &context, diag));
    engine->context = context;
    return TL_OK;
}

void tl_engine_close(tl_engine *engine)
{
    if (engine->context)
        engine->target.backend->close(engine->context);
    engine->context = NULL;
}

tl_status tl_engine_flush(tl_engine *engine, tl_diag *diag)
{
    return engine->target.backend->flush(engine->context, diag);
}

tl_status tl_engine_time(tl_engine *engine, tl_work_fn *work, void *argument, double *seconds,
                         tl_diag *diag)
{
    if (engine->target.backend->time)
        return engine->target.backend->time(engine->context, work, argument, seconds, diag);
    double start = tl_now();
    TL_TRY(work(argument, diag));
    *seconds = tl_now() - start;
    return TL_OK;
}
