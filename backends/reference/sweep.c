#include "backends/reference/sweep.h"

#include "backends/reference/formula.h"
#include "backends/reference/scalar.h"
#include "support/clock.h"
#include "support/integer.h"

enum { LONG_ROW = 64 }; /* lanes, beyond which a longer row saves little */

typedef struct {
    tl_sweep job;
    tl_row row;
    tl_formula *formula;
    tl_int_list along; /* the row's indices, fastest first; only the first may be cut in pieces */
    tl_int_list outer; /* the other walked ones, fastest last */
    int64_t *offsets;  /* of each lane's cell */
    double *held;      /* what those cells hold, or a reduction in progress */
} walker;

typedef struct {
    int index, strided_loads;
} stride_count;

static void count_strided(const tl_expr *load, void *context)
{
    stride_count *count = context;
    for (int axis = 0; axis < load->count; axis++)
        if (axis + 1 < load->count || load->args[axis]->op != TL_OP_INDEX)
            count->strided_loads += tl_expr_uses_index(load->args[axis], count->index);
}

/* That index and, while the row is short, others that are reduced or kept as it is. */
static tl_int_list row_from(const tl_node_scope *scope, const tl_sweep *job, int first, int *lanes)
{
    tl_int_list along = {0};
    TL_PUSH(scope->arena, along, first);
    int64_t length = tl_even_part(scope->positions[first].count, TL_ROW);
    for (int i = scope->node->index_count - 1; i >= 0 && length < 4 * (int64_t)LONG_ROW; i--) {
        int64_t count = scope->positions[i].count;
        if (i != first && job->strides[i] != TL_NOT_WALKED && count > 1 &&
            count <= TL_ROW / length && (job->strides[i] == 0) == (job->strides[first] == 0)) {
            TL_PUSH(scope->arena, along, i);
            length *= count;
        }
    }
    *lanes = (int)length;
    return along;
}

/* A long row, and if possible one along which cells are neighbours. */
static void choose_row(walker *w)
{
    const tl_node_scope *scope = w->row.scope;
    double best = 0;
    w->row.capacity = 1;
    for (int i = 0; i < scope->node->index_count; i++) {
        if (w->job.strides[i] == TL_NOT_WALKED || scope->positions[i].count == 1)
            continue;
        int lanes;
        tl_int_list along = row_from(scope, &w->job, i, &lanes);
        stride_count count = {i, w->job.strides[i] > 1};
        tl_expr_visit_loads(w->job.expr, count_strided, &count);
        double score = (double)tl_min(lanes, LONG_ROW) / (1 + count.strided_loads);
        if (score >= best) {
            best = score;
            w->along = along;
            w->row.capacity = lanes;
        }
    }
}

/* Lays the row over the piece of its first index that starts at that slot. */
static void place_row(walker *w, int64_t start)
{
    tl_row *row = &w->row;
    row->lanes = 1;
    w->offsets[0] = 0;
    for (int i = 0; i < w->along.count; i++) {
        int index = w->along.items[i], inner = row->lanes;
        int64_t first = i == 0 ? start : 0;
        row->lanes *= (int)tl_min(row->capacity, row->scope->positions[index].count - first);
        for (int lane = row->lanes - 1; lane >= 0; lane--) {
            for (int j = 0; j < i; j++)
                row->lane_slots[w->along.items[j]][lane] =
                    row->lane_slots[w->along.items[j]][lane % inner];
            row->lane_slots[index][lane] = first + lane / inner;
            w->offsets[lane] =
                w->offsets[lane % inner] + row->lane_slots[index][lane] * w->job.strides[index];
        }
    }
    tl_formula_place(row, w->formula);
}

/* In pairs, which keeps a long sum accurate. */
static void reduce_row(const walker *w, const double *terms, double *cell)
{
    tl_reducer reducer = w->job.reducer;
    bool keeps_nan = w->row.scope->noise != NULL;
    for (int count = w->row.lanes; count > 1; count /= 2, terms = w->held) {
        if (count % 2)
            tl_row_combine(reducer, keeps_nan, cell, &terms[count - 1], cell, 1);
        tl_row_combine(reducer, keeps_nan, terms, terms + count / 2, w->held, count / 2);
    }
    tl_row_combine(reducer, keeps_nan, cell, terms, cell, 1);
}

static void run_row(const walker *w, double *cells)
{
    int lanes = w->row.lanes;
    if (w->along.count > 0 && w->job.strides[w->along.items[0]] == 0) {
        reduce_row(w, tl_formula_evaluate(&w->row, w->formula), cells);
        return;
    }
    for (int lane = 0; (w->job.reducer || w->job.expr->uses_reduced) && lane < lanes; lane++)
        w->held[lane] = cells[w->offsets[lane]];
    const double *values = tl_formula_evaluate(&w->row, w->formula);
    if (w->job.reducer) {
        tl_row_combine(w->job.reducer, w->row.scope->noise != NULL, w->held, values, w->held,
                       lanes);
        values = w->held;
    }
    for (int lane = 0; lane < lanes; lane++)
        cells[w->offsets[lane]] = values[lane];
}

/* Steps the outer indices like an odometer. False once they are all back at 0. */
static bool advance(const walker *w, int64_t *cell)
{
    for (int i = w->outer.count - 1; i >= 0; i--) {
        int index = w->outer.items[i];
        *cell += w->job.strides[index];
        if (++w->row.slots[index] < w->row.scope->positions[index].count)
            return true;
        *cell -= w->row.slots[index] * w->job.strides[index];
        w->row.slots[index] = 0;
    }
    return false;
}

void tl_sweep_run(const tl_node_scope *scope, const tl_sweep *sweep)
{
    tl_arena *arena = scope->arena;
    int index_count = scope->node->index_count;
    walker w = {.job = *sweep,
                .row = {.scope = scope,
                        .lane_slots = TL_NEW(arena, int64_t *, index_count),
                        .slots = TL_NEW(arena, int64_t, index_count)}};
    choose_row(&w);
    for (int i = 0; i < w.along.count; i++)
        w.row.lane_slots[w.along.items[i]] = TL_NEW(arena, int64_t, w.row.capacity);
    for (int index = 0; index < index_count; index++)
        if (sweep->strides[index] != TL_NOT_WALKED && !w.row.lane_slots[index])
            TL_PUSH(arena, w.outer, index);
    w.offsets = TL_NEW(arena, int64_t, w.row.capacity);
    w.row.reduced = w.held = TL_NEW(arena, double, w.row.capacity);
    w.formula = tl_formula_create(&w.row, sweep->expr, sweep->rounding);

    int64_t length = w.along.count ? scope->positions[w.along.items[0]].count : 1;
    for (int64_t start = 0; start < length && !tl_cancelled(scope->cancel);
         start += w.row.capacity) {
        place_row(&w, start);
        int64_t cell = 0;
        do
            run_row(&w, sweep->cells + cell);
        while (advance(&w, &cell) && !tl_cancelled(scope->cancel));
    }
}
