#include "driver/monitor.h"

#include "support/clock.h"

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

tl_note_fn *tl_monitor_swap_notes(tl_monitor *monitor, tl_note_fn *on_note)
{
    if (!monitor)
        return NULL;
    tl_note_fn *old = monitor->on_note;
    monitor->on_note = on_note;
    return old;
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
