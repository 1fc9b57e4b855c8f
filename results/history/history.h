/* Saved results, in an SQLite file that many processes may use at once. */
#pragma once

#include "results/result.h"

typedef struct tl_history tl_history;

/* Under XDG_DATA_HOME, or ~/.local/share. */
tl_status tl_history_default_path(tl_arena *arena, const char **path, tl_diag *diag);

/* With `create`, makes the file and its folder if they are missing; without, a missing file is an
 * empty history. A file that is damaged, newer or another program's is refused and left alone.
 * `cancel`, which may be NULL, ends a wait for another writer. */
tl_status tl_history_open(const char *path, bool create, const atomic_bool *cancel,
                          tl_history **history, tl_diag *diag);
void tl_history_close(tl_history *history); /* accepts NULL */

/* Fills in `saved` for each valid result, and keeps all of those or none. They are on the disk when
 * this returns TL_OK. It needs the arena's guard, as importing does. */
tl_status tl_history_save(tl_history *history, tl_arena *arena, tl_results results,
                          const char *label, tl_texts flags, tl_diag *diag);

/* Keeps the results that are valid and not there yet, all or none, and counts them. `label` is for
 * those that have none. */
tl_status tl_history_import(tl_history *history, tl_arena *arena, tl_results results,
                            const char *label, int *added, tl_diag *diag);

/* Zero or NULL keeps everything. */
typedef struct {
    const char *device;        /* part of a back end's or a device's name, in any case */
    const char *benchmark;     /* part of an id, in any case */
    const char *label;         /* exactly */
    const char *since, *until; /* inclusive, in UTC: 2026-03-01, 2026-03-01T14:30, ... */
    int last;                  /* only so many, the newest */
} tl_history_filter;

/* Appends the results that match, oldest first. */
tl_status tl_history_find(tl_history *history, tl_arena *arena, const tl_history_filter *filter,
                          tl_results *results, tl_diag *diag);
