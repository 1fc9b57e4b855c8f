#include "results/ranking.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static tl_standing *standing_of(tl_arena *arena, tl_ranking *ranking, const tl_figure *figure)
{
    for (int i = 0; i < ranking->count; i++)
        if (strcmp(ranking->items[i].backend, figure->backend) == 0 &&
            strcmp(ranking->items[i].device, figure->device) == 0)
            return &ranking->items[i];
    TL_PUSH(arena, *ranking,
            (tl_standing){.backend = figure->backend, .device = figure->device, .slowdown = 1});
    return &ranking->items[ranking->count - 1];
}

static void add_race(tl_arena *arena, tl_ranking *ranking, tl_figures race)
{
    double fastest = INFINITY;
    for (int i = 0; i < race.count; i++)
        fastest = fmin(fastest, race.items[i].median_ms);
    for (int i = 0; i < race.count; i++) {
        tl_standing *standing = standing_of(arena, ranking, &race.items[i]);
        double slowdown = race.items[i].median_ms / fastest;
        standing->wins += slowdown == 1;
        standing->benchmarks++;
        standing->slowdown *=
            pow(slowdown / standing->slowdown, 1.0 / (double)standing->benchmarks);
    }
}

static int by_slowdown(const void *a, const void *b)
{
    double left = ((const tl_standing *)a)->slowdown, right = ((const tl_standing *)b)->slowdown;
    return (left > right) - (left < right);
}

tl_ranking tl_ranking_find(tl_arena *arena, tl_figures figures)
{
    tl_ranking ranking = {0};
    tl_figure_groups races = tl_figures_group(arena, figures, tl_key_work);
    for (int i = 0; i < races.count; i++)
        if (races.items[i].count > 1)
            add_race(arena, &ranking, races.items[i]);
    if (ranking.count < 2)
        return (tl_ranking){0};
    qsort(ranking.items, (size_t)ranking.count, sizeof *ranking.items, by_slowdown);
    for (int i = 0; i < ranking.count; i++)
        ranking.items[i].rank = i + 1;
    return ranking;
}
