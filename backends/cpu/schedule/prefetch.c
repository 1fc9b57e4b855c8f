/* The hardware follows a few streams that move forwards within a page. A nest that takes short
 * pieces from many rows asks for a later tile's pieces itself. */
#include "backends/cpu/schedule/prefetch.h"

#include <math.h>

#include "backends/cpu/schedule/tiling.h"

enum {
    HARDWARE_STREAMS = 8,
    NEAR_BYTES = 512,   /* a jump that a stream survives */
    AHEAD_BYTES = 2048, /* in flight, to cover the latency of memory */
    SHORT_LOOP = 4,
};

typedef struct {
    tl_graph *graph;
    tl_nest *nest;
} planner;

static double extent_of(const planner *p, int index)
{
    return (double)p->nest->step.indices[index].extent;
}

static double stride_bytes(const planner *p, const tl_expr *read, int index)
{
    return tl_access_stride(read->args[0], index) * tl_cell_bytes(p->graph, read);
}

static bool is_planned(const tl_nest *nest, const tl_expr *read)
{
    for (int i = 0; i < nest->prefetches.count; i++)
        if (nest->prefetches.items[i].read->tensor == read->tensor)
            return true;
    return false;
}

static void consider(const tl_expr *read, void *context)
{
    planner *p = context;
    tl_nest *nest = p->nest;
    if (read->tensor->is_local || !read->args[0]->is_position || is_planned(nest, read))
        return;
    tl_index_mask in_tile = nest->bound | nest->unrolled;
    in_tile |= nest->vector == TL_NO_INDEX ? 0 : tl_index_bit(nest->vector);
    double streams = 1, bytes = tl_cell_bytes(p->graph, read);
    TL_EACH_INDEX (index, read->indices & in_tile) {
        bytes *= extent_of(p, index);
        streams *= stride_bytes(p, read, index) > NEAR_BYTES ? extent_of(p, index) : 1;
    }
    /* Each turn of the reduction would ask for the same lines again. */
    int innermost = nest->loop_count ? nest->loops[nest->loop_count - 1].index : TL_NO_INDEX;
    if (innermost == TL_NO_INDEX ||
        (innermost != nest->vector && (nest->bound & read->indices & tl_index_bit(innermost)) &&
         stride_bytes(p, read, innermost) < TL_CACHE_LINE / 2.0))
        return;

    for (int i = nest->loop_count - 1; i >= 0; i--) {
        int index = nest->loops[i].index;
        if (!(read->indices & ~nest->bound & tl_index_bit(index)))
            continue;
        double stride = stride_bytes(p, read, index);
        bool is_followed = streams <= HARDWARE_STREAMS && stride <= bytes / streams + NEAR_BYTES;
        if (extent_of(p, index) >= SHORT_LOOP && !is_followed) {
            double tiles = ceil(fmax(AHEAD_BYTES / bytes, TL_CACHE_LINE / stride));
            int64_t distance = (int64_t)(tiles * stride) / tl_cell_bytes(p->graph, read);
            TL_PUSH(&p->graph->arena, nest->prefetches, (tl_prefetch){read, distance});
            return;
        }
        bytes *= extent_of(p, index);
        if (bytes / streams > AHEAD_BYTES && is_followed)
            return;
    }
}

void tl_prefetch_plan(tl_graph *graph, tl_nest *nest)
{
    planner p = {graph, nest};
    tl_expr_visit_loads(nest->step.body, consider, &p);
    consider(nest->result, &p);
}
