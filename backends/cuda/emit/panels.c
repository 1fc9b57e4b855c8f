/* A thread reads both panels along k, 16 bytes at a time.
 *
 * With plain multiply-adds, a warp is 4 rows by 8 columns of threads. With tensor cores it is the
 * 8 by 4 of `mma.m16n8k16`. That instruction gives a thread pairs of terms and of columns which lie
 * apart; but any order of either will do, so each thread takes eight that are neighbours. */
#include "backends/cuda/emit/panels.h"

#include "backends/codegen/shorthand.h"
#include "backends/cuda/schedule/alignment.h"
#include "support/integer.h"

enum {
    WARPS = TL_ATTENTION_THREADS / TL_WARP,
    RUN = 8,        /* neighbouring terms or columns of one thread, on tensor cores */
    SLAB = 4 * RUN, /* those of a row's four threads */
    LOADS_IN_FLIGHT = 8,
};

tl_panels tl_panels_begin(const tl_kernel_builder *k)
{
    const tl_attention_shape *shape = &k->kernel->fusion->attention;
    tl_panels p = {k, shape,
                   .memory = tl_launch_shared_memory(
                       k, shape->uses_tensor_cores ? tl_emit_narrow_type(k->e) : k->real)};
    LLVMValueRef row_in_warp;
    if (shape->uses_tensor_cores) {
        p.rows = 2;
        p.row_mates = 1 | 2;
        p.mate = tl_thread_bits(k, 0, 2);
        row_in_warp = tl_thread_bits(k, 2, 3);
    } else {
        tl_warp_place place = tl_place_in_warp(k);
        p.rows = shape->rows / WARPS / (TL_WARP / TL_WARP_COLUMNS);
        p.row_mates = TL_WARP_COLUMN_BITS;
        p.mate = place.column;
        row_in_warp = place.row;
    }
    p.first_row = tl_counter_join(k, tl_counter_quotient(k, k->thread, TL_WARP),
                                  shape->rows / WARPS, row_in_warp);
    return p;
}

static int mate_count(const tl_panels *p)
{
    return 1 << __builtin_popcount((unsigned)p->row_mates);
}

int tl_panels_thread_columns(const tl_panels *p, int columns)
{
    return columns / mate_count(p);
}

LLVMValueRef tl_panels_row(const tl_panels *p, int number)
{
    return tl_counter_plus(p->k, p->first_row, (int64_t)number * (TL_WARP / mate_count(p)));
}

LLVMValueRef tl_panels_column(const tl_panels *p, int number)
{
    int run = p->shape->uses_tensor_cores ? RUN : 1;
    LLVMValueRef first = tl_counter_join(p->k, p->mate, run, tl_counter(p->k, 0));
    return tl_counter_plus(p->k, first, number / run * run * mate_count(p) + number % run);
}

static LLVMValueRef cell_of(const tl_panels *p, tl_panel panel, LLVMValueRef row, LLVMValueRef cell)
{
    return tl_counter_plus(p->k, tl_counter_join(p->k, row, panel.pitch, cell), panel.start);
}

static LLVMValueRef load_vector(const tl_panels *p, tl_panel panel, LLVMValueRef row,
                                LLVMValueRef cell)
{
    return tl_gpu_array_load(p->k, p->memory, cell_of(p, panel, row, cell), p->shape->lanes);
}

static LLVMValueRef fetch_cell(const tl_panels *p, const tl_kernel_builder *k,
                               tl_thread_point *point, const tl_expr *expr)
{
    LLVMValueRef value;
    if (!p->shape->uses_tensor_cores)
        value = tl_point_value(k, point, expr);
    else if (expr->op == TL_OP_READ && tl_type_is_narrow(expr->tensor->type))
        value = tl_point_stored(k, point, expr);
    else
        value = tl_emit_narrow(
            k->e, tl_point_value(k, point, tl_expr_is_rounding(expr) ? expr->args[0] : expr));
    return point->is_inside
               ? choose(k->e, point->is_inside, value, LLVMConstNull(LLVMTypeOf(value)))
               : value;
}

/* Past the last row it repeats that row, and past a row's end it is 0. */
static LLVMValueRef fetch_vector(const tl_panels *p, tl_panel panel, const tl_panel_source *s,
                                 LLVMValueRef row, LLVMValueRef cell)
{
    tl_kernel_builder k = *p->k;
    k.kernel = s->member;
    tl_index_group along = *s->along;
    tl_group_set_lanes(&along, &s->member->step, s->expr, p->shape->lanes);
    tl_thread_point start = tl_point_at(&k, &(tl_thread_point){0}, s->down,
                                        tl_counter_join(&k, s->first_row, 1, row), panel.rows);
    start.is_inside = NULL;
    cell = tl_counter_join(&k, s->first_cell, 1, cell);
    LLVMValueRef cells[2 * TL_MAX_LANES] = {0};
    for (int i = 0; i < p->shape->lanes; i++) {
        int lane = i % along.lanes;
        tl_thread_point point =
            tl_point_at(&k, &start, &along, tl_counter_plus(&k, cell, i - lane), panel.length);
        point = tl_point_in_lane(&k, &point, &along, lane);
        cells[i] = fetch_cell(p, &k, &point, s->expr);
    }
    return tl_vector_of(&k, cells, p->shape->lanes);
}

void tl_panels_fill(const tl_panels *p, tl_panel panel, tl_panel_source source)
{
    const tl_kernel_builder *k = p->k;
    int finest = tl_read_finest_index(tl_widest_read(&source.member->step, source.expr),
                                      source.down->mask | source.along->mask);
    bool rows_are_neighbours = source.down->mask & tl_index_bit(finest);
    int row_vectors = panel.length / p->shape->lanes, count = panel.rows * row_vectors;
    int turns = (int)tl_ceil_div(count, TL_ATTENTION_THREADS);
    int unroll =
        (int)tl_even_part(turns, source.expr->size > 8 ? LOADS_IN_FLIGHT / 4 : LOADS_IN_FLIGHT);
    int across = rows_are_neighbours ? panel.rows : row_vectors;
    tl_gpu_loop loop = tl_loop_begin(k, tl_counter(k, tl_ceil_div(turns, unroll)), NULL, 0);
    LLVMValueRef first =
        tl_counter_join(k, loop.trip, (int64_t)unroll * TL_ATTENTION_THREADS, k->thread);
    LLVMValueRef vectors[LOADS_IN_FLIGHT], places[LOADS_IN_FLIGHT];
    for (int i = 0; i < unroll; i++) {
        /* Where a turn is whole lines, the lines of a thread differ by constants. */
        bool is_regular = TL_ATTENTION_THREADS % across == 0;
        LLVMValueRef item = tl_counter_plus(k, first, is_regular ? 0 : i * TL_ATTENTION_THREADS);
        LLVMValueRef line = tl_counter_plus(k, tl_counter_quotient(k, item, across),
                                            is_regular ? i * TL_ATTENTION_THREADS / across : 0);
        LLVMValueRef place = tl_counter_remainder(k, item, across);
        if (count % (unroll * TL_ATTENTION_THREADS) != 0)
            line = tl_counter_at_most(k, line, count / across - 1);
        LLVMValueRef row = rows_are_neighbours ? place : line;
        LLVMValueRef cell = tl_counter_join(k, rows_are_neighbours ? line : place, p->shape->lanes,
                                            tl_counter(k, 0));
        vectors[i] = fetch_vector(p, panel, &source, row, cell);
        places[i] = cell_of(p, panel, row, cell);
    }
    for (int i = 0; i < unroll; i++) {
        LLVMValueRef item = tl_counter_plus(k, first, (int64_t)i * TL_ATTENTION_THREADS);
        bool may_pass_end = count % (unroll * TL_ATTENTION_THREADS) != 0;
        tl_gpu_branch inside = tl_when_begin(
            k, may_pass_end ? tl_emit_compare(k->e, TL_OP_LT, item, tl_counter(k, count)) : NULL,
            NULL, 0);
        tl_gpu_array_store(k, p->memory, places[i], vectors[i]);
        tl_when_end(k, &inside);
    }
    tl_loop_end(k, &loop);
}

static void add_vector_products(const tl_panels *p, tl_panel a, tl_panel b, LLVMValueRef cell,
                                LLVMValueRef *sums)
{
    const tl_kernel_builder *k = p->k;
    int columns = tl_panels_thread_columns(p, b.rows);
    LLVMValueRef lefts[TL_MAX_THREAD_ROWS];
    for (int i = 0; i < p->rows; i++)
        lefts[i] = load_vector(p, a, tl_panels_row(p, i), cell);
    for (int j = 0; j < columns; j++) {
        LLVMValueRef right = load_vector(p, b, tl_panels_column(p, j), cell);
        for (int lane = 0; lane < p->shape->lanes; lane++)
            for (int i = 0; i < p->rows; i++)
                sums[i * columns + j] =
                    plus(k->e, sums[i * columns + j],
                         times(k->e, tl_lane_of(k, lefts[i], lane), tl_lane_of(k, right, lane)));
    }
}

static void multiply_plainly(const tl_panels *p, tl_panel a, tl_panel b, LLVMValueRef *sums)
{
    const tl_kernel_builder *k = p->k;
    int lanes = p->shape->lanes, vectors = a.length / lanes;
    int unroll = vectors % 4 == 0 ? 4 : vectors % 2 == 0 ? 2 : 1;
    tl_gpu_loop loop = tl_loop_begin(k, tl_counter(k, vectors / unroll), sums,
                                     p->rows * tl_panels_thread_columns(p, b.rows));
    for (int i = 0; i < unroll; i++)
        add_vector_products(p, a, b,
                            tl_counter_join(k, loop.trip, (int64_t)unroll * lanes,
                                            tl_counter(k, (int64_t)i * lanes)),
                            sums);
    tl_loop_end(k, &loop);
}

/* A thread's eight terms as four words. */
static LLVMValueRef load_words(const tl_panels *p, tl_panel panel, LLVMValueRef row, int slab)
{
    LLVMValueRef cell = tl_counter_join(p->k, p->mate, RUN, tl_counter(p->k, (int64_t)slab * SLAB));
    return LLVMBuildBitCast(p->k->e->builder, load_vector(p, panel, row, cell),
                            LLVMVectorType(p->k->word, RUN / 2), "");
}

/* Adds 16 terms to two neighbouring columns of the thread's two rows. */
static void emit_mma(const tl_panels *p, const LLVMValueRef lefts[2], LLVMValueRef right, int word,
                     LLVMValueRef *upper, LLVMValueRef *lower)
{
    const tl_kernel_builder *k = p->k;
    bool is_half = k->e->dtype == TL_F16;
    LLVMValueRef args[] = {tl_lane_of(k, lefts[0], word),
                           tl_lane_of(k, lefts[1], word),
                           tl_lane_of(k, lefts[0], word + 1),
                           tl_lane_of(k, lefts[1], word + 1),
                           tl_lane_of(k, right, word),
                           tl_lane_of(k, right, word + 1),
                           upper[0],
                           upper[1],
                           lower[0],
                           lower[1]};
    for (int i = 0; is_half && i < 6; i++)
        args[i] = LLVMBuildBitCast(k->e->builder, args[i],
                                   LLVMVectorType(LLVMHalfTypeInContext(k->e->context), 2), "");
    LLVMValueRef result = tl_emit_intrinsic(k->e,
                                            is_half ? "llvm.nvvm.mma.m16n8k16.row.col.f32.f32"
                                                    : "llvm.nvvm.mma.m16n8k16.row.col.bf16",
                                            NULL, 0, args, TL_COUNT(args));
    for (unsigned i = 0; i < 2; i++) {
        upper[i] = LLVMBuildExtractValue(k->e->builder, result, i, "");
        lower[i] = LLVMBuildExtractValue(k->e->builder, result, 2 + i, "");
    }
}

static void multiply_slab(const tl_panels *p, const LLVMValueRef lefts[2], tl_panel b, int slab,
                          LLVMValueRef *sums)
{
    const tl_kernel_builder *k = p->k;
    int columns = tl_panels_thread_columns(p, b.rows);
    /* The instruction takes its column n from the threads of row n, and gives it to mate n / 2. */
    LLVMValueRef first = tl_counter_join(k, tl_thread_bits(k, 3, 2), RUN, tl_thread_bits(k, 2, 1));
    for (int j = 0; j < columns; j += 2) {
        LLVMValueRef right =
            load_words(p, b, tl_counter_plus(k, first, j / RUN * SLAB + j % RUN), slab);
        for (int word = 0; word < RUN / 2; word += 2)
            emit_mma(p, lefts, right, word, &sums[j], &sums[columns + j]);
    }
}

void tl_panels_multiply(const tl_panels *p, tl_panel a, tl_panel b, LLVMValueRef *sums)
{
    if (!p->shape->uses_tensor_cores) {
        multiply_plainly(p, a, b, sums);
        return;
    }
    for (int slab = 0; slab < a.length / SLAB; slab++) {
        LLVMValueRef lefts[] = {load_words(p, a, tl_panels_row(p, 0), slab),
                                load_words(p, a, tl_panels_row(p, 1), slab)};
        multiply_slab(p, lefts, b, slab, sums);
    }
}

static LLVMValueRef round_to_words(const tl_kernel_builder *k, const LLVMValueRef reals[RUN])
{
    LLVMValueRef words[RUN / 2];
    for (int i = 0; i < RUN; i += 2) {
        LLVMValueRef pair = tl_emit_intrinsic(
            k->e, k->e->dtype == TL_F16 ? "llvm.nvvm.ff2f16x2.rn" : "llvm.nvvm.ff2bf16x2.rn", NULL,
            0, (LLVMValueRef[]){reals[i + 1], reals[i]}, 2);
        words[i / 2] = LLVMBuildBitCast(k->e->builder, pair, k->word, "");
    }
    return tl_vector_of(k, words, RUN / 2);
}

void tl_panels_multiply_held(const tl_panels *p, const LLVMValueRef *held, tl_panel room,
                             tl_panel b, LLVMValueRef *sums)
{
    const tl_kernel_builder *k = p->k;
    int columns = tl_panels_thread_columns(p, TL_ATTENTION_KEYS);
    if (p->shape->uses_tensor_cores) {
        for (int j = 0; j < columns; j += RUN) {
            LLVMValueRef lefts[] = {round_to_words(k, &held[j]),
                                    round_to_words(k, &held[columns + j])};
            multiply_slab(p, lefts, b, j / RUN, sums);
        }
        return;
    }
    tl_emit_barrier(k);
    for (int i = 0; i < p->rows * columns; i++)
        tl_gpu_array_store(
            k, p->memory,
            cell_of(p, room, tl_panels_row(p, i / columns), tl_panels_column(p, i % columns)),
            tl_emit_round(k->e, held[i]));
    tl_emit_barrier(k);
    multiply_plainly(p, room, b, sums);
}
