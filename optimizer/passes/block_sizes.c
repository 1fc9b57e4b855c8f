#include "optimizer/passes/block_sizes.h"

#include <math.h>

#include "support/integer.h"

#define USABLE_SHARE 0.6       /* of the cache */
#define NEAR_SHARE 0.125       /* of the nearest one, for the largest tensor */
#define MAX_ADDED_OVERLAP 1.05 /* every member pays for it, and not only a product */

enum {
    BLOCKS_PER_THREAD = 4,
    SPILLING_CACHES = 4,
    TILE_ROWS = 6,
    TILES_AND_VECTORS = 48,
    JUMP_IN_ROWS = 5, /* what a jump in memory costs, in the shortest rows */
};

typedef struct {
    tl_blocks blocks;
    double count;
    double repeats[TL_MAX_OUTSIDERS];
    double overhead; /* bytes of traffic */
} cut;

/* The overhead with that many times more blocks along one loop. */
static double overhead(const tl_block_problem *p, const cut *c, int loop, double finer)
{
    double count = c->count * finer,
           bytes = count * p->steps * p->machine->step_seconds * p->machine->bytes_per_second;
    for (int i = 0; i < p->outsider_count; i++) {
        const tl_outsider *o = &p->outsiders[i];
        double repeats = c->repeats[i] * (o->lacked >> loop & 1 ? finer : 1);
        bool stays_in_cache = o->bytes * repeats < count * p->machine->cache_bytes / 4;
        bytes += o->bytes * (repeats - 1) / (stays_in_cache ? p->machine->cache_speedup : 1);
    }
    for (int i = 0; i < p->loop_count; i++) {
        double size = (double)c->blocks.size[i] / (i == loop ? finer : 1);
        bytes += size < (double)p->extent[i]
                     ? p->rows[i] / size * JUMP_IN_ROWS * p->machine->min_row_cells * sizeof(float)
                     : 0;
    }
    return bytes;
}

/* Halves the loop whose halving costs least; of equals, the outermost. */
static bool halve_a_loop(const tl_block_problem *p, cut *c)
{
    int best = -1;
    int64_t best_size = 0;
    double least = INFINITY, best_finer = 1;
    for (int loop = 0; loop < p->loop_count; loop++) {
        int64_t extent = p->extent[loop], size = c->blocks.size[loop],
                group = tl_max(p->group[loop], 1);
        if (!(p->loops >> loop & 1) || size == group)
            continue;
        int64_t halved = group * tl_even_part(extent / group, (size / group + 1) / 2);
        if (p->stride[loop] * (double)halved < p->machine->min_row_cells)
            continue;
        double finer = (double)tl_ceil_div(extent, halved) / (double)tl_ceil_div(extent, size);
        double cost = overhead(p, c, loop, finer) / finer;
        if (best < 0 || cost < least || (cost == least && p->stride[loop] > p->stride[best])) {
            best = loop;
            best_size = halved;
            best_finer = finer;
            least = cost;
        }
    }
    if (best < 0)
        return false;
    c->overhead = least * best_finer;
    c->blocks.size[best] = best_size;
    c->count *= best_finer;
    for (int i = 0; i < p->outsider_count; i++)
        c->repeats[i] *= p->outsiders[i].lacked >> best & 1 ? best_finer : 1;
    return true;
}

/* A huge tensor is worth some time to be rid of, unless one nearly as large is reread or left. */
static bool avoids_a_huge_tensor(const tl_block_problem *p, const cut *c)
{
    for (int i = 0; i < p->outsider_count; i++)
        if (c->repeats[i] > 1 && p->outsiders[i].bytes > p->largest_bytes / 4)
            return false;
    return p->largest_bytes > fmax(TL_HUGE_IN_CACHES * p->machine->cache_bytes, p->result_bytes);
}

/* Blocks may spill into the shared cache. If that holds the whole tensors too, they only keep each
 * thread to its own part, which is not worth having too few to share out. */
static bool are_worth_making(const tl_block_problem *p, const cut *c)
{
    bool must_fit =
        tl_shared_cache_speedup(p->machine, p->working_bytes) > 1 && c->count < 2 * p->threads;
    return p->working_bytes / c->count <=
           (must_fit ? 1 : SPILLING_CACHES) * p->machine->cache_bytes;
}

/* Of the rows that a product's tiles cover, the last tile and the last block moving back. */
static int64_t rows_covered(int64_t extent, int64_t size)
{
    return tl_ceil_div(extent, size) * tl_round_up(size, TILE_ROWS);
}

/* The rows of a product get a size that whole tiles and vectors make up, if that covers fewer. */
static void fit_tiles(const tl_block_problem *p, tl_blocks *blocks)
{
    for (int loop = 0; loop < p->loop_count; loop++) {
        int64_t extent = p->extent[loop], size = blocks->size[loop];
        int64_t unit =
            3 * size >= 2 * (int64_t)TILES_AND_VECTORS ? TILES_AND_VECTORS : TILES_AND_VECTORS / 2;
        int64_t fitted = (size + unit / 2) / unit * unit;
        if ((blocks->rows >> loop & 1) && !p->group[loop] && size < extent && fitted > 0 &&
            fitted < extent && rows_covered(extent, fitted) < rows_covered(extent, size) &&
            (double)tl_round_up(extent, fitted) <=
                MAX_ADDED_OVERLAP * (double)tl_round_up(extent, size))
            blocks->size[loop] = fitted;
    }
}

/* The one loop that is cut, if its blocks follow each other in the memory of every large tensor;
 * else -1. */
static int streaming_loop(const tl_block_problem *p, const cut *c)
{
    int found = -1;
    for (int loop = 0; loop < p->loop_count; loop++) {
        if (c->blocks.size[loop] == p->extent[loop])
            continue;
        if (found >= 0 || p->rows[loop] > 0 || p->group[loop])
            return -1;
        found = loop;
    }
    return found;
}

/* Blocks of a few rows stay in the nearest cache, and the core does one's arithmetic while it waits
 * for the next one's memory. Tiles fit a power of two of them best. */
static bool fit_near_cache(const tl_block_problem *p, cut *c)
{
    int loop = streaming_loop(p, c);
    double room = p->machine->near_cache_bytes, largest = fmax(p->largest_bytes, p->reread_bytes);
    double streamed = p->saves_little ? fmin(largest, p->result_bytes) : largest, weights = 0;
    for (int i = 0; loop >= 0 && i < p->outsider_count; i++)
        weights += p->outsiders[i].lacked >> loop & 1 ? p->outsiders[i].bytes : 0;
    if (loop < 0 || streamed <= p->threads * p->machine->cache_bytes || weights > room / 2)
        return false;
    double extent = (double)p->extent[loop],
           size = exp2(fmax(0, round(log2(NEAR_SHARE * room * extent / largest))));
    size = fmin(size, (double)c->blocks.size[loop]);
    double finer = (double)c->blocks.size[loop] / size;
    if ((p->working_bytes + p->reread_bytes) * size / extent > room / 2 ||
        size * p->stride[loop] < p->machine->min_row_cells ||
        overhead(p, c, loop, finer) > p->avoided_bytes / 2)
        return false;
    c->blocks.size[loop] = (int64_t)size;
    return true;
}

/* Blocks must fit the cache and go round the threads; they shrink further while that is nearly
 * free, since small blocks let the arithmetic overlap the traffic. */
tl_blocks tl_blocks_choose(const tl_block_problem *p)
{
    cut c = {.count = 1};
    for (int loop = 0; loop < p->loop_count; loop++)
        c.blocks.size[loop] = p->extent[loop];
    for (int i = 0; i < p->outsider_count; i++)
        c.repeats[i] = 1;
    for (cut next = c; p->avoided_bytes > 0 && halve_a_loop(p, &next); c = next) {
        /* Spilling into the next cache costs less than reading the outsiders ever more often. */
        double caches = next.overhead > p->avoided_bytes / 3 ? SPILLING_CACHES : USABLE_SHARE;
        bool is_small_enough = p->working_bytes / c.count <= caches * p->machine->cache_bytes &&
                               c.count >= BLOCKS_PER_THREAD * p->threads;
        if (is_small_enough && next.overhead > p->avoided_bytes / 64)
            break;
    }
    if (c.count > 1 && avoids_a_huge_tensor(p, &c))
        c.blocks.saving = p->avoided_bytes - fmin(c.overhead, p->avoided_bytes / 8);
    else if (c.count > 1 && are_worth_making(p, &c))
        c.blocks.saving = p->avoided_bytes - c.overhead;
    for (int i = 0; i < p->outsider_count; i++)
        if (p->outsiders[i].bytes >= p->machine->cache_bytes / 8)
            c.blocks.rows |= p->outsiders[i].lacked;
    if (!fit_near_cache(p, &c)) {
        fit_tiles(p, &c.blocks);
        c.blocks.saving = p->saves_little ? 0 : c.blocks.saving;
    }
    c.blocks.count = c.count;
    c.blocks.overhead = c.overhead;
    return c.blocks;
}
