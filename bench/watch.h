/* Work in progress that can say what it has measured so far, even from within a long step. */
#pragma once

#include "results/document.h"

/* Fills its part of the document, under the arena's guard. */
typedef tl_status tl_describe_fn(const void *work, tl_arena *arena, tl_document *document,
                                 tl_diag *diag);

/* Start from {describe, work, monitor}; the monitor may be NULL. Watches nest: a batch's describes
 * the document after that of the benchmark that it is running. */
typedef struct tl_watch {
    tl_describe_fn *describe;
    const void *work;
    tl_monitor *monitor;
    struct tl_watch *outer;
} tl_watch;

void tl_watch_begin(tl_watch *watch);
void tl_watch_end(tl_watch *watch); /* accepts one that has not begun */

/* Needs no guard. The document is empty after a failure. */
tl_status tl_watch_describe(const tl_watch *watch, tl_arena *arena, tl_document *document,
                            tl_diag *diag);

/* Ends the watch of work that ended with that status, and returns the status. The document has the
 * measurements on TL_OK, TL_ERR_VERIFY and TL_INTERRUPTED, and is otherwise empty. */
tl_status tl_watch_conclude(tl_watch *watch, tl_status status, tl_arena *arena,
                            tl_document *document, tl_diag *diag);

/* What all work in progress has measured, marked as partial; empty if there is none. Any thread may
 * ask, and must hold the monitor's lock until it has done with the document. */
tl_document tl_watch_partial(const tl_monitor *monitor, tl_arena *arena);
