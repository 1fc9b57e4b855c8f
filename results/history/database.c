#include "results/history/database.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "support/clock.h"
#include "support/file.h"

enum { APPLICATION_ID = 0x746c6268 /* "tlbh" */, PATIENCE_SECONDS = 60 };

/* Element n takes a file from format n to format n + 1; an empty file has format 0. Append only:
 * files of every released format exist. */
static const char *const migrations[] = {
    "CREATE TABLE results ("
    "  position INTEGER PRIMARY KEY,"
    "  uid TEXT NOT NULL UNIQUE,"
    "  saved_at TEXT NOT NULL,"
    "  label TEXT NOT NULL,"
    "  id TEXT NOT NULL,"
    "  document TEXT NOT NULL);"
    "CREATE INDEX results_by_label ON results (label, saved_at);",
};

tl_status tl_history_default_path(tl_arena *arena, const char **path, tl_diag *diag)
{
    const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
    if (data && *data)
        *path = tl_arena_printf(arena, "%s/tlbench/history.db", data);
    else if (home && *home)
        *path = tl_arena_printf(arena, "%s/.local/share/tlbench/history.db", home);
    else
        return tl_fail(diag, TL_ERR_INPUT, "XDG_DATA_HOME and HOME are not set: give --db FILE");
    return TL_OK;
}

tl_status tl_database_damaged(const tl_history *history, const char *how, tl_diag *diag)
{
    tl_diag_set(diag, (tl_span){0}, "the history '%s' is damaged: %s", history->path, how);
    tl_advise(diag, "it was left as it is; restore a copy, salvage it with sqlite3's .recover, "
                    "or use another file with --db");
    return TL_ERR_INPUT;
}

static tl_status fail_foreign(const tl_history *history, tl_diag *diag)
{
    tl_diag_set(diag, (tl_span){0}, "'%s' is not a tlbench history, or its start is damaged",
                history->path);
    tl_advise(diag, "it was left as it is; use another file with --db");
    return TL_ERR_INPUT;
}

tl_status tl_database_fail(const tl_history *history, tl_diag *diag)
{
    if (tl_cancelled(history->cancel))
        return tl_fail(diag, TL_INTERRUPTED, "interrupted");
    int code = sqlite3_errcode(history->database), cause = sqlite3_system_errno(history->database);
    const char *message = sqlite3_errmsg(history->database);
    if (code == SQLITE_NOTADB)
        return fail_foreign(history, diag);
    if (code == SQLITE_CORRUPT || code == SQLITE_ERROR)
        return tl_database_damaged(history, message, diag);
    if (code == SQLITE_BUSY)
        return tl_fail(diag, TL_ERR_INPUT,
                       "another process has kept the history '%s' locked for %d s", history->path,
                       PATIENCE_SECONDS);
    if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && cause != 0)
        message = strerror(cause);
    return tl_fail(diag, TL_ERR_INPUT, "cannot use the history '%s': %s", history->path, message);
}

tl_status tl_database_prepare(const tl_history *history, const char *sql, const char *const *texts,
                              int count, sqlite3_stmt **statement, tl_diag *diag)
{
    int code = sqlite3_prepare_v2(history->database, sql, -1, statement, NULL);
    for (int i = 0; i < count && code == SQLITE_OK; i++)
        code = sqlite3_bind_text(*statement, i + 1, texts[i], -1, SQLITE_TRANSIENT);
    if (code == SQLITE_OK)
        return TL_OK;
    tl_status status = tl_database_fail(history, diag);
    sqlite3_finalize(*statement);
    return status;
}

static tl_status execute(const tl_history *history, const char *sql, tl_diag *diag)
{
    int code = sqlite3_exec(history->database, sql, NULL, NULL, NULL);
    return code == SQLITE_OK ? TL_OK : tl_database_fail(history, diag);
}

tl_status tl_database_begin(const tl_history *history, tl_diag *diag)
{
    return execute(history, "BEGIN IMMEDIATE", diag);
}

tl_status tl_database_end(const tl_history *history, tl_status status, tl_diag *diag)
{
    if (status == TL_OK)
        status = execute(history, "COMMIT", diag);
    if (status != TL_OK)
        sqlite3_exec(history->database, "ROLLBACK", NULL, NULL, NULL);
    return status;
}

static int wait_for_lock(void *context, int attempts)
{
    tl_history *history = context;
    if (attempts == 0)
        history->waiting_since = tl_now();
    sqlite3_sleep(attempts < 20 ? 1 + attempts : 20);
    return !tl_cancelled(history->cancel) && tl_now() - history->waiting_since < PATIENCE_SECONDS;
}

/* Refuses whatever this version must not write to. One statement, so that it sees one state. */
static tl_status read_format(const tl_history *history, int *format, tl_diag *diag)
{
    sqlite3_stmt *row;
    TL_TRY(tl_database_prepare(history,
                               "SELECT application_id, user_version,"
                               " (SELECT count(*) FROM sqlite_master)"
                               " FROM pragma_application_id, pragma_user_version",
                               NULL, 0, &row, diag));
    tl_status status = sqlite3_step(row) == SQLITE_ROW ? TL_OK : tl_database_fail(history, diag);
    int application = sqlite3_column_int(row, 0), objects = sqlite3_column_int(row, 2);
    *format = sqlite3_column_int(row, 1);
    sqlite3_finalize(row);
    TL_TRY(status);

    bool is_empty = application == 0 && *format == 0 && objects == 0;
    if (!is_empty && (application != APPLICATION_ID || *format < 1))
        return fail_foreign(history, diag);
    if (*format <= TL_COUNT(migrations))
        return TL_OK;
    tl_diag_set(diag, (tl_span){0},
                "the history '%s' is from a newer tlbench: it has format %d, and this one knows "
                "up to %d",
                history->path, *format, TL_COUNT(migrations));
    tl_advise(diag, "it was left as it is; upgrade tlbench, or use another file with --db");
    return TL_ERR_INPUT;
}

static tl_status check_pages(const tl_history *history, tl_diag *diag)
{
    sqlite3_stmt *row;
    TL_TRY(tl_database_prepare(history, "PRAGMA quick_check(1)", NULL, 0, &row, diag));
    tl_status status = sqlite3_step(row) == SQLITE_ROW ? TL_OK : tl_database_fail(history, diag);
    if (status == TL_OK && sqlite3_stricmp((const char *)sqlite3_column_text(row, 0), "ok") != 0)
        status = tl_database_damaged(history, "it fails SQLite's integrity check", diag);
    sqlite3_finalize(row);
    return status;
}

/* Reads the format again, since another process may have migrated the file before the lock. */
static tl_status migrate_locked(const tl_history *history, tl_diag *diag)
{
    int format;
    TL_TRY(read_format(history, &format, diag));
    for (; format < TL_COUNT(migrations); format++)
        TL_TRY(execute(history, migrations[format], diag));
    char stamp[96];
    snprintf(stamp, sizeof stamp, "PRAGMA application_id = %d; PRAGMA user_version = %d",
             APPLICATION_ID, format);
    return execute(history, stamp, diag);
}

static tl_status make_folder_of(const char *path, tl_diag *diag)
{
    char *copy = strdup(path);
    tl_status status = copy ? tl_make_folders(dirname(copy), diag) : tl_fail_memory(diag);
    free(copy);
    return status;
}

static tl_status connect_to_file(tl_history *history, bool create, tl_diag *diag)
{
    struct stat file = {0};
    if (stat(history->path, &file) != 0 && errno != ENOENT)
        return tl_fail(diag, TL_ERR_INPUT, "cannot use the history '%s': %s", history->path,
                       strerror(errno));
    /* SQLite would take a file of one byte for an empty one, and write over it. */
    if (file.st_mode && (!S_ISREG(file.st_mode) || file.st_size == 1))
        return fail_foreign(history, diag);
    if (create)
        TL_TRY(make_folder_of(history->path, diag));

    /* The "./" keeps names such as ":memory:" and "file:x" from meaning anything but a file. A
     * reader asks for write access too, to undo what a killed writer left half done. */
    char *name = !create && file.st_size == 0
                     ? sqlite3_mprintf(":memory:")
                     : sqlite3_mprintf("%s%s", *history->path == '/' ? "" : "./", history->path);
    if (!name)
        return tl_fail_memory(diag);
    int code = sqlite3_open_v2(name, &history->database,
                               SQLITE_OPEN_READWRITE | (create ? SQLITE_OPEN_CREATE : 0), NULL);
    sqlite3_free(name);
    if (code != SQLITE_OK)
        return tl_database_fail(history, diag);
    if (create && sqlite3_db_readonly(history->database, "main"))
        return tl_fail(diag, TL_ERR_INPUT, "the history '%s' is read-only", history->path);
    sqlite3_busy_handler(history->database, wait_for_lock, history);
    return TL_OK;
}

static tl_status make_ready(tl_history *history, bool create, tl_diag *diag)
{
    int format;
    TL_TRY(connect_to_file(history, create, diag));
    TL_TRY(read_format(history, &format, diag));
    TL_TRY(check_pages(history, diag));
    TL_TRY(execute(history, "PRAGMA synchronous = EXTRA", diag));
    if (format == TL_COUNT(migrations))
        return TL_OK;
    TL_TRY(tl_database_begin(history, diag));
    return tl_database_end(history, migrate_locked(history, diag), diag);
}

tl_status tl_history_open(const char *path, bool create, const atomic_bool *cancel,
                          tl_history **history, tl_diag *diag)
{
    *history = calloc(1, sizeof **history);
    if (!*history)
        return tl_fail_memory(diag);
    **history = (tl_history){.path = strdup(path), .cancel = cancel};
    tl_status status = (*history)->path ? make_ready(*history, create, diag) : tl_fail_memory(diag);
    if (status != TL_OK) {
        tl_history_close(*history);
        *history = NULL;
    }
    return status;
}

void tl_history_close(tl_history *history)
{
    if (!history)
        return;
    sqlite3_close(history->database);
    free(history->path);
    free(history);
}
