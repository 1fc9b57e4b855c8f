/* The hardware follows a few streams that move forwards within a page. A tile that takes a short
 * piece from each of many rows has too many, so it asks for the next tile's pieces itself. */
#include "backends/cpu/schedule/prefetch.h"

#include <math.h>

#include "backends/cpu/schedule/tiling.h"

enum { HARDWARE_STREAMS = 8, NEAR_BYTES = 512 };

typedef struct {
    tl_graph *graph;
    const tl_cpu_target *target;
    tl_nest *nest;
} planner;

/* The innermost free loop that moves the read. */
static int next_tile_loop(const tl_nest *nest, const tl_expr *read)
{
    for (int i = nest->loop_count - 1; i >= 0; i--)
        if (read->indices & ~nest->bound & tl_index_bit(nest->loops[i].index))
            return nest->loops[i].index;
    return TL_NO_INDEX;
}

static double separate_rows(const planner *p, const tl_expr *read)
{
    const tl_nest *nest = p->nest;
    tl_index_mask in_tile =
        nest->bound | nest->unrolled | (nest->vector < 0 ? 0 : tl_index_bit(nest->vector));
    double rows = 1;
    TL_EACH_INDEX (index, read->indices & in_tile)
        if (tl_access_stride(read->args[0], index) * tl_cell_bytes(p->graph, read) > NEAR_BYTES)
            rows *= (double)nest->step.indices[index].extent;
    return rows;
}

static void consider(const tl_expr *read, void *context)
{
    planner *p = context;
    tl_nest *nest = p->nest;
    int loop = next_tile_loop(nest, read);
    if (read->tensor->is_local || !read->args[0]->is_position || loop == TL_NO_INDEX ||
        separate_rows(p, read) <= HARDWARE_STREAMS)
        return;
    for (int i = 0; i < nest->prefetches.count; i++)
        if (nest->prefetches.items[i].read->tensor == read->tensor)
            return;
    double stride = tl_access_stride(read->args[0], loop);
    double tiles = ceil(TL_CACHE_LINE / (stride * tl_cell_bytes(p->graph, read)));
    TL_PUSH(&p->graph->arena, nest->prefetches,
            (tl_prefetch){.read = read, .distance = (int64_t)(tiles * stride)});
}

void tl_prefetch_plan(tl_graph *graph, const tl_cpu_target *target, tl_nest *nest)
{
    tl_expr_visit_loads(nest->step.body, consider, &(planner){graph, target, nest});
}
