#include "bench/monitor.h"

#include "bench/json.h"
#include "support/clock.h"

json_t *tl_monitor_partial(tl_monitor *monitor)
{
    tl_monitor_lock(monitor);
    json_t *document = monitor->describe ? monitor->describe(monitor->work) : NULL;
    document = tl_json_merge(document, json_pack("{sb}", "partial", true));
    if (monitor->finished) {
        json_t *results = json_copy(monitor->finished);
        document =
            json_pack("{si so sb}", "schema", 1, "results",
                      document ? tl_json_append(results, document) : results, "partial", true);
    }
    tl_monitor_unlock(monitor);
    return document;
}

const atomic_bool *tl_monitor_cancel(const tl_monitor *monitor)
{
    return monitor ? &monitor->cancel : NULL;
}

tl_status tl_monitor_poll(const tl_monitor *monitor, tl_diag *diag)
{
    return tl_cancelled(tl_monitor_cancel(monitor)) ? tl_fail(diag, TL_INTERRUPTED, "interrupted")
                                                    : TL_OK;
}

void tl_monitor_note(const tl_monitor *monitor, const tl_source *source, const tl_note *note)
{
    if (monitor && monitor->on_note && monitor->verbosity != TL_QUIET)
        monitor->on_note(source, note, monitor->context);
}

void tl_monitor_progress(const tl_monitor *monitor, const tl_progress *progress)
{
    if (monitor && monitor->on_progress && monitor->verbosity != TL_QUIET)
        monitor->on_progress(progress, monitor->context);
}

void tl_monitor_activity(const tl_monitor *monitor, const char *activity, const char *subject)
{
    tl_monitor_progress(monitor, &(tl_progress){.activity = activity, .subject = subject});
}

void tl_monitor_sample(const tl_monitor *monitor, const tl_progress *progress)
{
    if (monitor && monitor->on_sample && monitor->verbosity == TL_VERBOSE)
        monitor->on_sample(progress, monitor->context);
    tl_monitor_progress(monitor, progress);
}

void tl_monitor_watch(tl_monitor *monitor, tl_describe_fn *describe, const void *work)
{
    if (!monitor)
        return;
    tl_monitor_lock(monitor);
    monitor->describe = describe;
    monitor->work = work;
    tl_monitor_unlock(monitor);
}

tl_status tl_monitor_conclude(tl_monitor *monitor, tl_describe_fn *describe, const void *work,
                              tl_status status, json_t **document, tl_diag *diag)
{
    tl_monitor_watch(monitor, NULL, NULL);
    tl_monitor_progress(monitor, NULL);
    *document = NULL;
    if (status != TL_OK && status != TL_ERR_VERIFY && status != TL_INTERRUPTED)
        return status;
    *document = describe(work);
    if (status == TL_INTERRUPTED)
        *document = tl_json_merge(*document, json_pack("{sb}", "partial", true));
    return *document ? status : tl_fail_memory(diag);
}

void tl_monitor_lock(tl_monitor *monitor)
{
    if (monitor)
        pthread_mutex_lock(&monitor->lock);
}

void tl_monitor_unlock(tl_monitor *monitor)
{
    if (monitor)
        pthread_mutex_unlock(&monitor->lock);
}
