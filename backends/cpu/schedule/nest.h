/* What one generated function does: some loops around one register tile.
 *
 * It is called as `void f(char *const *pointers, const int64_t *origins)`. Each tensor that it
 * names is a parameter whose `position` is its place in `pointers`, and TL_OP_ORIGIN reads
 * `origins`. */
#pragma once

#include "backends/cpu/schedule/core_model.h"
#include "backends/plan/plan.h"

enum { TL_TILING_CHOICES = 3 };
enum { TL_SLACK_BYTES = 64 }; /* that may be read past the end of a narrow tensor */

typedef struct {
    int index;
    const tl_expr *from; /* where it starts, if not at 0: an earlier block has done the rest */
    const tl_expr *first_wanted, *last_wanted; /* if given, turns beyond them may be skipped */
} tl_nest_loop;

/* Asks for the cells that a read will want `distance` cells on. */
typedef struct {
    const tl_expr *read;
    int64_t distance;
    bool is_near; /* so few are on their way that they can wait in L1, and not only in L2 */
} tl_prefetch;

/* After every so many turns of one bound index's loop, the accumulators are added to totals on the
 * stack and start again from 0. All zero is never. */
typedef struct {
    int index;
    int64_t turns;
    bool is_wide; /* the totals of f32 sums are f64 */
} tl_flush;

/* The innermost loop takes that many terms in a turn, along the last of the unrolled indices. A
 * *lead* loop first takes single ones, up to where it starts. All zero is one term and no lead. */
typedef struct {
    int terms;
    tl_nest_loop lead;
    int64_t lead_end;
} tl_unrolling;

typedef struct tl_nest {
    tl_step step;            /* its `rank` means nothing here */
    const tl_expr *result;   /* a READ of the cell that is written */
    tl_index_mask bound;     /* the indices that are reduced */
    tl_index_mask unrolled;  /* written out in full; a bound one adds terms, but no accumulators */
    const tl_expr *searched; /* the bound index, of a reducer that finds a position */

    /* The index across the lanes, if any. A free one is written out in full too, its last vector
     * moved back to end at its extent; a bound one is the innermost loop, `vectors` at a time. */
    int vector, lanes, vectors;
    bool is_folded; /* see folding.c */

    /* If that is bound, perhaps an unrolled index that takes the lanes once they are reduced. */
    int row_of_results;

    int loop_count; /* outermost first, the free ones before the bound */
    tl_nest_loop loops[TL_MAX_STEP_INDICES];

    /* Where the reduction is done a block at a time: a READ of where this tile's accumulators are
     * kept in between, and whether this block is the first and the last. */
    const tl_expr *partial, *is_first, *is_last;
    bool has_wide_partials; /* they are f64, each in two cells */

    const tl_expr *is_wanted; /* if given and false, the tile just gets the step's `unwanted` */

    /* If given, the tile to run where `is_last_tile` holds, inside the same free loops. */
    const struct tl_nest *last_tile;
    const tl_expr *is_last_tile;

    tl_unrolling unrolling;
    tl_flush flush;
    bool has_wide_accumulators; /* f64, for a product of f32 terms */

    TL_LIST(tl_prefetch) prefetches;

    /* The result goes straight to memory, from each tile that starts on a multiple of so many
     * bytes. 0 is never. */
    int streaming_alignment;
} tl_nest;

static inline bool tl_vector_is_bound(const tl_nest *nest)
{
    return nest->bound & tl_index_bit(nest->vector);
}
