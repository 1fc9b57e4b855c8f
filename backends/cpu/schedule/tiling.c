/* Searches for a step's register tile: an index to lie across the vector lanes, and others to write
 * out, so that each value loaded is used several times. With 16 registers of 8 lanes:
 *
 *     for i, k, j: C[i, k] += A[i, j] B[j, k]
 *     becomes   for each 6 x 16 of C, held in 12 registers:
 *                   for j: 2 loads of B, 6 of A, and 12 multiply-adds
 */
#include "backends/cpu/schedule/tiling.h"

#include <math.h>

#include "backends/cpu/schedule/blocking.h"
#include "support/integer.h"

enum {
    MAX_VECTORS = 8,
    FEW_INDICES = 4,
    SHORT_INDEX = 32,
    LONGEST_WINDOW = 9,
    LONG_REDUCTION = 128,
    FOLDED_TERMS = 16,     /* that a folded tile may write out */
    MAX_SHARING_TERMS = 5, /* see consider_shared_terms */
    HOPELESS = 3,          /* times the best price so far: more rows would not make that up */
    SHORT_REDUCTION = 4,   /* is written out */
};

typedef struct {
    const tl_problem *problem;
    const tl_tile *rejected;
    int rejected_count;
    tl_tiling best;
    double least;
} search;

static bool is_alike(const tl_tile *a, const tl_tile *b)
{
    return a->vector == b->vector && a->unrolled == b->unrolled &&
           (a->vector == TL_NO_INDEX || a->cells[a->vector] == b->cells[b->vector]);
}

/* Threads take whole tiles, so a few large ones leave some threads waiting. */
static double imbalance(const tl_problem *problem, const tl_tiling *tiling)
{
    double tiles = 1, threads = fmin(problem->threads,
                                     floor(tiling->cycles / problem->target->core->thread_cycles));
    TL_EACH_INDEX (index, tl_free_indices(&problem->step))
        tiles *=
            (double)tl_ceil_div(problem->step.indices[index].extent, tiling->tile.cells[index]);
    return threads > 1 ? ceil(tiles / threads) * threads / tiles : 1;
}

static void consider(search *s, const tl_tile *tile)
{
    tl_index_mask looped = s->problem->single | tl_index_bit(s->problem->sorted);
    if ((tile->unrolled & s->problem->single) || (looped & tl_index_bit(tile->vector)))
        return;
    tl_tiling tiling = tl_tiling_of(s->problem, tile);
    if (tiling.price >= s->least)
        return;
    double total =
        (tiling.price + tl_uncut_miss_cycles(s->problem, &tiling)) * imbalance(s->problem, &tiling);
    for (int i = 0; i < s->rejected_count; i++)
        total *= is_alike(tile, &s->rejected[i]) ? 4 : 1;
    if (total < s->least) {
        s->least = total;
        s->best = tiling;
    }
}

/* With its lanes along the reduction: as many rows as fill a vector of results, up to `most`. */
static void consider_full_rows(search *s, tl_tile tile, int index, int64_t most)
{
    tile.unrolled |= tl_index_bit(index);
    for (int rows = tile.lanes; rows > 2; rows /= 2) {
        tile.cells[index] = rows;
        if (rows <= most && tl_row_of_results(s->problem, &tile) == index)
            consider(s, &tile);
    }
}

/* Tries the tile with one more free index written out, at the few most promising sizes. */
static void consider_rows(search *s, const tl_tile *base)
{
    const tl_step *step = &s->problem->step;
    tl_index_mask free = tl_free_indices(step);
    double registers = s->problem->target->registers;
    /* A window that is written out inside a loop adds terms, but no accumulators. */
    tl_index_mask bound = tl_bound_indices(step),
                  window = bound & ~base->unrolled ? bound & base->unrolled : 0;
    int64_t room = (int64_t)((step->reducer ? registers - 2 : 16) / tl_tile_copies(base, ~window));
    TL_EACH_INDEX (index, free & ~base->unrolled) {
        int64_t extent = step->indices[index].extent, rows = tl_min(room, extent);
        consider_full_rows(s, *base, index, rows);
        for (int tried = 0; index != base->vector && rows > 1; tried++) {
            tl_tile tile = *base;
            tile.unrolled |= tl_index_bit(index);
            tile.cells[index] = (int)(step->reducer ? tl_even_part(extent, rows) : rows);
            consider(s, &tile);
            rows = step->reducer && tried < 5 ? tile.cells[index] - 1 - rows / 12
                                              : tile.cells[index] / 2;
        }
    }
}

/* The same, once up to `most` rows of that index are written out. */
static void consider_rows_beside(search *s, tl_tile tile, int index, int64_t most)
{
    tile.unrolled |= tl_index_bit(index);
    tile.cells[index] = (int)tl_even_part(s->problem->step.indices[index].extent, most);
    consider_rows(s, &tile);
}

/* A short index that is written out whole leaves room for another. So does part of one, which a
 * tile with its lanes along the reduction needs to share its loads both ways. */
static void consider_short_rows(search *s, const tl_tile *base)
{
    const tl_step *step = &s->problem->step;
    int64_t most = s->problem->target->registers / 4,
            longest = base->vector < step->rank ? most : SHORT_INDEX;
    for (int index = 0; step->reducer && step->rank <= FEW_INDICES && index < step->rank; index++)
        if (index != base->vector && step->indices[index].extent <= longest)
            consider_rows_beside(s, *base, index, most);
}

/* Where all factors lie across the lanes, as along a batch, a tile shares their loads
 * only if it has rows of two indices. */
static void consider_squares(search *s, const tl_tile *base)
{
    const tl_problem *problem = s->problem;
    tl_index_mask bound = tl_bound_indices(&problem->step), lacked = 0;
    for (int i = 0; i < problem->reads.count; i++) {
        tl_index_mask indices = problem->reads.items[i]->indices;
        if ((indices & bound) && !(indices & tl_index_bit(base->vector)))
            return;
        lacked |= indices & bound ? ~indices : 0;
    }
    int64_t side = (int64_t)sqrt(problem->target->registers - 1);
    TL_EACH_INDEX (index, lacked & tl_free_indices(&problem->step))
        consider_rows_beside(s, *base, index, side);
}

static void consider_vector(search *s, tl_tile tile, int index)
{
    const tl_problem *problem = s->problem;
    int64_t extent = problem->step.indices[index].extent;
    tile.vector = index;
    tile.unrolled &= ~tl_index_bit(index);
    tile.lanes = problem->target->vector_bytes / tl_real_size(problem->graph);
    while (tile.lanes > 2 && tile.lanes / 2 >= extent)
        tile.lanes /= 2;
    int most = problem->step.reducer ? MAX_VECTORS : MAX_VECTORS / 2;
    for (int vectors = 1; vectors <= most && (int64_t)(vectors - 1) * tile.lanes < extent;
         vectors++) {
        tile.cells[index] = (int)tl_min(extent, (int64_t)vectors * tile.lanes);
        consider(s, &tile);
        consider_rows(s, &tile);
        consider_short_rows(s, &tile);
        if (vectors == 1 && index < problem->step.rank)
            consider_squares(s, &tile);
        /* Short rows leave room for a second index, which a wider tile would hide. */
        if (vectors == 1 && s->best.tile.vector == index) {
            tl_tile narrow = s->best.tile;
            consider_rows(s, &narrow);
        }
    }
}

/* A filter whose cells serve no other result can share them only between its rows. */
static void consider_windows(search *s, tl_tile tile, int vector)
{
    const tl_step *step = &s->problem->step;
    tl_index_mask free = tl_free_indices(step);
    for (int i = 0; tl_reducer_is_plain(step->reducer) && i < s->problem->reads.count; i++) {
        const tl_expr *read = s->problem->reads.items[i];
        int window = tl_sliding_of(read, free & ~tl_index_bit(vector), ~free).window;
        if (window == TL_NO_INDEX || (free & ~read->indices) ||
            step->indices[window].extent > LONGEST_WINDOW)
            continue;
        tile.unrolled |= tl_index_bit(window);
        tile.cells[window] = (int)step->indices[window].extent;
        consider_vector(s, tile, vector);
        return;
    }
}

/* In SUM y, z. f(A[x, y], B[y, z], C[x, z]), several positions of y share each load of C. A last
 * tile would take some of them twice, which only an extreme can bear. */
static void consider_shared_terms(search *s, const tl_tile *scalar, int vector)
{
    const tl_step *step = &s->problem->step;
    tl_index_mask looped = tl_looped_indices(step, scalar), lacked = 0;
    if (!tl_reducer_is_plain(step->reducer) || step->wanted ||
        __builtin_popcountll(looped) > FEW_INDICES)
        return;
    for (int i = 0; i < s->problem->reads.count; i++) {
        tl_index_mask indices = s->problem->reads.items[i]->indices;
        lacked |= indices & looped ? looped & ~indices : 0;
    }
    bool may_overlap = step->reducer == TL_REDUCE_MAX || step->reducer == TL_REDUCE_MIN;
    TL_EACH_INDEX (index, lacked & ~tl_index_bit(vector)) {
        int64_t extent = step->indices[index].extent;
        tl_tile tile = *scalar;
        tile.unrolled |= tl_index_bit(index);
        for (int terms = 2; terms <= tl_min(extent, MAX_SHARING_TERMS); terms++) {
            tile.cells[index] = terms;
            if (may_overlap || extent % terms == 0)
                consider_vector(s, tile, vector);
        }
    }
}

static int64_t terms_of(const tl_step *step)
{
    return tl_step_volume(step, tl_bound_indices(step));
}

/* Lanes pay only along an index that some tensor keeps close together, or else the longest
 * of all and of the free ones. A long reduction repays packing for any free one. */
static tl_index_mask vector_candidates(const tl_problem *problem)
{
    const tl_step *step = &problem->step;
    tl_index_mask candidates = 0;
    int longest = 0;
    for (int index = 0; index < step->index_count; index++) {
        for (int i = -1; i < problem->reads.count; i++) {
            const tl_expr *read = i < 0 ? problem->result : problem->reads.items[i];
            double stride = tl_access_stride(read->args[0], index);
            if (stride > 0 && stride <= 4)
                candidates |= tl_index_bit(index);
        }
        if (step->indices[index].extent >= step->indices[longest].extent)
            longest = index;
        if (index == step->rank - 1 && step->reducer)
            candidates |= tl_index_bit(longest);
        if (index < step->rank && terms_of(step) >= LONG_REDUCTION &&
            step->indices[index].extent >= SHORT_INDEX / 4 && step->rank <= FEW_INDICES)
            candidates |= tl_index_bit(index);
    }
    return step->index_count ? candidates | tl_index_bit(longest) : 0;
}

static void refine(search *s, tl_tile scalar)
{
    if (s->best.tile.vector < s->problem->step.rank)
        consider_windows(s, scalar, s->best.tile.vector);
    for (int more = 0; more < 2; more++) {
        tl_tile tile = s->best.tile;
        consider_rows(s, &tile);
    }
}

/* With a short reduction written out. */
static tl_tile scalar_tile(const tl_step *step)
{
    tl_tile tile = {.vector = TL_NO_INDEX, .lanes = 1};
    if (terms_of(step) <= SHORT_REDUCTION)
        tile.unrolled = tl_bound_indices(step);
    for (int index = 0; index < step->index_count; index++)
        tile.cells[index] =
            tile.unrolled & tl_index_bit(index) ? (int)step->indices[index].extent : 1;
    return tile;
}

/* Also tries writing out the last bound indices, whose terms then share a folded read's loads. */
tl_tiling tl_tiling_choose_folded(const tl_problem *problem, int vector)
{
    const tl_step *step = &problem->step;
    tl_tile scalar = scalar_tile(step);
    search s = {problem, .best = {.tile = scalar, .price = INFINITY}, .least = INFINITY};
    scalar.is_folded = true;
    consider_vector(&s, scalar, vector);
    for (int index = step->index_count - 1; index >= step->rank; index--) {
        scalar.unrolled |= tl_index_bit(index);
        scalar.cells[index] = (int)step->indices[index].extent;
        if (tl_step_volume(step, scalar.unrolled) > FOLDED_TERMS)
            break;
        consider_vector(&s, scalar, vector);
    }
    return s.best;
}

static tl_tiling choose(const tl_problem *problem, const tl_tile *rejected, int rejected_count)
{
    tl_tile scalar = scalar_tile(&problem->step);
    search s = {problem, rejected, rejected_count, .best.tile = scalar, .least = INFINITY};
    consider(&s, &scalar);
    TL_EACH_INDEX (index, vector_candidates(problem) & ~problem->not_in_lanes) {
        search own = s;
        own.least = INFINITY;
        own.best.tile = scalar;
        consider_vector(&own, scalar, index);
        consider_shared_terms(&own, &scalar, index);
        if (own.best.tile.vector == index && own.least < HOPELESS * s.least)
            refine(&own, scalar);
        if (own.least < s.least)
            s = own;
    }
    return s.best;
}

tl_tiling tl_tiling_choose(const tl_problem *problem, int choice)
{
    tl_tile rejected[TL_TILING_CHOICES];
    for (int i = 0; i < choice; i++)
        rejected[i] = choose(problem, rejected, i).tile;
    return choose(problem, choice ? rejected : NULL, choice);
}

const tl_expr *tl_tile_start(tl_graph *graph, const tl_expr *tile, int64_t cells, int64_t extent)
{
    int64_t count = tl_ceil_div(extent, cells), overlap = count * cells - extent;
    const tl_expr *start = tl_offset_add(graph, tl_const(graph, 0), tile, cells);
    if (overlap == 0)
        return start;
    const tl_expr *next = tl_binary(graph, TL_OP_ADD, tile, tl_const(graph, 1));
    const tl_expr *is_last =
        tl_binary(graph, TL_OP_FLOOR_DIV, next, tl_const(graph, (double)count));
    return tl_offset_add(graph, start, is_last, -overlap);
}
