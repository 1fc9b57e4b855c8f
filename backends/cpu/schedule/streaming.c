/* A plain store first reads the line that it lands in. A streaming one goes straight to memory, so
 * y[i] = a[i] + b[i] on large vectors moves three lines for each of y's, and not four. */
#include "backends/cpu/schedule/streaming.h"

#include "backends/cpu/schedule/problem.h"
#include "ir/cost.h"

enum { MAX_TERMS = 64 }; /* with more for each cell, arithmetic hides the traffic anyway */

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

bool tl_writes_whole_lines(const tl_graph *graph, const tl_nest *nest)
{
    if (nest->vector == TL_NO_INDEX || (nest->bound & tl_index_bit(nest->vector)))
        return false;
    const tl_expr *offset = nest->result->args[0];
    int64_t line = TL_CACHE_LINE / tl_cell_bytes(graph, nest->result), stride;
    if (!tl_offset_stride(offset, nest->vector, &stride) || stride != 1 ||
        nest->step.indices[nest->vector].extent % line != 0)
        return false;
    TL_EACH_INDEX (index, nest->unrolled & ~nest->bound)
        if (!tl_offset_stride(offset, index, &stride) || stride % line != 0)
            return false;
    return true;
}
