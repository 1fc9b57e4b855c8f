/* The history's file: opening it safely, its format, and SQLite's errors as diagnostics. */
#pragma once

#include <sqlite3.h>

#include "results/history/history.h"

struct tl_history {
    sqlite3 *database;
    char *path;
    const atomic_bool *cancel;
    double waiting_since;
};

/* Explains the database's last error. */
tl_status tl_database_fail(const tl_history *history, tl_diag *diag);
tl_status tl_database_damaged(const tl_history *history, const char *how, tl_diag *diag);

/* Prepares a statement and binds text, or NULL, to its first parameters. The texts are copied. */
tl_status tl_database_prepare(const tl_history *history, const char *sql, const char *const *texts,
                              int count, sqlite3_stmt **statement, tl_diag *diag);

/* Waits for the other writers. tl_database_end commits if `status` is TL_OK, and else undoes. */
tl_status tl_database_begin(const tl_history *history, tl_diag *diag);
tl_status tl_database_end(const tl_history *history, tl_status status, tl_diag *diag);
