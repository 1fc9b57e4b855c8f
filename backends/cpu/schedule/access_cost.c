#include "backends/cpu/schedule/access_cost.h"

#include <math.h>

enum { NEIGHBOUR_BYTES = 8 }; /* a stride at which rows share their cache lines */

static double stride_bytes(const tl_priced_tile *m, const tl_expr *read, int index)
{
    return tl_access_stride(read->args[0], index) * tl_cell_bytes(m->problem->graph, read);
}

static double bytes_of(const tl_priced_tile *m, const tl_expr *read)
{
    return tl_problem_bytes(m->problem, read);
}

/* Of L1's sets, the most that a tile's reduction can reach in a read. */
static double sets_reached(const tl_priced_tile *m, const tl_expr *read)
{
    double step = TL_PAGE;
    TL_EACH_INDEX (index, read->indices & (m->looped | m->tiling.tile.unrolled))
        while (step > TL_CACHE_LINE && fmod(stride_bytes(m, read, index), step) != 0)
            step /= 2;
    return TL_PAGE / step;
}

/* The cells of a tile that share a cache line in a read of scalars. */
static int neighbours(const tl_priced_tile *m, const tl_expr *read)
{
    int cells = 1;
    TL_EACH_INDEX (index, read->indices & m->tiling.tile.unrolled)
        cells *= stride_bytes(m, read, index) <= NEIGHBOUR_BYTES ? m->tiling.tile.cells[index] : 1;
    return cells;
}

static double vector_row_bytes(const tl_priced_tile *m, const tl_expr *read)
{
    const tl_tile *tile = &m->tiling.tile;
    return (double)tile->cells[tile->vector] * tl_cell_bytes(m->problem->graph, read);
}

bool tl_is_compact(const tl_priced_tile *m, const tl_expr *read)
{
    const tl_tile *tile = &m->tiling.tile;
    double l1_bytes = (double)m->problem->target->l1_bytes;
    if (!(read->indices & m->looped))
        return true;
    bool is_scalar = !tl_tile_spans(tile, read->indices);
    int sharing = neighbours(m, read);
    double stride = stride_bytes(m, read, m->tiling.innermost),
           row_bytes = is_scalar ? fmin(TL_CACHE_LINE, TL_CACHE_LINE / 4.0 * sharing)
                                 : fmax(TL_CACHE_LINE, vector_row_bytes(m, read));
    if (stride <= 2 * row_bytes)
        return true;
    double lines =
        tl_tile_copies(tile, read->indices) * tl_tiles_along(m, read->indices & m->looped);
    double room = is_scalar ? sets_reached(m, read) * tl_l1_ways(m->problem->target) / 2 : INFINITY;
    if (bytes_of(m, read) <= m->core->usable_l1_share * l1_bytes)
        return lines / sharing <= room;
    bool is_crowded =
        (fmod(stride, TL_PAGE / 4.0) == 0 && lines > tl_l1_ways(m->problem->target)) ||
        lines > room;
    bool is_used_once = is_scalar && sharing == 1 &&
                        tl_tiles_along(m, tl_free_indices(&m->problem->step) & ~read->indices) == 1;
    return lines * TL_CACHE_LINE <= l1_bytes / 4 && !is_crowded && !is_used_once;
}

static double scalar_read_cycles(const tl_priced_tile *m, const tl_expr *read)
{
    const tl_tile *tile = &m->tiling.tile;
    double cycles = tl_is_compact(m, read) ? m->core->scalar_load : m->core->far_scalar_load;
    TL_EACH_INDEX (index, read->indices & tile->unrolled) {
        double stride = stride_bytes(m, read, index);
        if (stride <= NEIGHBOUR_BYTES)
            cycles = m->core->scalar_load + (cycles - m->core->scalar_load) / tile->cells[index];
        else if (fmod(stride, TL_PAGE / 2.0) == 0 &&
                 tile->cells[index] >= tl_l1_ways(m->problem->target) - 1)
            cycles += m->core->conflicting_load; /* the rows evict each other */
    }
    return cycles;
}

/* A far row that is shorter than a line costs the whole line. */
static double vector_read_cycles(const tl_priced_tile *m, const tl_expr *read)
{
    if (tl_is_compact(m, read))
        return tl_problem_is_cached(m->problem, read) &&
                       bytes_of(m, read) <=
                           m->core->usable_l1_share * (double)m->problem->target->l1_bytes
                   ? m->core->near_vector_load
                   : m->core->vector_load;
    return (m->core->vector_load + m->core->far_vector_extra) *
           (2 * vector_row_bytes(m, read) <= TL_CACHE_LINE ? 2 : 1);
}

/* What is the same in every tile is shuffled beforehand. */
static void add_folded_read(const tl_priced_tile *m, const tl_expr *read, double count,
                            tl_demand *d)
{
    const tl_tile *tile = &m->tiling.tile;
    if (tl_tiles_along(m, read->indices) == 1) {
        d->load_cycles += count * m->core->scalar_load;
        return;
    }
    double own = (double)tl_folded_span(read->args[0], tile->vector, tile->cells[tile->vector]),
           all = own;
    TL_EACH_INDEX (index, read->indices & tile->unrolled)
        all += tl_access_stride(read->args[0], index) * (tile->cells[index] - 1);
    double pieces = ceil(own / tile->lanes);
    d->load_cycles += fmin(count * pieces, ceil(all / tile->lanes)) * m->core->vector_load +
                      count * m->core->scalar_load;
    d->operations += count * fmax(1, pieces - 1);
}

/* The operations are shuffles: two to merge each piece of a spread vector, and for a transposition
 * two rounds of two, after joining its 16-byte pieces. */
void tl_add_access(const tl_priced_tile *m, const tl_expr *read, double count, tl_demand *d)
{
    tl_access access = tl_priced_access(m, read);
    double lanes = m->tiling.tile.lanes, spread = fabs((double)access.stride);
    if (tl_reads_narrow(read))
        d->operations += count * (access.kind == TL_ACCESS_CONTIGUOUS ? m->core->vector_widening
                                                                      : m->core->other_widening);
    TL_EACH_INDEX (index, m->tiling.tile.is_folded ? m->tiling.tile.unrolled : 0)
        if (!tl_offset_stride(read->args[0], index, &(int64_t){0}))
            d->load_cycles += m->tiling.tile.cells[index] * m->core->folded_address;
    switch (access.kind) {
    case TL_ACCESS_SCALAR:
        d->load_cycles += count * scalar_read_cycles(m, read);
        break;
    case TL_ACCESS_CONTIGUOUS:
        d->load_cycles += count * vector_read_cycles(m, read);
        if (m->tiling.tile.is_folded && m->tiling.tile.cells[m->tiling.tile.vector] < lanes)
            d->load_cycles += count * m->core->folded_mask;
        break;
    case TL_ACCESS_FOLDED:
        add_folded_read(m, read, count, d);
        break;
    case TL_ACCESS_SPREAD:
        d->load_cycles += count * (read == m->problem->result ? m->core->vector_load : spread);
        d->operations +=
            count * 2 * (fmax(1, spread - 1) + (tl_expr_is_const(read->args[1], 1) ? 0 : spread));
        break;
    case TL_ACCESS_TRANSPOSED:
        d->load_cycles +=
            count * lanes / 4 * (read == m->problem->result ? m->core->transposed_store_factor : 1);
        d->operations += count * (4 + lanes / 4);
        break;
    case TL_ACCESS_SCATTERED:
        d->load_cycles +=
            count * lanes *
            (read == m->problem->result ? m->core->scattered_lane : m->core->gathered_lane);
        d->operations += count * lanes * m->core->lane_operations;
    }
}
