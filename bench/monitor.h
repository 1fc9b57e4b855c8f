/* How a caller follows long work, and stops it. */
#pragma once

#include <jansson.h>
#include <pthread.h>
#include <stdatomic.h>

#include "frontend/frontend.h"

typedef enum { TL_NORMAL, TL_QUIET, TL_VERBOSE } tl_verbosity;

typedef struct {
    const char *activity; /* a phase's name, "warm-up", "verification", ... */
    const char *subject;  /* a back end or a variant; may be empty */
    int done, total;      /* total is 0 if it is not known */
    double seconds;       /* of the sample just taken, for `on_sample` */
} tl_progress;

typedef json_t *tl_describe_fn(const void *work);

/* Start from {.lock = PTHREAD_MUTEX_INITIALIZER}. Any callback may be NULL. They are called between
 * samples, on the caller's thread: none under TL_QUIET, and `on_sample` only under TL_VERBOSE. */
typedef struct {
    tl_verbosity verbosity;
    void (*on_note)(const tl_source *source, const tl_note *note, void *context);
    void (*on_progress)(const tl_progress *progress, void *context); /* NULL when work ends */
    void (*on_sample)(const tl_progress *progress, void *context);
    void *context;
    atomic_bool cancel; /* any thread may set it */

    /* For bench/ alone. Work in progress changes what `describe` reads only under the lock. */
    pthread_mutex_t lock;
    tl_describe_fn *describe;
    const void *work;
    json_t *finished; /* during a sweep or a suite, the results before this work */
} tl_monitor;

/* The document of the work in progress, or NULL. Any thread may ask, even during a long step. */
json_t *tl_monitor_partial(tl_monitor *monitor);

/* The rest is for the work itself, and takes a NULL monitor too. */
const atomic_bool *tl_monitor_cancel(const tl_monitor *monitor);
tl_status tl_monitor_poll(const tl_monitor *monitor, tl_diag *diag);
void tl_monitor_note(const tl_monitor *monitor, const tl_source *source, const tl_note *note);
void tl_monitor_progress(const tl_monitor *monitor, const tl_progress *progress);
void tl_monitor_activity(const tl_monitor *monitor, const char *activity, const char *subject);
void tl_monitor_sample(const tl_monitor *monitor, const tl_progress *progress);
void tl_monitor_lock(tl_monitor *monitor);
void tl_monitor_unlock(tl_monitor *monitor);

/* From the one to the other, tl_monitor_partial describes this work. The second makes the document
 * if work that ended with that status has one, and returns the status. */
void tl_monitor_watch(tl_monitor *monitor, tl_describe_fn *describe, const void *work);
tl_status tl_monitor_conclude(tl_monitor *monitor, tl_describe_fn *describe, const void *work,
                              tl_status status, json_t **document, tl_diag *diag);
