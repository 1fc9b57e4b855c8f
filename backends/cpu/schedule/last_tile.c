/* A last tile moves back to end at the extent. Where that repeats whole vectors of the tile before,
 * it gets a narrower form without them. For 168 cells, in tiles of three vectors of 16:
 *
 *     0..47   48..95   96..143   120..167     becomes     0..47   48..95   96..143   136..167
 */
#include "backends/cpu/schedule/last_tile.h"

#include <string.h>

#include "backends/cpu/schedule/prefetch.h"
#include "ir/edit.h"
#include "support/integer.h"

int tl_spared_vectors(const tl_problem *problem, const tl_tile *tile, double cycles)
{
    const tl_step *step = &problem->step;
    if (tile->vector == TL_NO_INDEX || tile->vector >= step->rank || tile->is_folded ||
        step->wanted || problem->sorted != TL_NO_INDEX || !tl_looped_indices(step, tile))
        return 0;
    int64_t extent = step->indices[tile->vector].extent,
            covered = tl_round_up(extent, tile->cells[tile->vector]);
    int spared = (int)((covered - extent) / tile->lanes);
    double share = (double)spared * tile->lanes / (double)covered;
    const tl_core_model *core = problem->target->core;
    return share >= core->min_spared_share &&
                   share * cycles * problem->runs >= core->min_spared_cycles
               ? spared
               : 0;
}

void tl_last_tile_plan(tl_graph *graph, tl_nest *nest, int spared, const tl_expr *position,
                       int64_t extent)
{
    tl_nest *last = TL_NEW(&graph->arena, tl_nest, 1);
    *last = *nest;
    tl_step *step = &last->step;
    step->indices = TL_NEW(&graph->arena, tl_index, step->index_count);
    memcpy(step->indices, nest->step.indices, (size_t)step->index_count * sizeof(tl_index));
    int64_t skipped = (int64_t)spared * nest->lanes;
    step->indices[nest->vector].extent -= skipped;
    last->vectors -= spared;

    const tl_expr *positions[TL_MAX_STEP_INDICES] = {0};
    positions[nest->vector] = tl_offset_shift(graph, tl_index_of(graph, nest->vector), skipped);
    tl_step_substitute(graph, step, positions);
    last->result = tl_read(graph, step->node, step->offset, tl_const(graph, 1));
    tl_prefetches_substitute(graph, last, positions);

    positions[nest->vector] = tl_const(graph, (double)nest->step.indices[nest->vector].extent);
    nest->is_last_tile = tl_binary(graph, TL_OP_GE, tl_expr_substitute(graph, position, positions),
                                   tl_const(graph, (double)extent));
    nest->last_tile = last;
}
