#include "bench/history/history.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "bench/document.h"
#include "bench/history/database.h"
#include "bench/history/stamp.h"

static tl_status insert_one(tl_history *history, const json_t *result, int *added, tl_diag *diag)
{
    char *document = json_dumps(result, JSON_COMPACT);
    if (!document)
        return tl_fail_memory(diag);
    const char *columns[] = {tl_json_get_text(result, "uid"), tl_json_get_text(result, "saved_at"),
                             tl_json_get_text(result, "label"), tl_json_get_text(result, "id"),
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

static tl_status insert_all(tl_history *history, const json_t *results, int *added, tl_diag *diag)
{
    *added = 0;
    TL_TRY(tl_database_begin(history, diag));
    tl_status status = TL_OK;
    for (size_t i = 0; i < json_array_size(results) && status == TL_OK; i++)
        if (tl_result_is_valid(json_array_get(results, i)))
            status = insert_one(history, json_array_get(results, i), added, diag);
    return tl_database_end(history, status, diag);
}

static tl_status stamp_and_insert(tl_history *history, json_t *results, json_t *stamps,
                                  tl_diag *diag)
{
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_t *result = json_array_get(results, i);
        if (json_object_update(result, stamps) != 0 ||
            json_object_set_new(result, "uid", json_string(tl_stamp_unique().text)) != 0)
            return tl_fail_memory(diag);
    }
    int added;
    return insert_all(history, results, &added, diag);
}

tl_status tl_history_save(tl_history *history, json_t *results, const char *label,
                          const json_t *flags, tl_diag *diag)
{
    tl_stamp commit = tl_stamp_commit();
    json_t *stamps =
        json_pack("{so ss ss? sO?}", "label", tl_json_text(label), "saved_at", tl_stamp_now().text,
                  "git_commit", *commit.text ? commit.text : NULL, "flags", flags);
    tl_status status = stamp_and_insert(history, results, stamps, diag);
    json_decref(stamps);
    /* Only what was saved may look saved. */
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_t *result = json_array_get(results, i);
        if (status == TL_OK && tl_result_is_valid(result))
            continue;
        json_object_del(result, "label");
        json_object_del(result, "saved_at");
        json_object_del(result, "uid");
    }
    return status;
}

static bool set_if_missing(json_t *result, const char *key, const char *text)
{
    return *tl_json_get_text(result, key) ||
           (*text && json_object_set_new(result, key, tl_json_text(text)) == 0);
}

tl_status tl_history_import(tl_history *history, json_t *results, const char *label, int *added,
                            tl_diag *diag)
{
    tl_stamp now = tl_stamp_now();
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_t *result = json_array_get(results, i);
        if (!set_if_missing(result, "uid", tl_stamp_digest(result).text) ||
            !set_if_missing(result, "label", label) ||
            !set_if_missing(result, "saved_at", now.text))
            return tl_fail_memory(diag);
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

static bool ran_on(const json_t *entry, const char *device)
{
    return strcasestr(tl_json_get_text(entry, "name"), device) ||
           strcasestr(tl_json_get_text(entry, "device"), device);
}

/* Drops a result's other back ends, and tells whether any is left. */
static bool keep_device(json_t *result, const char *device)
{
    json_t *backends = json_object_get(result, "backends");
    for (size_t i = json_array_size(backends); i-- > 0;)
        if (!ran_on(json_array_get(backends, i), device))
            json_array_remove(backends, i);
    json_t *first = json_object_get(json_array_get(backends, 0), "execution");
    if (first)
        json_object_set(result, "execution", first);
    return json_array_size(backends) > 0;
}

/* The rows come newest first, so that reading can stop at `last`. */
static tl_status read_rows(tl_history *history, sqlite3_stmt *rows, const tl_history_filter *filter,
                           json_t *found, tl_diag *diag)
{
    while (filter->last == 0 || json_array_size(found) < (size_t)filter->last) {
        int code = sqlite3_step(rows);
        if (code != SQLITE_ROW)
            return code == SQLITE_DONE ? TL_OK : tl_database_fail(history, diag);
        json_error_t error;
        json_t *result =
            json_loads((const char *)sqlite3_column_text(rows, 0), JSON_ALLOW_NUL, &error);
        if (!result)
            return json_error_code(&error) == json_error_out_of_memory
                       ? tl_fail_memory(diag)
                       : tl_database_damaged(history, "a result is not valid JSON", diag);
        if (filter->device && !keep_device(result, filter->device))
            json_decref(result);
        else if (json_array_append_new(found, result) != 0)
            return tl_fail_memory(diag);
    }
    return TL_OK;
}

tl_status tl_history_find(tl_history *history, const tl_history_filter *filter, json_t *results,
                          tl_diag *diag)
{
    tl_stamp since = {0}, until = {0};
    if (filter->since)
        TL_TRY(parse_moment(filter->since, &since, diag));
    if (filter->until)
        TL_TRY(parse_moment(filter->until, &until, diag));
    const char *bounds[] = {filter->label, filter->benchmark, since.text, until.text};
    sqlite3_stmt *rows;
    TL_TRY(tl_database_prepare(history,
                               "SELECT document FROM results"
                               " WHERE (?1 IS NULL OR label = ?1)"
                               " AND (?2 IS NULL OR instr(lower(id), lower(?2)))"
                               " AND saved_at >= ?3 AND substr(saved_at, 1, length(?4)) <= ?4"
                               " ORDER BY saved_at DESC, position DESC",
                               bounds, TL_COUNT(bounds), &rows, diag));
    json_t *found = json_array();
    tl_status status = read_rows(history, rows, filter, found, diag);
    sqlite3_finalize(rows);
    for (size_t i = json_array_size(found); i-- > 0 && status == TL_OK;)
        if (json_array_append(results, json_array_get(found, i)) != 0)
            status = tl_fail_memory(diag);
    json_decref(found);
    return status;
}
