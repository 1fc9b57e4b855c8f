#include "results/history/history.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "results/history/database.h"
#include "results/history/stamp.h"
#include "results/json/json.h"

static tl_status insert_one(tl_history *history, const tl_result *result, int *added, tl_diag *diag)
{
    char *document = tl_result_to_text(result);
    if (!document)
        return tl_fail_memory(diag);
    const tl_saved *saved = &result->saved;
    const char *columns[] = {saved->uid, saved->saved_at, saved->label, result->heading.id,
                             document};
    sqlite3_stmt *insert;
    tl_status status =
        tl_database_prepare(history,
                            "INSERT INTO results (uid, saved_at, label, id, document)"
                            " VALUES (?, ?, ?, ?, ?) ON CONFLICT (uid) DO NOTHING",
                            columns, TL_COUNT(columns), &insert, diag);
    free(document);
    TL_TRY(status);
    if (sqlite3_step(insert) == SQLITE_DONE)
        *added += sqlite3_changes(history->database);
    else
        status = tl_database_fail(history, diag);
    sqlite3_finalize(insert);
    return status;
}

static tl_status insert_all(tl_history *history, tl_results results, int *added, tl_diag *diag)
{
    *added = 0;
    TL_TRY(tl_database_begin(history, diag));
    tl_status status = TL_OK;
    for (int i = 0; i < results.count && status == TL_OK; i++)
        if (tl_result_is_valid(results.items[i]))
            status = insert_one(history, results.items[i], added, diag);
    return tl_database_end(history, status, diag);
}

tl_status tl_history_save(tl_history *history, tl_arena *arena, tl_results results,
                          const char *label, tl_texts flags, tl_diag *diag)
{
    tl_saved saved = {.label = tl_text_copy(arena, label),
                      .saved_at = tl_text_copy(arena, tl_stamp_now().text),
                      .git_commit = tl_text_copy(arena, tl_stamp_commit().text),
                      .flags = flags};
    for (int i = 0; i < results.count; i++) {
        saved.uid = tl_text_copy(arena, tl_stamp_unique().text);
        if (tl_result_is_valid(results.items[i]))
            results.items[i]->saved = saved;
    }
    int added;
    tl_status status = insert_all(history, results, &added, diag);
    /* Only what was saved may look saved. */
    for (int i = 0; i < results.count && status != TL_OK; i++)
        results.items[i]->saved = TL_NOT_SAVED;
    return status;
}

static void set_if_missing(tl_arena *arena, const char **member, const char *text)
{
    if (!**member)
        *member = tl_text_copy(arena, text);
}

tl_status tl_history_import(tl_history *history, tl_arena *arena, tl_results results,
                            const char *label, int *added, tl_diag *diag)
{
    tl_stamp now = tl_stamp_now();
    for (int i = 0; i < results.count; i++) {
        tl_saved *saved = &results.items[i]->saved;
        uint64_t hash = tl_result_hash(results.items[i]);
        if (hash == 0)
            return tl_fail_memory(diag);
        set_if_missing(arena, &saved->uid, tl_stamp_of_hash(hash).text);
        set_if_missing(arena, &saved->label, label);
        set_if_missing(arena, &saved->saved_at, now.text);
    }
    return insert_all(history, results, added, diag);
}

/* Spells a moment as `saved_at` does, to the precision that it was given in. */
static tl_status parse_moment(const char *text, tl_stamp *moment, tl_diag *diag)
{
    static const struct {
        const char *format;
        int length;
    } forms[] = {{"%Y-%m-%dT%H:%M:%SZ", 19},
                 {"%Y-%m-%dT%H:%M:%S", 19},
                 {"%Y-%m-%d %H:%M:%S", 19},
                 {"%Y-%m-%dT%H:%M", 16},
                 {"%Y-%m-%d %H:%M", 16},
                 {"%Y-%m-%d", 10},
                 {"%Y-%m", 7}};
    for (int i = 0; i < TL_COUNT(forms); i++) {
        struct tm time = {.tm_mday = 1};
        const char *rest = strptime(text, forms[i].format, &time);
        if (!rest || *rest || time.tm_year + 1900 < 1000)
            continue;
        int day = time.tm_mday;
        timegm(&time);
        if (time.tm_mday != day)
            break;
        strftime(moment->text, sizeof moment->text, "%Y-%m-%dT%H:%M:%S", &time);
        moment->text[forms[i].length] = '\0';
        return TL_OK;
    }
    tl_diag_set(diag, (tl_span){0}, "'%s' is not a date", text);
    tl_advise(diag, "write 2026-03-01 or 2026-03-01T14:30, in UTC");
    return TL_ERR_INPUT;
}

static void match_id(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    const char *id = (const char *)sqlite3_value_text(arguments[0]),
               *part = (const char *)sqlite3_value_text(arguments[1]);
    sqlite3_result_int(call, id && part && tl_text_contains(id, part));
}

/* Drops a result's other back ends, and tells whether any is left. */
static bool keep_device(tl_result *result, const char *device)
{
    int kept = 0;
    for (int i = 0; i < result->backends.count; i++) {
        const tl_backend_result *entry = &result->backends.items[i];
        if (tl_text_contains(entry->name, device) || tl_text_contains(entry->device, device))
            result->backends.items[kept++] = *entry;
    }
    result->backends.count = kept;
    result->execution = kept > 0 ? result->backends.items[0].execution : NULL;
    return kept > 0;
}

typedef struct {
    tl_history *history;
    tl_arena *arena;
    const tl_history_filter *filter;
    sqlite3_stmt *rows;
    tl_results *results;
} history_query;

/* The rows come newest first, so that reading can stop at `last`. */
static tl_status read_rows(void *context, tl_diag *diag)
{
    const history_query *query = context;
    const tl_history_filter *filter = query->filter;
    tl_results found = {0};
    while (filter->last == 0 || found.count < filter->last) {
        int code = sqlite3_step(query->rows);
        if (code == SQLITE_DONE)
            break;
        if (code != SQLITE_ROW)
            return tl_database_fail(query->history, diag);
        tl_result *result;
        tl_status status = tl_result_from_text(
            query->arena, (const char *)sqlite3_column_text(query->rows, 0), &result, diag);
        if (status != TL_OK)
            return status == TL_ERR_INPUT ? tl_database_damaged(query->history, diag->text, diag)
                                          : status;
        if (!filter->device || keep_device(result, filter->device))
            TL_PUSH(query->arena, found, result);
    }
    for (int i = found.count - 1; i >= 0; i--)
        TL_PUSH(query->arena, *query->results, found.items[i]);
    return TL_OK;
}

tl_status tl_history_find(tl_history *history, tl_arena *arena, const tl_history_filter *filter,
                          tl_results *results, tl_diag *diag)
{
    tl_stamp since = {0}, until = {0};
    if (filter->since)
        TL_TRY(parse_moment(filter->since, &since, diag));
    if (filter->until)
        TL_TRY(parse_moment(filter->until, &until, diag));
    const char *bounds[] = {filter->label, filter->benchmark, since.text, until.text};
    sqlite3_stmt *rows;
    sqlite3_create_function(history->database, "contains_folded", 2, SQLITE_UTF8, NULL, match_id,
                            NULL, NULL);
    TL_TRY(tl_database_prepare(history,
                               "SELECT document FROM results"
                               " WHERE (?1 IS NULL OR label = ?1)"
                               " AND (?2 IS NULL OR contains_folded(id, ?2))"
                               " AND saved_at >= ?3 AND substr(saved_at, 1, length(?4)) <= ?4"
                               " ORDER BY saved_at DESC, position DESC",
                               bounds, TL_COUNT(bounds), &rows, diag));
    tl_status status = tl_arena_guard(
        arena, read_rows, &(history_query){history, arena, filter, rows, results}, diag);
    sqlite3_finalize(rows);
    return status;
}
