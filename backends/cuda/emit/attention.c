/* Attention without stored scores. A thread block takes some queries, and goes through the keys 64
 * at a time. For each query it keeps the largest score so far, and the sums of the weights and of
 * the weighted values; when the largest score rises, it scales the sums down to match. */
#include <math.h>

#include "backends/codegen/elementary.h"
#include "backends/codegen/shorthand.h"
#include "backends/cuda/emit/panels.h"
#include "support/integer.h"

enum {
    MAX_SCORES = 32,  /* of one thread */
    NEGLIGIBLE = 750, /* a score this far below the largest has the weight 0, even in f64 */
};

typedef struct {
    const tl_kernel_builder *k;
    const tl_attention_shape *shape;
    tl_kernel_builder steps[TL_WEIGHTED_SUMS + 1];
    tl_panels panels;
    int rows, keys, width; /* of one thread */
    LLVMValueRef is_shown; /* NULL under a narrow type, whose steps are not inspected */
    LLVMValueRef *state;   /* what passes from one set of keys to the next: these three */
    LLVMValueRef *maxima, *totals, *sums;
    int state_count;
} attention;

static tl_thread_point row_point(const attention *a, int step, int row)
{
    const tl_kernel_builder *k = &a->steps[step];
    return tl_point_at(k, &(tl_thread_point){0}, &k->kernel->rows, tl_panels_row(&a->panels, row),
                       a->shape->rows);
}

static tl_thread_point score_point(const attention *a, const tl_thread_point *row,
                                   LLVMValueRef first_key, int key)
{
    const tl_kernel_builder *k = &a->steps[TL_SCORES];
    tl_thread_point any_row = *row;
    any_row.is_inside = NULL; /* a row past the end repeats the last */
    return tl_point_at(k, &any_row, &k->kernel->columns,
                       tl_counter_join(k, first_key, 1, tl_panels_column(&a->panels, key)),
                       TL_ATTENTION_KEYS);
}

static LLVMValueRef combine_row(const attention *a, tl_reducer reducer, LLVMValueRef value)
{
    for (int bit = 1; bit < TL_WARP; bit *= 2)
        if (a->panels.row_mates & bit)
            value = tl_emit_combine(a->k->e, reducer, value, tl_emit_exchange(a->k, value, bit));
    return value;
}

/* exp(score - shift). The rounding of the difference outweighs that of the GPU's own 2^x. */
static LLVMValueRef weight_of(const tl_emitter *e, LLVMValueRef score, LLVMValueRef shift)
{
    LLVMValueRef difference = minus(e, score, shift);
    if (is_double(score))
        return tl_emit_exp(e, difference);
    LLVMValueRef power = scaled(e, difference, M_LOG2E);
    return tl_emit_intrinsic(e, "llvm.nvvm.ex2.approx.ftz.f", NULL, 0, &power, 1);
}

/* Whether any of these keys may have a weight, for any query of the thread block. It is a barrier.
 */
static LLVMValueRef keys_matter(const attention *a, LLVMValueRef first_key)
{
    const tl_kernel_builder *k = &a->steps[TL_SCORES];
    const tl_emitter *e = k->e;
    const tl_expr *ceiling = a->k->kernel->ceiling;
    if (!ceiling) {
        tl_emit_barrier(k);
        return NULL;
    }
    LLVMValueRef matters =
        a->is_shown ? a->is_shown : LLVMConstNull(LLVMInt1TypeInContext(e->context));
    for (int i = 0; i < a->rows; i++) {
        tl_thread_point row = row_point(a, TL_SCORES, i);
        LLVMValueRef highest = tl_emit_real(k->real, -INFINITY);
        for (int j = 0; j < a->keys; j++) {
            tl_thread_point point = score_point(a, &row, first_key, j);
            highest =
                tl_emit_combine(e, TL_REDUCE_MAX, highest, tl_point_value(k, &point, ceiling));
        }
        LLVMValueRef counts =
            LLVMBuildAnd(e->builder, holds(e, highest, LLVMRealOGT, -INFINITY),
                         holds(e, minus(e, highest, a->maxima[i]), LLVMRealUGT, -NEGLIGIBLE), "");
        matters = LLVMBuildOr(e->builder, matters, counts, "");
    }
    LLVMValueRef vote = LLVMBuildZExt(e->builder, matters, k->word, "");
    return LLVMBuildIsNotNull(e->builder,
                              tl_emit_intrinsic(e, "llvm.nvvm.barrier0.or", NULL, 0, &vote, 1), "");
}

static void show_scores(const attention *a, LLVMValueRef first_key, const LLVMValueRef *scores)
{
    tl_gpu_branch shown = tl_when_begin(a->k, a->is_shown, NULL, 0);
    for (int i = 0; i < a->rows; i++) {
        tl_thread_point row = row_point(a, TL_SCORES, i);
        for (int j = 0; j < a->keys; j++) {
            tl_thread_point point = score_point(a, &row, first_key, j);
            tl_points_write(&a->steps[TL_SCORES], &point, &scores[i * a->keys + j], 1);
        }
    }
    tl_when_end(a->k, &shown);
}

static void compute_scores(const attention *a, LLVMValueRef first_key, LLVMValueRef *scores)
{
    const tl_kernel_builder *k = &a->steps[TL_SCORES];
    for (int i = 0; i < a->rows * a->keys; i++)
        scores[i] = LLVMConstNull(k->real);
    tl_panels_multiply(&a->panels, a->shape->queries, a->shape->keys, scores);
    for (int i = 0; i < a->rows; i++) {
        tl_thread_point row = row_point(a, TL_SCORES, i);
        for (int j = 0; j < a->keys; j++) {
            tl_thread_point point = score_point(a, &row, first_key, j);
            LLVMValueRef *score = &scores[i * a->keys + j];
            *score = tl_point_finish(k, &point, *score);
            if (point.is_inside)
                *score = choose(k->e, point.is_inside, *score, real_like(*score, -INFINITY));
        }
    }
    if (a->is_shown)
        show_scores(a, first_key, scores);
}

/* Turns one row's scores into weights. Each thread keeps its own part of the total. */
static void weigh_row(const attention *a, int row, LLVMValueRef *scores)
{
    const tl_emitter *e = a->k->e;
    LLVMValueRef largest = a->maxima[row];
    for (int j = 0; j < a->keys; j++)
        largest = tl_emit_combine(e, TL_REDUCE_MAX, largest, scores[j]);
    largest = combine_row(a, TL_REDUCE_MAX, largest);
    LLVMValueRef shift =
        choose(e, holds(e, largest, LLVMRealOEQ, -INFINITY), real_like(largest, 0), largest);
    LLVMValueRef decay = weight_of(e, a->maxima[row], shift);
    a->maxima[row] = largest;
    a->totals[row] = times(e, a->totals[row], decay);
    for (int j = 0; j < a->width; j++)
        a->sums[row * a->width + j] = times(e, a->sums[row * a->width + j], decay);
    for (int j = 0; j < a->keys; j++) {
        scores[j] = weight_of(e, scores[j], shift);
        a->totals[row] = plus(e, a->totals[row], scores[j]);
    }
}

static void take_keys(const attention *a, LLVMValueRef first_key)
{
    const tl_cuda_kernel *s = a->steps[TL_SCORES].kernel, *o = a->steps[TL_WEIGHTED_SUMS].kernel;
    LLVMValueRef zero = tl_counter(a->k, 0), scores[MAX_SCORES] = {0};
    tl_panels_fill(
        &a->panels, a->shape->keys,
        (tl_panel_source){s, s->step.body->args[1], &s->columns, &s->terms, first_key, zero});
    tl_panels_fill(
        &a->panels, a->shape->values,
        (tl_panel_source){o, o->step.body->args[1], &o->columns, &o->terms, zero, first_key});
    tl_emit_barrier(a->k);
    compute_scores(a, first_key, scores);
    for (int i = 0; i < a->rows; i++)
        weigh_row(a, i, &scores[(ptrdiff_t)i * a->keys]);
    tl_panels_multiply_held(&a->panels, scores, a->shape->weights, a->shape->values, a->sums);
}

static void store_statistic(const attention *a, int step, int row, LLVMValueRef value)
{
    const tl_kernel_builder *k = &a->steps[step];
    bool is_local = k->kernel->step.node->is_local;
    if (is_local && !a->is_shown)
        return;
    tl_gpu_branch wanted = tl_when_begin(k, is_local ? a->is_shown : NULL, NULL, 0);
    tl_thread_point point = row_point(a, step, row);
    tl_points_write(k, &point, &value, 1);
    tl_when_end(k, &wanted);
}

typedef struct {
    const attention *a;
    tl_thread_point *point;
    int row;
} result_cell;

static void assume_statistic(const tl_expr *read, void *context)
{
    const result_cell *cell = context;
    const attention *a = cell->a;
    if (read->tensor == a->steps[TL_MAXIMA].kernel->step.node)
        tl_point_assume(a->k, cell->point, read, a->maxima[cell->row]);
    if (read->tensor == a->steps[TL_TOTALS].kernel->step.node)
        tl_point_assume(a->k, cell->point, read, a->totals[cell->row]);
}

static void finish_row(const attention *a, int row)
{
    const tl_kernel_builder *k = &a->steps[TL_WEIGHTED_SUMS];
    /* As written, a row with no finite maximum has NaN for every weight. */
    LLVMValueRef zero_or_nan = minus(k->e, a->maxima[row], a->maxima[row]);
    a->totals[row] = plus(k->e, combine_row(a, TL_REDUCE_SUM, a->totals[row]), zero_or_nan);
    store_statistic(a, TL_MAXIMA, row, a->maxima[row]);
    store_statistic(a, TL_TOTALS, row, a->totals[row]);
    tl_thread_point start = row_point(a, TL_WEIGHTED_SUMS, row);
    for (int j = 0; j < a->width; j++) {
        tl_thread_point point = tl_point_at(k, &start, &k->kernel->columns,
                                            tl_panels_column(&a->panels, j), a->shape->values.rows);
        tl_expr_visit_loads(k->kernel->step.epilogue, assume_statistic,
                            &(result_cell){a, &point, row});
        tl_point_store(k, &point, a->sums[row * a->width + j]);
    }
}

static void set_up(attention *a, tl_kernel_builder *k)
{
    /* Under a causal mask the last block has most to do, so it goes first. */
    LLVMValueRef block =
        LLVMBuildSub(k->e->builder, tl_counter(k, k->kernel->blocks - 1), k->block, "");
    tl_enter_block(k, block);
    *a = (attention){k, &k->kernel->fusion->attention, .panels = tl_panels_begin(k),
                     .is_shown =
                         tl_type_is_narrow(k->e->dtype) ? NULL : tl_block_is_shown(k, block)};
    for (int i = 0; i < TL_COUNT(a->steps); i++) {
        a->steps[i] = *k;
        a->steps[i].kernel = &k->kernel->members[i];
    }
    a->rows = a->panels.rows;
    a->keys = tl_panels_thread_columns(&a->panels, TL_ATTENTION_KEYS);
    a->width = tl_panels_thread_columns(&a->panels, a->shape->values.rows);
    a->state_count = a->rows * (2 + a->width);
    a->maxima = a->state = TL_NEW(k->scratch, LLVMValueRef, a->state_count);
    a->totals = a->maxima + a->rows;
    a->sums = a->totals + a->rows;
    for (int i = 0; i < a->state_count; i++)
        a->state[i] = tl_emit_real(k->real, i < a->rows ? -INFINITY : 0);
}

void tl_emit_attention(tl_kernel_builder *k)
{
    attention a;
    set_up(&a, k);
    const tl_cuda_kernel *s = a.steps[TL_SCORES].kernel;
    LLVMValueRef zero = tl_counter(k, 0);
    tl_panels_fill(&a.panels, a.shape->queries,
                   (tl_panel_source){s, s->step.body->args[0], &s->rows, &s->terms, zero, zero});
    tl_gpu_loop loop =
        tl_loop_begin(k, tl_counter(k, tl_ceil_div(s->columns.volume, TL_ATTENTION_KEYS)), a.state,
                      a.state_count);
    LLVMValueRef first_key = tl_counter_join(k, loop.trip, TL_ATTENTION_KEYS, zero);
    tl_gpu_branch unmasked = tl_when_begin(k, keys_matter(&a, first_key), a.state, a.state_count);
    take_keys(&a, first_key);
    tl_when_end(k, &unmasked);
    tl_loop_end(k, &loop);
    for (int i = 0; i < a.rows; i++)
        finish_row(&a, i);
}
