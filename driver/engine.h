/* A back end on a device, with its threads and streams: what executables run on. */
#pragma once

#include "driver/settings.h"

/* Start from tl_engine_for, or from {.target = ..., .options = ...}. One thread at a time may use
 * it and its executables, and it must not move while it has any. */
typedef struct {
    tl_target target;
    tl_context_options options;
    const tl_monitor *monitor; /* for warnings; may be NULL */
    tl_device_info device;     /* once it is probed */
    tl_context *context;       /* while it is open */
} tl_engine;

/* From complete settings. It touches no device, unless ranks must count the GPUs. */
tl_engine tl_engine_for(const tl_settings *settings, tl_target target);

/* Its observer of rounds, which puts them on a monitor's progress line. */
bool tl_engine_show_round(const tl_fixpoint_state *state, const void *monitor);

/* Describes the device, or fails with the reason that it cannot be used. */
tl_status tl_engine_probe(tl_engine *engine, tl_diag *diag);

/* Rewords a failure to probe, for a user who asked for `name`. Returns the status. */
tl_status tl_fail_unavailable(tl_diag *diag, tl_status status, const char *name);

tl_status tl_engine_open(tl_engine *engine, tl_diag *diag); /* unless it is open */
void tl_engine_close(tl_engine *engine);                    /* after its executables */

/* These two need it open. The first empties the device's caches; the second times, by the device's
 * clock, what `work` gives it to do. */
tl_status tl_engine_flush(tl_engine *engine, tl_diag *diag);
tl_status tl_engine_time(tl_engine *engine, tl_work_fn *work, void *argument, double *seconds,
                         tl_diag *diag);

static inline tl_machine tl_engine_machine(const tl_engine *engine)
{
    return engine->target.backend->machine(&engine->options);
}

static inline bool tl_engine_is_gpu(const tl_engine *engine)
{
    return engine->target.backend->is_gpu;
}

static inline bool tl_engine_is_reference(const tl_engine *engine)
{
    return engine->target.backend == &tl_backend_reference;
}

/* 0 on a GPU. */
static inline int tl_engine_threads(const tl_engine *engine)
{
    return tl_engine_is_gpu(engine) ? 0 : engine->options.threads;
}
