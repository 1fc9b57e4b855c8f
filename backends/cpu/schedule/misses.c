/* A tile touches a tensor in *rows*: runs of cells that lie together. The innermost loop either
 * goes on along those rows, or jumps to new ones. For T[i, j], with an inner loop over i:
 *
 *     tile j:64         one jump for four lines
 *     tile i:4 x j:4    four jumps, each for a quarter of a line. The rest is wanted only after
 *                       the loop, and must be fetched again if the loop has crowded it out
 */
#include "backends/cpu/schedule/misses.h"

#include <math.h>

#include "support/integer.h"

enum { L2_WAYS = 8 };

typedef struct {
    double count, bytes; /* the second is of each */
    int64_t strides;     /* between them, all ORed together */
} rows;

static rows rows_of(const tl_tile *tile, const tl_operand *o)
{
    rows r = {1, o->cell_bytes, 0};
    tl_index_mask apart = o->indices & (tile->unrolled | tl_index_bit(tile->vector));
    for (int round = 0; round < 2; round++)
        TL_EACH_INDEX (index, apart)
            if (o->stride[index] <= fmax(r.bytes, TL_CACHE_LINE / 2.0)) {
                r.bytes += o->stride[index] * (tile->cells[index] - 1);
                apart &= ~tl_index_bit(index);
            }
    TL_EACH_INDEX (index, apart) {
        r.count *= tile->cells[index];
        r.strides |= (int64_t)o->stride[index];
    }
    return r;
}

/* Rows that are a power of two apart reach only some of a cache's sets. */
static double evicted_share(rows r, int64_t cache_bytes, int ways, double usable)
{
    int64_t strides = r.strides | cache_bytes / ways;
    double taken = r.count * (double)tl_max(strides & -strides, TL_CACHE_LINE);
    return fmin(1, fmax(0, taken / (usable * (double)cache_bytes) - 0.5));
}

static double share_out_of_l1(const tl_cpu_target *target, rows r)
{
    return evicted_share(r, target->l1_bytes, tl_l1_ways(target), target->core->l1_share_of_rows);
}

/* In each turn of that loop. */
static double cycles_of_rows(const tl_traffic *m, const tl_blocking *b, const tl_operand *o,
                             int loop)
{
    const tl_core_model *core = m->core;
    const tl_cpu_target *target = m->problem->target;
    rows r = rows_of(&m->tiling->tile, o), visited = r;
    double move = o->stride[loop] * m->tiling->tile.cells[loop], cycles = 0;
    if (move > TL_CACHE_LINE && o->stride[loop] > r.bytes) {
        visited.count *= (double)b->block[loop];
        visited.strides |= (int64_t)move;
        cycles = o->is_cached ? core->near_jump_cycles : core->far_jump_cycles;
    } else if (!o->is_cached) {
        cycles = fmin(r.bytes, move) / TL_CACHE_LINE * core->stream_cycles * log2(r.count);
    }
    double misses = share_out_of_l1(target, visited) +
                    evicted_share(visited, target->l2_bytes, L2_WAYS, core->l2_share_of_rows);
    double unused = fmax(0, 1 - r.bytes / TL_CACHE_LINE);
    if (o != m->operands)
        return r.count * (cycles + misses * unused * core->refetch_cycles);
    cycles += misses * fmax(unused * core->rewrite_cycles, core->crowded_store_cycles) +
              pow(share_out_of_l1(target, r), 2) * core->thrashing_store_cycles;
    return r.count * cycles;
}

/* What one tile reads of an operand in a block, or all the tiles along `swept`. */
static double panel_bytes(const tl_traffic *m, const tl_blocking *b, const tl_operand *o,
                          tl_index_mask swept)
{
    double bytes = o->cell_bytes;
    TL_EACH_INDEX (index, o->indices)
        bytes *= m->tiling->tile.cells[index] *
                 ((m->bound | swept) & tl_index_bit(index) ? (double)b->block[index] : 1);
    return bytes;
}

/* A window's cells, which its tile reads several times, are left out. */
static bool has_panel(const tl_traffic *m, const tl_operand *o)
{
    return (o->indices & m->bound) &&
           o->bytes >= o->cell_bytes * (double)tl_step_volume(&m->problem->step, o->indices);
}

/* The arithmetic waits for L2 if the tiles fetch their panels again faster than it can supply. */
static double supply_cycles(const tl_traffic *m, const tl_blocking *b)
{
    tl_index_mask inner = 0;
    for (int i = 0; i < b->loop_count; i++)
        if ((m->free & tl_index_bit(b->order[i])) && b->block[b->order[i]] > 1)
            inner = tl_index_bit(b->order[i]);
    double room = (double)m->problem->target->l1_bytes, tiles = tl_blocks_along(b, m->bound),
           bytes = 0;
    TL_EACH_INDEX (index, m->free)
        tiles *= (double)b->tiles[index];
    for (const tl_operand *o = m->operands; o < m->operands + m->count; o++)
        room -= has_panel(m, o) ? panel_bytes(m, b, o, 0) : 0;
    for (const tl_operand *o = m->operands; o < m->operands + m->count; o++) {
        double panel = panel_bytes(m, b, o, 0);
        if (has_panel(m, o) && panel_bytes(m, b, o, inner) - panel > room)
            bytes += tiles * panel - o->bytes;
    }
    return fmax(0, bytes / TL_CACHE_LINE * m->core->l2_line_cycles - m->tiling->cycles);
}

double tl_miss_cycles(const tl_traffic *m, const tl_blocking *b)
{
    double cycles = supply_cycles(m, b);
    for (const tl_operand *o = m->operands; o < m->operands + m->count; o++) {
        int loops = b->loop_count;
        while (loops > 0 && !(m->free & tl_index_bit(b->order[loops - 1])) &&
               !(o->indices & tl_index_bit(b->order[loops - 1])))
            loops--;
        if (loops == 0 || o->is_packed || !(o->indices & tl_index_bit(b->order[loops - 1])))
            continue;
        double turns = 1;
        for (int i = 0; i < loops; i++)
            turns *= (double)b->tiles[b->order[i]];
        cycles += turns * cycles_of_rows(m, b, o, b->order[loops - 1]);
    }
    return cycles;
}
