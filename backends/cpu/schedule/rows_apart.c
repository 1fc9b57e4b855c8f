/* A tile that reads neighbouring rows of a large matrix starts as many new streams each time, which
 * the hardware is slow to pick up. If its rows lie far apart, each stream goes on into the next
 * tile. For 300 rows:
 *
 *     0 1 2,  3 4 5,  6 7 8, ...     becomes     0 100 200,  1 101 201,  2 102 202, ...
 */
#include "backends/cpu/schedule/rows_apart.h"

static bool has_middling_rows(const tl_problem *problem, const tl_expr *read, int row, int vector)
{
    const tl_core_model *core = problem->target->core;
    int64_t length = problem->step.indices[vector].extent, along, across;
    double bytes = (double)length * tl_cell_bytes(problem->graph, read);
    return tl_offset_stride(read->args[0], vector, &along) && along == 1 &&
           tl_offset_stride(read->args[0], row, &across) && across == length &&
           bytes >= core->min_apart_row_bytes && bytes < core->max_apart_row_bytes;
}

tl_index_mask tl_rows_apart(const tl_problem *problem, const tl_tiling *tiling,
                            const tl_blocking *blocking)
{
    const tl_step *step = &problem->step;
    const tl_tile *tile = &tiling->tile;
    if (problem->fits_own_caches || step->wanted || tiling->pack_count > 0 ||
        problem->sorted != TL_NO_INDEX || tile->vector < step->rank || blocking->loop_count < 2 ||
        blocking->block[tile->vector] < blocking->tiles[tile->vector])
        return 0;
    int row = blocking->order[blocking->loop_count - 2];
    if (row >= step->rank || tile->unrolled != tl_index_bit(row))
        return 0;
    /* With fewer tiles, the last row would move back past the one before it. */
    if (blocking->tiles[row] < tile->cells[row])
        return 0;
    for (int i = 0; i < problem->reads.count; i++) {
        const tl_expr *read = problem->reads.items[i];
        if (tl_problem_bytes(problem, read) > (double)problem->target->l2_bytes &&
            !read->tensor->is_local && has_middling_rows(problem, read, row, tile->vector))
            return tile->unrolled;
    }
    return 0;
}
