#include "results/figure.h"

#include <string.h>

#include "support/map.h"

static double known_or(double value, double otherwise)
{
    return isnan(value) ? otherwise : value;
}

tl_figure tl_figure_of(const tl_result *result, const tl_backend_result *entry)
{
    const tl_execution *execution = tl_execution_or_blank(entry->execution);
    const tl_summary *times = &execution->times;
    double median = times->median_ms, low = known_or(times->ci95_ms.low, times->min_ms);
    return (tl_figure){.result = result,
                       .entry = entry,
                       .execution = execution,
                       .id = result->heading.id,
                       .dtype = result->heading.dtype,
                       .backend = entry->name,
                       .device = entry->device,
                       .median_ms = median,
                       .low_ms = low > 0 ? fmin(low, median) : median,
                       .high_ms = fmax(known_or(times->ci95_ms.high, times->max_ms), median)};
}

tl_figures tl_figures_all(tl_arena *arena, tl_results results)
{
    tl_figures figures = {0};
    for (int i = 0; i < results.count; i++) {
        const tl_result *result = results.items[i];
        for (int j = 0; j < result->backends.count; j++)
            TL_PUSH(arena, figures, tl_figure_of(result, &result->backends.items[j]));
    }
    return figures;
}

tl_figures tl_figures_timed(tl_arena *arena, tl_results results)
{
    tl_figures figures = tl_figures_all(arena, results);
    int kept = 0;
    for (int i = 0; i < figures.count; i++)
        if (figures.items[i].median_ms > 0)
            figures.items[kept++] = figures.items[i];
    figures.count = kept;
    return figures;
}

tl_figure_groups tl_figures_group(tl_arena *arena, tl_figures figures, tl_figure_key_fn *key)
{
    TL_LIST(tl_figures *) found = {0};
    tl_map by_key = {0};
    for (int i = 0; i < figures.count; i++) {
        const char *text = key(arena, &figures.items[i]);
        if (!text)
            continue;
        void **slot = tl_map_slot(arena, &by_key, text, strlen(text) + 1);
        if (!*slot)
            TL_PUSH(arena, found, *slot = TL_NEW(arena, tl_figures, 1));
        tl_figures *group = *slot;
        TL_PUSH(arena, *group, figures.items[i]);
    }
    tl_figure_groups groups = {0};
    for (int i = 0; i < found.count; i++)
        TL_PUSH(arena, groups, *found.items[i]);
    return groups;
}

const char *tl_key_work(tl_arena *arena, const tl_figure *figure)
{
    return tl_arena_printf(arena, "%s\n%s", figure->id, figure->dtype);
}

const char *tl_key_case(tl_arena *arena, const tl_figure *figure)
{
    return tl_arena_printf(arena, "%s\n%s", tl_key_work(arena, figure), figure->backend);
}

const char *tl_key_series(tl_arena *arena, const tl_figure *figure)
{
    return tl_arena_printf(arena, "%s\n%s", tl_key_case(arena, figure), figure->device);
}

const char *tl_figure_title(tl_arena *arena, const tl_figure *figure)
{
    if (!*figure->dtype || strcmp(figure->dtype, "f32") == 0)
        return figure->id;
    return tl_arena_printf(arena, "%s (%s)", figure->id, figure->dtype);
}

void tl_figure_phases(const tl_figure *figure, double medians_ms[TL_PHASE_COUNT])
{
    medians_ms[TL_PHASE_COMPILATION] = tl_median_ms(figure->result->compilation);
    medians_ms[TL_PHASE_OPTIMIZATION] = tl_optimization_ms(figure->result->optimization);
    medians_ms[TL_PHASE_CODEGEN] = tl_median_ms(figure->entry->codegen);
    medians_ms[TL_PHASE_EXECUTION] = figure->median_ms;
}

const char *tl_figure_check(const tl_figure *figure)
{
    const tl_check_result *check = &figure->entry->verification;
    if (check->ok == TL_NO)
        return "WRONG";
    if (figure->result->partial)
        return "partial";
    return tl_is_verified(check) ? "verified" : "not verified";
}
