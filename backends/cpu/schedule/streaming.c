/* A plain store first reads the line that it lands in. A streaming one goes straight to memory, so
 * y[i] = a[i] + b[i] on large vectors moves three lines for each of y's, and not four. */
#include "backends/cpu/schedule/streaming.h"

#include "ir/cost.h"

enum {
    MAX_TERMS = 64, /* with more for each cell, arithmetic hides the traffic anyway */
    MAX_OPEN_LINES = 4,
    LONG_ROW = 1 << 14, /* cells */
};

bool tl_pays_to_stream(const tl_cpu_target *target, const tl_node *node)
{
    for (int i = 0; node->region && i < node->readers.count; i++)
        if (node->readers.items[i]->region == node->region)
            return false;
    double min_share = node->readers.count > 0 ? 1 : 0.25;
    return target->has_streaming_stores && node->type != TL_I64 && !tl_type_is_narrow(node->type) &&
           !node->recurrence && tl_node_volume(node, node->rank, node->index_count) <= MAX_TERMS &&
           tl_node_bytes(node) >= min_share * (double)target->l3_bytes;
}

/* Whether the next tile goes on where this one's few rows end. */
static bool has_continued_rows(const tl_nest *nest)
{
    int64_t rows = 1, stride;
    TL_EACH_INDEX (index, nest->unrolled & ~nest->bound)
        rows *= nest->step.indices[index].extent;
    int level = nest->loop_count - 1;
    while (level >= 0 && (nest->bound & tl_index_bit(nest->loops[level].index)))
        level--;
    return rows <= MAX_OPEN_LINES && level >= 0 &&
           tl_offset_stride(nest->result->args[0], nest->loops[level].index, &stride) &&
           stride == nest->step.indices[nest->vector].extent;
}

/* Rows that end within a vector would share lines between streamed and plain stores, and each such
 * line goes to memory and back. */
static bool has_ragged_rows(const tl_problem *problem, int lanes)
{
    int64_t stride;
    TL_EACH_INDEX (index, tl_free_indices(&problem->step))
        if (tl_offset_stride(problem->result->args[0], index, &stride) && stride > 1 &&
            stride < LONG_ROW && stride % lanes != 0)
            return true;
    return false;
}

int tl_streaming_alignment(const tl_problem *problem, const tl_nest *nest)
{
    if (nest->vector == TL_NO_INDEX || tl_vector_is_bound(nest) ||
        has_ragged_rows(problem, nest->lanes))
        return 0;
    const tl_expr *offset = nest->result->args[0];
    int cell_bytes = tl_cell_bytes(problem->graph, nest->result);
    int64_t line = TL_CACHE_LINE / cell_bytes, row = nest->step.indices[nest->vector].extent,
            stride;
    if (!tl_offset_stride(offset, nest->vector, &stride) || stride != 1 || row % nest->lanes != 0)
        return 0;
    TL_EACH_INDEX (index, nest->unrolled & ~nest->bound) {
        int64_t rows = nest->step.indices[index].extent;
        if (!tl_offset_stride(offset, index, &stride) ||
            (stride % line != 0 && (stride != row || row * rows % line != 0)))
            return 0;
        row *= stride % line != 0 ? rows : 1; /* rows that adjoin fill their lines together */
    }
    if (row % line == 0)
        return TL_CACHE_LINE;
    return problem->target->has_write_buffers && has_continued_rows(nest) ? nest->lanes * cell_bytes
                                                                          : 0;
}
