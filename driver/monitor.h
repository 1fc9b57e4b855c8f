/* How a caller follows long work, and stops it. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "frontend/frontend.h"

typedef enum { TL_NORMAL, TL_QUIET, TL_VERBOSE } tl_verbosity;

typedef struct {
    const char *activity; /* a phase's name, "warm-up", "verification", ... */
    const char *subject;  /* a back end or a variant; may be empty */
    int done, total;      /* total is 0 if it is not known */
    double seconds;       /* of the sample just taken, for `on_sample` */
    int64_t round, cells; /* of a long fixpoint, whose tensor is the subject; else 0 */
} tl_progress;

typedef void tl_note_fn(const tl_source *source, const tl_note *note, void *context);

/* Start from {.lock = PTHREAD_MUTEX_INITIALIZER}. Any callback may be NULL. They are called between
 * samples or rounds, on the caller's thread: none under TL_QUIET, and `on_sample` only under
 * TL_VERBOSE. */
typedef struct {
    tl_verbosity verbosity;
    tl_note_fn *on_note;
    void (*on_progress)(const tl_progress *progress, void *context); /* NULL when work ends */
    void (*on_sample)(const tl_progress *progress, void *context);
    void *context;
    atomic_bool cancel; /* any thread may set it */

    /* Another thread may describe the work in progress (bench/watch.h), so the work changes what
     * that reads only under the lock. */
    pthread_mutex_t lock;
    struct tl_watch *watch;
} tl_monitor;

/* These are for the work itself, and take a NULL monitor too. */
const atomic_bool *tl_monitor_cancel(const tl_monitor *monitor);
tl_status tl_monitor_poll(const tl_monitor *monitor, tl_diag *diag);
void tl_monitor_note(const tl_monitor *monitor, const tl_source *source, const tl_note *note);
void tl_monitor_progress(const tl_monitor *monitor, const tl_progress *progress);
void tl_monitor_activity(const tl_monitor *monitor, const char *activity, const char *subject);
void tl_monitor_sample(const tl_monitor *monitor, const tl_progress *progress);
tl_note_fn *tl_monitor_swap_notes(tl_monitor *monitor, tl_note_fn *on_note); /* gives the old */
void tl_monitor_lock(tl_monitor *monitor);
void tl_monitor_unlock(tl_monitor *monitor);
