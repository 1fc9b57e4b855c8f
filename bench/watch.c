#include "bench/watch.h"

void tl_watch_begin(tl_watch *watch)
{
    if (!watch->monitor)
        return;
    tl_monitor_lock(watch->monitor);
    watch->outer = watch->monitor->watch;
    watch->monitor->watch = watch;
    tl_monitor_unlock(watch->monitor);
}

void tl_watch_end(tl_watch *watch)
{
    if (!watch->monitor)
        return;
    tl_monitor_lock(watch->monitor);
    if (watch->monitor->watch == watch)
        watch->monitor->watch = watch->outer;
    tl_monitor_unlock(watch->monitor);
}

typedef struct {
    const tl_watch *watch;
    tl_arena *arena;
    tl_document *document;
} description;

static tl_status describe_guarded(void *context, tl_diag *diag)
{
    const description *d = context;
    return d->watch->describe(d->watch->work, d->arena, d->document, diag);
}

tl_status tl_watch_describe(const tl_watch *watch, tl_arena *arena, tl_document *document,
                            tl_diag *diag)
{
    tl_status status =
        tl_arena_guard(arena, describe_guarded, &(description){watch, arena, document}, diag);
    if (status != TL_OK)
        *document = (tl_document){0};
    return status;
}

tl_status tl_watch_conclude(tl_watch *watch, tl_status status, tl_arena *arena,
                            tl_document *document, tl_diag *diag)
{
    tl_watch_end(watch);
    tl_monitor_progress(watch->monitor, NULL);
    *document = (tl_document){0};
    if (status != TL_OK && status != TL_ERR_VERIFY && status != TL_INTERRUPTED)
        return status;
    TL_TRY(tl_watch_describe(watch, arena, document, diag));
    if (status == TL_INTERRUPTED)
        tl_document_mark_partial(document);
    return status;
}

tl_document tl_watch_partial(const tl_monitor *monitor, tl_arena *arena)
{
    tl_document document = {0};
    tl_diag ignored;
    for (const tl_watch *watch = monitor->watch; watch; watch = watch->outer) {
        tl_watch_describe(watch, arena, &document, &ignored);
        tl_document_mark_partial(&document);
    }
    return document;
}
