/* The state of writing one nest as a function, shared by the files of this folder.
 *
 * No mid-level LLVM pass runs on the result, so the writer does their two jobs that matter: it
 * makes each value once, and in the outermost loop where it can be made. A register tile follows
 * from that, since a part of the body that lacks one of the tile's indices is shared along it. */
#pragma once

#include "backends/codegen/expression.h"
#include "backends/cpu/schedule/access.h"

/* A place in the tile: a number whose digits are the vector and the unrolled indices' positions. */
typedef int tl_point;

typedef struct {
    LLVMBasicBlockRef block; /* its last block before the scope inside it */
    int id;
} tl_scope;

/* An address that the innermost loop moves on by a fixed number of cells. */
typedef struct {
    LLVMValueRef phi;
    LLVMTypeRef cell;
    int64_t stride;
} tl_cursor;

typedef struct {
    tl_emitter e;
    tl_arena *arena;
    const tl_nest *nest;
    const tl_expr *sliding_read; /* or NULL */
    tl_sliding sliding;
    tl_tile tile;
    tl_index_mask in_tile; /* the unrolled indices and the vector */
    int digit_unit[TL_MAX_STEP_INDICES], digit_count[TL_MAX_STEP_INDICES];
    LLVMTypeRef real, word, integer, lane_integer;
    LLVMValueRef function;

    tl_scope scopes[TL_MAX_STEP_INDICES + 4];
    int depth, scopes_opened;
    int tile_depth; /* of a tile that may be skipped, whose work must stay inside; else 0 */
    int depth_of[TL_MAX_STEP_INDICES];         /* of each loop's scope */
    LLVMValueRef counter[TL_MAX_STEP_INDICES]; /* likewise */
    int64_t cells_left;                        /* along a bound vector index, in its last turn */
    bool hoists;                               /* more than positions */
    TL_LIST(tl_cursor) cursors;
    const LLVMValueRef *reduced; /* by point */
    LLVMValueRef totals;         /* see tl_flush */
    tl_map made;
} tl_writer;

/* The first three are vectors if the expression differs across the lanes, and else scalars. */
typedef enum {
    TL_FORM_VALUE = TL_AS_VALUE,
    TL_FORM_POSITION = TL_AS_WHOLE,
    TL_FORM_TRUTH = TL_AS_TRUTH,
    TL_FORM_FIRST_POSITION, /* in the first lane */
    TL_FORM_ADDRESS,        /* of a READ, but for the constant offset of a point */
} tl_form;

/* values.c */
LLVMValueRef tl_write(tl_writer *w, const tl_expr *expr, tl_point point, tl_form form);
LLVMValueRef tl_write_vector(tl_writer *w, const tl_expr *expr, tl_point point,
                             tl_form form); /* even if it is the same in each lane */
void tl_writer_remember(tl_writer *w, const tl_expr *expr, tl_point point, tl_form form,
                        LLVMValueRef value);

/* A numbered part of a read, which `make` writes once. */
typedef LLVMValueRef tl_piece_fn(tl_writer *w, const tl_expr *read, tl_point point, int piece);
LLVMValueRef tl_write_piece(tl_writer *w, const tl_expr *read, tl_point point, int piece,
                            tl_piece_fn *make);

bool tl_spans_lanes(const tl_writer *w, const tl_expr *expr);
LLVMValueRef tl_write_splat(tl_writer *w, LLVMValueRef scalar);
LLVMValueRef tl_write_shuffle(tl_writer *w, LLVMValueRef a, LLVMValueRef b, const int *picks,
                              int count);
LLVMValueRef tl_lane_multiples(const tl_writer *w, LLVMTypeRef integer, int64_t stride);
LLVMValueRef tl_first_lanes(const tl_writer *w, int count); /* as a mask */

/* Writing goes on at the end of an outer scope, until tl_writer_return. */
typedef struct {
    LLVMBasicBlockRef block;
    int depth;
} tl_bookmark;

int tl_writer_depth(const tl_writer *w, const tl_expr *expr);
tl_bookmark tl_writer_go_out(tl_writer *w, int depth);
void tl_writer_return(tl_writer *w, tl_bookmark mark);

/* loops.c */

/* Values that a loop or a branch hands on. */
typedef struct {
    LLVMValueRef *values;
    int count;
} tl_carried;

typedef struct {
    int index;
    int64_t step;
    LLVMValueRef end;
    LLVMBasicBlockRef head;
    tl_carried state;
    LLVMValueRef *phis, stop; /* `stop` is NULL unless the loop flushes */
} tl_open_loop;

void tl_open_scope(tl_writer *w, LLVMBasicBlockRef block); /* just after a branch to it */
void tl_close_scope(tl_writer *w, LLVMBasicBlockRef next);
LLVMValueRef tl_start_phi(tl_writer *w, LLVMValueRef value, LLVMBasicBlockRef from);

/* Every loop runs at least once. */
tl_open_loop tl_begin_loop(tl_writer *w, tl_nest_loop spec, int64_t step, int64_t end,
                           tl_carried state);
void tl_end_loop(tl_writer *w, const tl_open_loop *loop);

/* positions.c: the accumulators are the extremes so far, and after them their positions. */
void tl_start_positions(tl_writer *w, tl_carried state);
void tl_offer_position(tl_writer *w, tl_carried state, tl_point point, int lanes);
void tl_settle_positions(tl_writer *w, tl_carried state); /* leaves them in place of the extremes */

/* sliding.c: without a sliding read there is one row, which has every point. The last function says
 * whether the point reads that row, and if so gives it the row's value. */
void tl_find_sliding_read(tl_writer *w);
int tl_sliding_row_count(const tl_writer *w);
bool tl_share_sliding_row(tl_writer *w, tl_point point, int row);

/* function.c */
LLVMValueRef tl_write_in_lanes(tl_writer *w, const tl_expr *expr, tl_point point, tl_form form);

/* points.c */
void tl_number_points(tl_writer *w);
int tl_point_count(const tl_writer *w, tl_index_mask indices);

/* lanes.c: one result from its vectors; and a row of results, as a vector of that many lanes. */
LLVMValueRef tl_combine_lanes(tl_writer *w, tl_reducer reducer, const LLVMValueRef *vectors);
LLVMValueRef tl_combine_rows(tl_writer *w, const LLVMValueRef *sums, int lanes);

/* totals.c */
void tl_clear_totals(tl_writer *w, tl_carried sums);
void tl_flush_sums(tl_writer *w, tl_carried sums);
void tl_add_totals(tl_writer *w, tl_carried sums);

/* Adds the earlier blocks' accumulators to these, and stores them unless this block is the last.
 * Writing goes on in a scope for the last, which must end with a branch to the block returned. */
LLVMBasicBlockRef tl_keep_partials(tl_writer *w, tl_carried sums);

/* cells.c */
enum { TL_CELL_ALIGNMENT = 2 }; /* tensors are aligned only to their cells */

LLVMValueRef tl_write_argument(tl_writer *w, int parameter, int place, LLVMTypeRef type);
LLVMValueRef tl_write_load(tl_writer *w, LLVMTypeRef type, LLVMValueRef address);
LLVMValueRef tl_write_store(tl_writer *w, LLVMValueRef value, LLVMValueRef address);
LLVMValueRef tl_write_advance(tl_writer *w, LLVMTypeRef cell, LLVMValueRef address, int64_t cells);
LLVMValueRef tl_write_widened(const tl_writer *w, const tl_expr *read, LLVMValueRef cells);
LLVMValueRef tl_write_narrowed(const tl_writer *w, LLVMValueRef values); /* for the result */

/* The values of that many neighbours as a vector, or for 0 of one as a scalar. */
LLVMValueRef tl_write_cells(tl_writer *w, const tl_expr *read, int lanes, LLVMValueRef address);

/* addresses.c */
LLVMValueRef tl_write_base_address(tl_writer *w, const tl_expr *read, tl_point point);
LLVMValueRef tl_write_address(tl_writer *w, const tl_expr *read, tl_point point);

/* reads.c */
LLVMValueRef tl_write_read(tl_writer *w, const tl_expr *read, tl_point point);

/* prefetches.c */
void tl_write_prefetch_of(tl_writer *w, LLVMValueRef address, bool is_near);
void tl_write_prefetch(tl_writer *w, const tl_prefetch *prefetch, int point_count);

/* stores.c: stores what `value_at` gives for every point, `step` apart, below `point_count`. */
typedef LLVMValueRef tl_point_fn(tl_writer *w, tl_point point);
void tl_write_results(tl_writer *w, tl_point_fn *value_at, int point_count, int step);

static inline LLVMBasicBlockRef tl_writer_new_block(tl_writer *w)
{
    return LLVMAppendBasicBlockInContext(w->e.context, w->function, "");
}

static inline LLVMValueRef tl_convert(tl_writer *w, LLVMValueRef real, LLVMTypeRef type)
{
    return LLVMTypeOf(real) == type ? real : LLVMBuildFPCast(w->e.builder, real, type, "");
}

/* An accumulator of that type that has seen nothing. */
static inline LLVMValueRef tl_reducer_start(const tl_writer *w, LLVMTypeRef type)
{
    tl_reducer reducer = w->nest->step.reducer;
    return reducer == TL_REDUCE_BIT_OR ? LLVMConstNull(type)
                                       : tl_emit_real(type, tl_reducer_identity(reducer));
}

static inline int tl_digit(const tl_writer *w, tl_point point, int index)
{
    return point / w->digit_unit[index] % w->digit_count[index];
}

static inline tl_point tl_with_digit(const tl_writer *w, tl_point point, int index, int digit)
{
    return point + (digit - tl_digit(w, point, index)) * w->digit_unit[index];
}

/* The point with 0 for all but these indices. */
static inline tl_point tl_project(const tl_writer *w, tl_point point, tl_index_mask indices)
{
    tl_point projected = 0;
    TL_EACH_INDEX (index, indices & w->in_tile)
        projected += tl_digit(w, point, index) * w->digit_unit[index];
    return projected;
}

/* Where in the tile a point stands along one of its indices; for the vector, its first lane. */
static inline int64_t tl_coordinate(const tl_writer *w, tl_point point, int index)
{
    const tl_nest *nest = w->nest;
    int64_t digit = tl_digit(w, point, index),
            last = nest->step.indices[index].extent - nest->lanes;
    if (index != nest->vector)
        return digit;
    return !tl_vector_is_bound(nest) && digit > 0 && digit * nest->lanes > last
               ? last
               : digit * nest->lanes;
}

/* How many of the lanes at that point hold cells. */
static inline int tl_lanes_in_use(const tl_writer *w, tl_point point)
{
    int64_t left = w->cells_left - tl_coordinate(w, point, w->nest->vector);
    return left < w->nest->lanes ? (int)left : w->nest->lanes;
}

static inline LLVMValueRef tl_lane_mask(const tl_writer *w, tl_point point)
{
    return tl_first_lanes(w, tl_lanes_in_use(w, point));
}
