/* A pack that reads memory leaves the multipliers idle, and the tiles after it leave memory idle.
 * So the tiles walk a table of the lines that the next pack will read:
 *
 *     for block: pack(block); for turn: prefetch A[next_start + table[turn]]; multiply
 */
#include "backends/cpu/schedule/lookahead.h"

#include <stdlib.h>

#include "support/integer.h"

typedef struct {
    int64_t stride, count;
} axis;

bool tl_can_look_ahead(const tl_expr *read)
{
    int64_t stride;
    TL_EACH_INDEX (index, read->indices)
        if (!tl_offset_stride(read->args[0], index, &stride) || stride < 0)
            return false;
    return read->args[0]->is_position;
}

static int by_stride(const void *a, const void *b)
{
    int64_t x = ((const axis *)a)->stride, y = ((const axis *)b)->stride;
    return (x > y) - (x < y);
}

tl_lines tl_lines_of_block(const tl_problem *problem, const tl_tile *tile,
                           const tl_blocking *blocking, const tl_expr *read)
{
    int64_t line = TL_CACHE_LINE / tl_cell_bytes(problem->graph, read), run = 1, runs = 1;
    axis axes[TL_MAX_STEP_INDICES];
    size_t count = 0, first = 0;
    bool is_aligned = true;
    TL_EACH_INDEX (index, read->indices) {
        int64_t extent = problem->step.indices[index].extent;
        axis a = {(int64_t)tl_access_stride(read->args[0], index),
                  tl_min(extent, blocking->block[index] * tile->cells[index])};
        is_aligned &=
            a.count == extent || (a.stride * a.count % line == 0 && a.stride * extent % line == 0);
        axes[count++] = a;
    }
    qsort(axes, count, sizeof *axes, by_stride);
    for (; first < count && axes[first].stride < run + line; first++)
        run += axes[first].stride * (axes[first].count - 1);
    for (size_t i = first; i < count; i++) {
        runs *= axes[i].count;
        is_aligned &= axes[i].count == 1 || axes[i].stride % line == 0;
    }
    int64_t in_run = tl_ceil_div(is_aligned ? run : run + line - 1, line);
    tl_lines lines = {runs * in_run, TL_NEW(&problem->graph->arena, int64_t, runs *in_run)};
    for (int64_t n = 0; n < lines.count; n++) {
        lines.cells[n] = tl_min(n % in_run * line, run - 1);
        int64_t rest = n / in_run;
        for (size_t i = first; i < count; rest /= axes[i++].count)
            lines.cells[n] += rest % axes[i].count * axes[i].stride;
    }
    return lines;
}

/* By how much the innermost loop's counter grows. */
static int64_t turn_step(const tl_nest *nest)
{
    return nest->loops[nest->loop_count - 1].index == nest->vector
               ? (int64_t)nest->vectors * nest->lanes
               : tl_max(1, nest->unrolling.terms);
}

const int64_t *tl_lookahead_plan(tl_graph *graph, tl_nest *nest, tl_lines lines, tl_node *tensor,
                                 const tl_expr *start, tl_node *table)
{
    const tl_expr *zero = tl_const(graph, 0), *one = tl_const(graph, 1), *counter = zero;
    int64_t end = 1;
    for (int i = nest->loop_count - 1; i >= 0; i--) {
        counter = tl_offset_add(graph, counter, tl_index_of(graph, nest->loops[i].index), end);
        end *= nest->step.indices[nest->loops[i].index].extent;
    }
    /* Where turns outnumber lines, several ask for the same one, which keeps the table short. */
    int64_t step = turn_step(nest);
    while (end / (2 * step) >= lines.count)
        step *= 2;
    int64_t rows = tl_ceil_div(end, step), width = tl_ceil_div(lines.count, rows);
    const tl_expr *row = tl_binary(graph, TL_OP_FLOOR_DIV, tl_offset_normalize(graph, counter),
                                   tl_const(graph, (double)step));
    for (int64_t i = 0; i < width; i++) {
        const tl_expr *at = tl_offset_add(graph, tl_const(graph, (double)i), row, width);
        const tl_expr *offset = tl_offset_add(graph, start, tl_read(graph, table, at, one), 1);
        TL_PUSH(&graph->arena, nest->prefetches,
                (tl_prefetch){.read = tl_read(graph, tensor, offset, one)});
    }
    int64_t *cells = TL_NEW(&graph->arena, int64_t, rows *width);
    for (int64_t i = 0; i < rows * width; i++)
        cells[i] = lines.cells[i * lines.count / (rows * width)];
    return cells;
}
