#include "backends/reference/node.h"

#include <math.h>
#include <stdlib.h>

#include "backends/reference/matrix.h"
#include "backends/reference/sweep.h"
#include "support/clock.h"
#include "support/integer.h"
#include "support/pages.h"
#include "support/units.h"

/* Back ends add a longer sum in blocks, so its error grows no further. */
#define LONGEST_PLAIN_SUM 16384.0

/* Nanoseconds, as measured on a Zen 3 core under noise. */
#define OPERATION_TIME 0.6 /* for each unit of an operation's latency, and for a load */
#define ROW_TIME 15.0      /* for each operation, to start a row */
#define MULTIPLY_ADD_TIME 0.15
#define STORE_TIME 2.0
#define LOGSUMEXP_TIME 30.0
#define NODE_TIME 1500.0

enum { STORED_TERMS = 1 << 16 }; /* at a time, while a position is sought */

static double count_positions(const tl_positions *positions, int first, int end)
{
    double count = 1;
    for (int i = first; i < end; i++)
        count = fmin(count * (double)positions[i].count, 1e200);
    return count;
}

/* How many roundings a reduction of that many terms is worth. Like the steps of a random walk,
 * most of them cancel; but those of a product's factors near 1, and those of the reference's own
 * sums in f64, can fall on one side. */
static double roundings_in(const tl_node_scope *scope, double terms)
{
    double walk = 1 + sqrt(fmin(terms, LONGEST_PLAIN_SUM)) / 4;
    switch (scope->node->reducer) {
    case TL_REDUCE_SUM:
        return walk + (scope->dtype == TL_F64 ? terms / 256 : 0);
    case TL_REDUCE_PROD:
        return walk + fmin(terms, scope->dtype == TL_F64 ? INFINITY : LONGEST_PLAIN_SUM) / 32;
    case TL_REDUCE_LOGSUMEXP:
        return walk;
    default:
        return 0;
    }
}

typedef struct {
    const tl_node_scope *scope;
    double *cells, *factors;
    int64_t cell_count;
} job;

/* Where terms cancel, a sum's error follows their size and not its own. */
tl_rounding tl_term_rounding(const tl_node_scope *scope, double terms)
{
    tl_rounding rounding = {0};
    if (scope->noise && terms > 0 && scope->node->reducer == TL_REDUCE_SUM)
        tl_rounding_add(scope->noise, &rounding, roundings_in(scope, terms),
                        tl_numbers_reduced(scope) != TL_REAL_NUMBERS);
    return rounding;
}

/* The error of a logarithm is that of its argument, in absolute terms. */
void tl_perturb_totals(const tl_node_scope *scope, double terms, double *cells, int64_t count)
{
    double roundings = scope->noise && terms > 0 ? roundings_in(scope, terms) : 0;
    if (roundings == 0)
        return;
    bool is_logarithm = scope->node->reducer == TL_REDUCE_LOGSUMEXP;
    tl_rounding own = {0}, of_argument = {0};
    tl_rounding_add(scope->noise, &own, is_logarithm ? 2 : roundings,
                    tl_numbers_reduced(scope) != TL_REAL_NUMBERS);
    tl_rounding_add(scope->noise, &of_argument, roundings + 4, false);
    for (int64_t start = 0; start < count; start += TL_ROW)
        tl_perturb(scope->noise, &own, cells + start, cells + start,
                   (int)fmin(TL_ROW, (double)(count - start)));
    for (int64_t cell = 0; is_logarithm && cell < count; cell++) {
        double factor = 1;
        tl_perturb(scope->noise, &of_argument, &factor, &factor, 1);
        cells[cell] += factor - 1;
    }
}

static void reduce(const job *j, const int64_t *strides)
{
    const tl_node_scope *scope = j->scope;
    const tl_node *node = scope->node;
    double terms = count_positions(scope->positions, node->rank, node->index_count);
    tl_sweep sweep = {node->body, tl_term_rounding(scope, terms), node->reducer, strides, j->cells};
    tl_matrix_shape shape;
    if (tl_matrix_shape_of(node, scope->positions, &shape)) {
        tl_matrix_multiply(scope, shape, sweep.rounding, j->factors, strides, j->cells);
    } else {
        for (int64_t cell = 0; cell < j->cell_count; cell++)
            j->cells[cell] = tl_reducer_identity(node->reducer);
        if (terms > 0)
            tl_sweep_run(scope, &sweep);
    }
    tl_perturb_totals(scope, terms, j->cells, j->cell_count);
}

/* Stores the terms for a stretch of the index at a time, and goes through them in order. */
static void find_positions(const job *j, int64_t *strides)
{
    tl_node_scope scope = *j->scope;
    const tl_node *node = scope.node;
    int64_t count = scope.positions[node->rank].count,
            stretch = tl_min(count, 1 + STORED_TERMS / j->cell_count);
    tl_positions *positions =
        tl_arena_copy(scope.arena, scope.positions, (size_t)node->index_count, sizeof *positions);
    int64_t *items = TL_NEW(scope.arena, int64_t, stretch);
    double *terms = TL_NEW(scope.arena, double, stretch * j->cell_count), *best = j->factors;
    double direction = node->reducer == TL_REDUCE_ARGMAX ? 1 : -1;
    scope.positions = positions;
    scope.arena = tl_arena_scratch(scope.arena);
    strides[node->rank] = j->cell_count;
    for (int64_t cell = 0; cell < j->cell_count; cell++)
        j->cells[cell] = 0, best[cell] = -INFINITY;
    for (int64_t first = 0; first < count && !tl_cancelled(scope.cancel); first += stretch) {
        positions[node->rank] = (tl_positions){tl_min(stretch, count - first), items};
        for (int64_t i = 0; i < stretch; i++)
            items[i] = first + i;
        tl_sweep_run(&scope, &(tl_sweep){.expr = node->body, .strides = strides, .cells = terms});
        tl_arena_release(scope.arena);
        for (int64_t i = 0, at = 0; i < positions[node->rank].count; i++)
            for (int64_t cell = 0; cell < j->cell_count; cell++, at++)
                if (direction * terms[at] > best[cell]) {
                    best[cell] = direction * terms[at];
                    j->cells[cell] = (double)items[i];
                }
    }
}

static tl_status fill_cells(void *context, tl_diag *diag)
{
    const job *j = context;
    const tl_node_scope *scope = j->scope;
    const tl_node *node = scope->node;
    int64_t *strides = TL_NEW(scope->arena, int64_t, node->index_count), stride = 1;
    for (int i = node->rank - 1; i >= 0; stride *= scope->positions[i--].count)
        strides[i] = stride;
    if (tl_reducer_finds_position(node->reducer))
        find_positions(j, strides);
    else if (node->reducer != TL_REDUCE_NONE)
        reduce(j, strides);
    for (int i = node->rank; i < node->index_count; i++)
        strides[i] = TL_NOT_WALKED;
    const tl_expr *last = node->reducer == TL_REDUCE_NONE ? node->body : node->epilogue;
    if (last)
        tl_sweep_run(scope, &(tl_sweep){.expr = last, .strides = strides, .cells = j->cells});
    return tl_cancelled(scope->cancel) ? tl_fail(diag, TL_INTERRUPTED, "interrupted") : TL_OK;
}

static double *allocate(double cells)
{
    return cells < 0x1p48 ? tl_pages_alloc((size_t)cells * sizeof(double)) : NULL;
}

tl_status tl_evaluate_node(const tl_node_scope *scope, tl_view *result, tl_diag *diag)
{
    const tl_node *node = scope->node;
    tl_node_effort effort = tl_effort_of(node, scope->positions);
    job j = {
        .scope = scope, .cells = allocate(effort.cells), .factors = allocate(effort.extra_cells)};
    tl_status status = TL_OK;
    if (j.cells && j.factors)
        j.cell_count = (int64_t)effort.cells;
    else
        status = tl_fail_at(
            diag, TL_ERR_MEMORY, node->span, "out of memory: the reference needs %s for %s",
            tl_show_bytes((effort.cells + effort.extra_cells) * sizeof(double)).text, node->name);
    if (j.cell_count > 0)
        status = tl_arena_guard(scope->arena, fill_cells, &j, diag);
    tl_arena_release(scope->arena);
    free(j.factors);
    result->cells = (tl_tensor){.data = j.cells, .cells = j.cell_count, .type = TL_F64};
    result->numbers =
        node->epilogue ? tl_numbers_of(scope, node->epilogue) : tl_numbers_reduced(scope);
    return status;
}

static double time_of(const tl_expr *expr, double lanes)
{
    if (!expr || expr->op == TL_OP_INDEX)
        return 0;
    double time = OPERATION_TIME * (1 + tl_op_describe(expr->op)->latency) + ROW_TIME / lanes;
    for (int i = 0; i < expr->count; i++)
        time += time_of(expr->args[i], lanes);
    return time;
}

tl_node_effort tl_effort_of(const tl_node *node, const tl_positions *positions)
{
    double cells = count_positions(positions, 0, node->rank);
    double terms = count_positions(positions, node->rank, node->index_count);
    double lanes = fmin(TL_ROW, fmax(1, fmax(cells, terms)));
    tl_node_effort effort = {.nanoseconds =
                                 NODE_TIME + cells * (STORE_TIME + time_of(node->epilogue, lanes)),
                             .cells = cells};
    tl_matrix_shape shape;
    if (tl_matrix_shape_of(node, positions, &shape)) {
        effort.extra_cells = tl_matrix_factor_cells(shape);
        effort.nanoseconds += cells * terms * MULTIPLY_ADD_TIME +
                              effort.extra_cells * (STORE_TIME + time_of(node->body, TL_ROW) / 2);
    } else {
        double combining = node->reducer == TL_REDUCE_LOGSUMEXP ? LOGSUMEXP_TIME : ROW_TIME / lanes;
        effort.extra_cells = tl_reducer_finds_position(node->reducer) ? cells : 0;
        effort.nanoseconds += cells * terms * (time_of(node->body, lanes) + combining);
    }
    return effort;
}

static bool is_exact(const tl_expr *expr)
{
    return expr->is_position || expr->op == TL_OP_CONST ||
           (expr->op == TL_OP_CAST && !tl_expr_is_rounding(expr)) ||
           (expr->tensor && tl_node_is_input(expr->tensor) && !expr->tensor->source);
}

static bool may_jump(const tl_expr *expr)
{
    if (!expr)
        return false;
    bool decides = tl_op_jumps(expr->op) || expr->op == TL_OP_ANGLE || tl_expr_is_rounding(expr) ||
                   expr->op == TL_OP_PAIR;
    for (int i = 0; i < expr->count; i++)
        if ((decides && !is_exact(expr->args[i])) || may_jump(expr->args[i]))
            return true;
    return false;
}

bool tl_node_may_jump(const tl_node *node)
{
    return (tl_reducer_finds_position(node->reducer) && !is_exact(node->body)) ||
           may_jump(node->body) || may_jump(node->epilogue);
}
