/* To spread the cost of walking a formula, each walk does a row of positions of one index. */
#include "backends/reference/evaluate.h"

#include <stdlib.h>

#include "backends/reference/total.h"
#include "support/clock.h"
#include "support/integer.h"
#include "support/units.h"

enum { ROW = 64 };

typedef struct {
    const int64_t *sampled; /* the position in each slot, or NULL if they are the same */
    int64_t count, slot;
} cursor;

typedef struct {
    tl_evaluation *evaluation;
    tl_arena *arena;
    const tl_node *node;
    const tl_rounding *rounding;
    cursor *cursors; /* by index, and a spare one to be the row of a node that has none */
    int row;         /* the index whose cursor stands for a row of slots */
    const tl_estimate *reduced;
} walker;

static int64_t position_of(const cursor *c, int lane)
{
    return c->sampled ? c->sampled[c->slot + lane] : c->slot + lane;
}

static void evaluate_row(const walker *w, const tl_rounding *rounding, const tl_expr *expr,
                         int lanes, tl_estimate *out);

/* Where a load's cells are: base + offsets[lane], or nowhere if either is negative. */
typedef struct {
    int64_t base, offsets[ROW];
} address;

static void add_offset(int64_t *offset, int64_t slot, int64_t count, int64_t stride)
{
    *offset = *offset < 0 || slot < 0 || slot >= count ? -1 : *offset + slot * stride;
}

static void add_computed_axis(const walker *w, const tl_expr *subscript, int64_t count,
                              int64_t stride, int lanes, address *at)
{
    tl_estimate positions[ROW];
    evaluate_row(w, NULL, subscript, lanes, positions);
    for (int lane = 0; lane < lanes; lane++) {
        double position = positions[lane].value;
        bool is_inside = position >= 0 && position < (double)count;
        add_offset(&at->offsets[lane], is_inside ? (int64_t)position : -1, count, stride);
    }
}

static void locate(const walker *w, const tl_expr *load, int lanes, address *at)
{
    const tl_node *tensor = load->tensor;
    const int64_t *counts = w->evaluation->sample->grids[tensor->id].counts;
    at->base = 0;
    for (int lane = 0; lane < lanes; lane++)
        at->offsets[lane] = 0;
    int64_t stride = 1;
    for (int axis = tensor->rank - 1; axis >= 0; stride *= counts[axis--]) {
        const tl_expr *subscript = load->args[axis];
        int64_t count = counts[axis];
        if (subscript->op != TL_OP_INDEX) {
            add_computed_axis(w, subscript, count, stride, lanes, at);
            continue;
        }
        /* A sampled axis is read only by an index that is sampled in the same order. */
        cursor c = w->cursors[subscript->index];
        if (count < tensor->indices[axis].extent)
            c.sampled = NULL;
        if (subscript->index != w->row)
            add_offset(&at->base, position_of(&c, 0), count, stride);
        else
            for (int lane = 0; lane < lanes; lane++)
                add_offset(&at->offsets[lane], position_of(&c, lane), count, stride);
    }
}

static void load_row(const walker *w, const tl_expr *load, int lanes, tl_estimate *out)
{
    address at;
    locate(w, load, lanes, &at);
    const tl_node *tensor = load->tensor;
    const tl_cells *cells = &w->evaluation->cells[tensor->id];
    const tl_tensor *input =
        tl_node_is_input(tensor) ? &w->evaluation->inputs->items[tensor->position] : NULL;
    for (int lane = 0; lane < lanes; lane++) {
        int64_t cell = at.base + at.offsets[lane];
        if (at.base < 0 || at.offsets[lane] < 0)
            out[lane] = tl_estimate_exact(0);
        else if (input)
            out[lane] = tl_estimate_exact(tl_tensor_get(input, cell));
        else if (cells->doubts)
            out[lane] = (tl_estimate){cells->values[cell], cells->doubts[cell]};
        else
            out[lane] = tl_estimate_exact(cells->values[cell]);
    }
}

static void choose_row(const walker *w, const tl_rounding *rounding, const tl_expr *expr, int lanes,
                       tl_estimate *out)
{
    tl_estimate a[ROW], b[ROW];
    evaluate_row(w, rounding, expr->args[0], lanes, out);
    evaluate_row(w, rounding, expr->args[1], lanes, a);
    evaluate_row(w, rounding, expr->args[2], lanes, b);
    for (int lane = 0; lane < lanes; lane++)
        out[lane] = tl_estimate_if(rounding, out[lane], a[lane], b[lane]);
}

static void apply_row(const walker *w, const tl_rounding *rounding, const tl_expr *expr, int lanes,
                      tl_estimate *out)
{
    tl_estimate next[ROW];
    evaluate_row(w, rounding, expr->args[0], lanes, out);
    if (expr->count == 1)
        tl_estimate_apply(rounding, expr->op, out, out, lanes);
    for (int i = 1; i < expr->count; i++) {
        evaluate_row(w, rounding, expr->args[i], lanes, next);
        tl_estimate_apply(rounding, expr->op, out, next, lanes);
    }
}

static void evaluate_row(const walker *w, const tl_rounding *rounding, const tl_expr *expr,
                         int lanes, tl_estimate *out)
{
    if (lanes > 1 && !expr->uses_reduced && !tl_expr_uses_index(expr, w->row)) {
        evaluate_row(w, rounding, expr, 1, out);
        for (int lane = 1; lane < lanes; lane++)
            out[lane] = out[0];
        return;
    }
    switch (expr->op) {
    case TL_OP_CONST:
        out[0] = tl_estimate_constant(rounding, expr->value);
        break;
    case TL_OP_INDEX:
        for (int lane = 0; lane < lanes; lane++)
            out[lane] =
                tl_estimate_constant(rounding, (double)position_of(&w->cursors[expr->index], lane));
        break;
    case TL_OP_REDUCED:
        for (int lane = 0; lane < lanes; lane++)
            out[lane] = w->reduced[lane];
        break;
    case TL_OP_LOAD:
        load_row(w, expr, lanes, out);
        break;
    case TL_OP_IF:
        choose_row(w, rounding, expr, lanes, out);
        break;
    default:
        apply_row(w, rounding, expr, lanes, out);
    }
}

/* Steps indices first..end-1 like an odometer. False once they are all back at 0. */
static bool advance(const walker *w, int first, int end)
{
    for (int i = end - 1; i >= first; i--) {
        cursor *c = &w->cursors[i];
        c->slot += i == w->row ? ROW : 1;
        if (c->slot < c->count)
            return !tl_cancelled(w->evaluation->cancel);
        c->slot = 0;
    }
    return false;
}

static int row_length(const walker *w)
{
    return (int)tl_min(ROW, w->cursors[w->row].count - w->cursors[w->row].slot);
}

/* One cell, or a row of them if the row's index is free. */
static void reduce_cells(walker *w, int cell_count, tl_estimate *out)
{
    const tl_node *node = w->node;
    double term_count = tl_node_volume(node, node->rank, node->index_count);
    double inner_terms = w->evaluation->sample->grids[node->id].inner_terms;
    tl_total totals[ROW];
    tl_estimate row[ROW];
    for (int i = 0; i < cell_count; i++)
        totals[i] = tl_total_start(node->reducer);
    for (bool more = term_count > 0; more; more = advance(w, node->rank, node->index_count)) {
        int lanes = row_length(w);
        evaluate_row(w, w->rounding, node->body, lanes, row);
        tl_total_add(w->rounding, node->reducer, totals, w->row < node->rank, row, lanes);
    }
    for (int i = 0; i < cell_count; i++)
        row[i] = out[i] =
            tl_total_finish(w->rounding, node->reducer, &totals[i], term_count, inner_terms);
    w->reduced = row;
    if (node->epilogue)
        evaluate_row(w, w->rounding, node->epilogue, cell_count, out);
    w->reduced = NULL;
}

static void fill_cells(walker *w, const tl_cells *cells)
{
    const tl_node *node = w->node;
    do {
        int64_t cell = 0, step = 0;
        for (int axis = 0; axis < node->rank; axis++) {
            cell = cell * w->cursors[axis].count + w->cursors[axis].slot;
            step = axis == w->row ? 1 : step * w->cursors[axis].count;
        }
        int lanes = w->row < node->rank ? row_length(w) : 1;
        tl_estimate row[ROW];
        if (node->reducer == TL_REDUCE_NONE)
            evaluate_row(w, w->rounding, node->body, lanes, row);
        else
            reduce_cells(w, lanes, row);
        for (int lane = 0; lane < lanes; lane++, cell += step) {
            cells->values[cell] = row[lane].value;
            if (cells->doubts)
                cells->doubts[cell] = row[lane].doubt;
        }
    } while (advance(w, 0, node->rank));
}

typedef struct {
    int index, strided_loads;
} stride_count;

static void count_strided(const tl_expr *load, void *context)
{
    stride_count *count = context;
    for (int axis = 0; axis + 1 < load->count; axis++)
        count->strided_loads += tl_expr_uses_index(load->args[axis], count->index);
}

/* A long index, and if possible one along which cells are neighbours. */
static int choose_row_index(const tl_node *node, const int64_t *counts)
{
    int best = node->index_count;
    double best_score = 0;
    for (int i = 0; i < node->index_count; i++) {
        stride_count count = {.index = i};
        tl_expr_visit_loads(node->body, count_strided, &count);
        double score = (double)tl_min(counts[i], ROW) / (1 + count.strided_loads);
        if (score >= best_score) {
            best = i;
            best_score = score;
        }
    }
    return best;
}

static void set_cursors(walker *w, const int64_t *counts)
{
    const tl_node *node = w->node;
    w->cursors = TL_NEW(w->arena, cursor, node->index_count + 1);
    for (int i = 0; i < node->index_count; i++) {
        int64_t extent = node->indices[i].extent;
        int64_t *sampled = counts[i] < extent ? TL_NEW(w->arena, int64_t, counts[i]) : NULL;
        for (int64_t slot = 0; sampled && slot < counts[i]; slot++)
            sampled[slot] = tl_sample_position(w->evaluation->sample, extent, counts[i], slot);
        w->cursors[i] = (cursor){sampled, counts[i], 0};
    }
    w->row = choose_row_index(node, counts);
}

static void free_cells(tl_cells *cells)
{
    free(cells->values);
    free(cells->doubts);
    *cells = (tl_cells){0};
}

static tl_status allocate_cells(const tl_evaluation *evaluation, const tl_node *node, double count,
                                tl_diag *diag)
{
    tl_cells *cells = &evaluation->cells[node->id];
    if (count < 0x1p48) {
        cells->values = malloc(((size_t)count + 1) * sizeof(double));
        if (evaluation->estimates_errors)
            cells->doubts = malloc(((size_t)count + 1) * sizeof(tl_doubt));
    }
    if (cells->values && (cells->doubts || !evaluation->estimates_errors))
        return TL_OK;
    return tl_fail_at(diag, TL_ERR_MEMORY, node->span,
                      "out of memory: the reference needs %s for %s",
                      tl_show_bytes(count * sizeof(double)).text, node->name);
}

static tl_status evaluate_node(walker *w, const tl_node *node, tl_diag *diag)
{
    const tl_evaluation *evaluation = w->evaluation;
    const tl_grid *grids = evaluation->sample->grids, *grid = &grids[node->id];
    TL_TRY(allocate_cells(evaluation, node, grid->cells, diag));
    w->node = node;
    set_cursors(w, grid->counts);
    if (grid->cells > 0)
        fill_cells(w, &evaluation->cells[node->id]);
    tl_arena_release(w->arena);
    for (int i = 0; i < node->operands.count; i++)
        if (grids[node->operands.items[i]->id].last_reader == node->position)
            free_cells(&evaluation->cells[node->operands.items[i]->id]);
    return tl_cancelled(evaluation->cancel) ? tl_fail(diag, TL_INTERRUPTED, "interrupted") : TL_OK;
}

static tl_status evaluate_nodes(void *context, tl_diag *diag)
{
    walker w = *(walker *)context;
    const tl_evaluation *evaluation = w.evaluation;
    const tl_graph *graph = evaluation->sample->graph;
    tl_rounding operands = tl_rounding_of_operands(graph->dtype);
    tl_rounding values = tl_rounding_of_values(graph->dtype);
    w.rounding = evaluation->estimates_errors ? &values : NULL;
    for (int i = 0; i < graph->nodes.count; i++) {
        const tl_grid *grid = &evaluation->sample->grids[graph->nodes.items[i]->id];
        /* The optimizer may make any product that reaches a sum part of a contraction. */
        values.factors = tl_dtype_is_narrow(graph->dtype) && grid->feeds_sum ? &operands : NULL;
        double start = tl_now();
        if (grid->is_needed)
            TL_TRY(evaluate_node(&w, graph->nodes.items[i], diag));
        if (evaluation->node_seconds)
            evaluation->node_seconds[i] = tl_now() - start;
    }
    return TL_OK;
}

tl_status tl_evaluate(tl_evaluation *evaluation, tl_diag *diag)
{
    evaluation->cells = calloc((size_t)evaluation->sample->graph->id_count + 1, sizeof(tl_cells));
    if (!evaluation->cells)
        return tl_fail_memory(diag);
    tl_arena arena = {0};
    tl_status status = tl_arena_guard(&arena, evaluate_nodes,
                                      &(walker){.evaluation = evaluation, .arena = &arena}, diag);
    tl_arena_release(&arena);
    return status;
}

void tl_evaluation_release(tl_evaluation *evaluation)
{
    for (int id = 0; evaluation->cells && id < evaluation->sample->graph->id_count; id++)
        free_cells(&evaluation->cells[id]);
    free(evaluation->cells);
    evaluation->cells = NULL;
}
