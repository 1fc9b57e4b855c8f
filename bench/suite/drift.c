#include "bench/suite/suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/clock.h"
#include "support/integer.h"
#include "support/map.h"

typedef TL_LIST(double) readings;

/* One benchmark on one back end, round by round. */
typedef struct {
    const char *id, *dtype, *backend;
    readings medians_ms;
} case_track;

typedef struct {
    TL_LIST(case_track *) tracks;
    tl_map by_case;
    readings resident_bytes;
} drift_record;

static double resident_bytes(void)
{
    char line[256], *rest = NULL;
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file)
        return NAN;
    if (fgets(line, sizeof line, file))
        rest = strchr(line, ' ');
    fclose(file);
    return rest ? (double)strtoll(rest, NULL, 10) * (double)sysconf(_SC_PAGESIZE) : NAN;
}

static void record_round(const tl_batch *batch, drift_record *record)
{
    tl_arena *arena = batch->arena, *scratch = tl_arena_scratch(arena);
    TL_PUSH(arena, record->resident_bytes, resident_bytes());
    json_t *results = json_array();
    for (int i = 0; i < batch->jobs.count; i++)
        if (batch->jobs.items[i].status == TL_OK)
            json_array_append(results, batch->jobs.items[i].result);
    tl_figures figures = tl_figures_timed(scratch, results);
    json_decref(results);
    for (int i = 0; i < figures.count; i++) {
        const tl_figure *figure = &figures.items[i];
        const char *key = tl_key_case(scratch, figure);
        void **slot = tl_map_slot(arena, &record->by_case, key, strlen(key));
        if (!*slot) {
            case_track fresh = {.id = tl_arena_strdup(arena, figure->id),
                                .dtype = tl_arena_strdup(arena, figure->dtype),
                                .backend = tl_arena_strdup(arena, figure->backend)};
            TL_PUSH(arena, record->tracks, *slot = tl_arena_copy(arena, &fresh, 1, sizeof fresh));
        }
        case_track *track = *slot;
        TL_PUSH(arena, track->medians_ms, figure->median_ms);
    }
    tl_arena_release(scratch);
}

/* The readings, the medians of their first and last thirds, and the change as a fraction. */
static json_t *change_json(tl_arena *arena, readings all)
{
    json_t *rounds = json_array();
    int third = (int)tl_max(1, all.count / 3);
    for (int i = 0; i < all.count; i++)
        rounds = tl_json_append(rounds, tl_json_number(all.items[i]));
    double first = NAN, last = NAN;
    if (all.count >= 2) {
        double *sorted = tl_arena_copy(arena, all.items, (size_t)all.count, sizeof(double));
        first = tl_sort_for_median(sorted, third);
        last = tl_sort_for_median(sorted + all.count - third, third);
    }
    return json_pack("{so so so so}", "rounds", rounds, "first", tl_json_number(first), "last",
                     tl_json_number(last), "change", tl_json_number(last / first - 1));
}

static json_t *drift_json(tl_arena *arena, const drift_record *record, double seconds)
{
    json_t *speeds = json_array();
    for (int i = 0; i < record->tracks.count; i++) {
        const case_track *track = record->tracks.items[i];
        speeds = tl_json_append(
            speeds, json_pack("{ss ss ss so}", "id", track->id, "dtype", track->dtype, "backend",
                              track->backend, "median_ms", change_json(arena, track->medians_ms)));
    }
    return json_pack("{sf si so so}", "duration_s", seconds, "rounds", record->resident_bytes.count,
                     "benchmarks", speeds, "resident_bytes",
                     change_json(arena, record->resident_bytes));
}

static bool has_live_job(const tl_batch *batch)
{
    for (int i = 0; i < batch->jobs.count; i++)
        if (batch->jobs.items[i].status == TL_OK)
            return true;
    return false;
}

json_t *tl_suite_repeat(tl_batch *batch, double seconds)
{
    drift_record record = {0};
    double start = tl_now();
    while (has_live_job(batch) && (record.resident_bytes.count < 2 || tl_now() - start < seconds)) {
        tl_batch_run(batch);
        const tl_job *worst = tl_batch_worst(batch);
        if (worst && worst->status == TL_INTERRUPTED)
            break;
        record_round(batch, &record);
    }
    return drift_json(batch->arena, &record, tl_now() - start);
}
