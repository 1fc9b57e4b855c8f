#include "bench/suite/drift.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/clock.h"
#include "support/integer.h"
#include "support/map.h"
#include "support/sorting.h"

typedef struct {
    tl_drift *drift;
    tl_map by_case; /* to the number of its benchmark in the drift */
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

static tl_trend *trend_of(tl_arena *arena, drift_record *record, const tl_figure *figure,
                          const char *key)
{
    tl_drift *drift = record->drift;
    void **slot = tl_map_slot(arena, &record->by_case, key, strlen(key));
    if (!*slot) {
        *slot = tl_arena_copy(arena, &drift->benchmarks.count, 1, sizeof(int));
        TL_PUSH(arena, drift->benchmarks,
                (tl_benchmark_trend){.id = tl_arena_strdup(arena, figure->id),
                                     .dtype = tl_arena_strdup(arena, figure->dtype),
                                     .backend = tl_arena_strdup(arena, figure->backend)});
    }
    return &drift->benchmarks.items[*(int *)*slot].median_ms;
}

static void record_round(const tl_batch *batch, drift_record *record)
{
    tl_arena *arena = batch->arena, *scratch = tl_arena_scratch(arena);
    record->drift->rounds++;
    TL_PUSH(arena, record->drift->resident_bytes.rounds, resident_bytes());
    tl_results results = {0};
    for (int i = 0; i < batch->jobs.count; i++)
        if (batch->jobs.items[i].status == TL_OK)
            TL_PUSH(scratch, results, batch->jobs.items[i].result);
    tl_figures figures = tl_figures_timed(scratch, results);
    for (int i = 0; i < figures.count; i++) {
        const tl_figure *figure = &figures.items[i];
        tl_trend *trend = trend_of(arena, record, figure, tl_key_case(scratch, figure));
        TL_PUSH(arena, trend->rounds, figure->median_ms);
    }
    tl_arena_release(scratch);
}

static void find_change(tl_arena *arena, tl_trend *trend)
{
    int count = trend->rounds.count, third = (int)tl_max(1, count / 3);
    double *sorted = tl_arena_copy(arena, trend->rounds.items, (size_t)count, sizeof(double));
    trend->first = count >= 2 ? tl_sort_for_median(sorted, third) : NAN;
    trend->last = count >= 2 ? tl_sort_for_median(sorted + count - third, third) : NAN;
    trend->change = trend->last / trend->first - 1;
}

static bool has_live_job(const tl_batch *batch)
{
    for (int i = 0; i < batch->jobs.count; i++)
        if (batch->jobs.items[i].status == TL_OK)
            return true;
    return false;
}

tl_status tl_batch_repeat(tl_batch *batch, double seconds, const tl_drift **drift, tl_diag *diag)
{
    drift_record record = {.drift = TL_NEW(batch->arena, tl_drift, 1)};
    double start = tl_now();
    while (has_live_job(batch) &&
           (record.drift->rounds < 2 || tl_ranks_all(batch->ranks, tl_now() - start < seconds))) {
        TL_TRY(tl_batch_run(batch, diag));
        const tl_job *worst = tl_batch_worst(batch);
        if (worst && worst->status == TL_INTERRUPTED)
            break;
        record_round(batch, &record);
    }
    record.drift->duration_s = tl_now() - start;
    for (int i = 0; i < record.drift->benchmarks.count; i++)
        find_change(batch->arena, &record.drift->benchmarks.items[i].median_ms);
    find_change(batch->arena, &record.drift->resident_bytes);
    *drift = record.drift;
    return TL_OK;
}
