#include "results/recorded_settings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "support/integer.h"

static const char *const objectives[] = {
    [TL_MINIMIZE_TIME] = "time", [TL_MINIMIZE_FLOPS] = "flops", [TL_MINIMIZE_SIZE] = "size"};

const char *tl_digest_text(tl_arena *arena, uint64_t digest)
{
    return tl_arena_printf(arena, "%016" PRIx64, digest);
}

static int64_t unless_default(int64_t value)
{
    return value != 0 ? value : TL_UNKNOWN;
}

const tl_recorded_settings *tl_record_settings(tl_arena *arena, const tl_settings *settings,
                                               uint64_t inputs_digest)
{
    const tl_source *source = &settings->source;
    char path[PATH_MAX];
    tl_recorded_settings recorded = {
        .path = tl_text_copy(arena, source->path ? realpath(source->path, path) : NULL),
        .einsum = source->is_einsum,
        .shapes = tl_text_copy(arena, source->shapes),
        .grad = tl_text_copy(arena, source->gradients),
        .passes = tl_text_copy(arena, settings->passes ? settings->passes : "standard"),
        .objective = objectives[settings->objective],
        .search_time = settings->search_seconds,
        .memory_limit = settings->memory_limit,
        .threads = unless_default(settings->threads),
        .batch = unless_default(settings->timing.batch),
        .warmup =
            settings->timing.warmup == TL_NO_WARMUP ? 0 : unless_default(settings->timing.warmup),
        .max_rounds = unless_default(source->max_rounds),
        .inputs_digest = inputs_digest ? tl_digest_text(arena, inputs_digest) : ""};
    for (int i = 0; i < source->size_count; i++)
        TL_PUSH(arena, recorded.domains,
                (tl_size){tl_text_copy(arena, source->sizes[i].name), source->sizes[i].size});
    return tl_arena_copy(arena, &recorded, 1, sizeof recorded);
}

void tl_restore_settings(const tl_recorded_settings *recorded, tl_settings *settings)
{
    settings->source.is_einsum = recorded->einsum;
    settings->source.shapes = recorded->einsum && *recorded->shapes ? recorded->shapes : NULL;
    settings->source.gradients = recorded->grad && *recorded->grad ? recorded->grad : NULL;
    settings->source.sizes = recorded->domains.items;
    settings->source.size_count = recorded->domains.count;
    settings->source.max_rounds = tl_max(0, recorded->max_rounds);
    settings->passes = recorded->passes;
    for (int i = 0; i < TL_COUNT(objectives); i++)
        if (strcmp(recorded->objective, objectives[i]) == 0)
            settings->objective = (tl_objective)i;
    settings->search_seconds = recorded->search_time;
    settings->memory_limit = isfinite(recorded->memory_limit) ? recorded->memory_limit : INFINITY;
    settings->threads = (int)tl_clamp(recorded->threads, 0, TL_MAX_THREADS);
}
