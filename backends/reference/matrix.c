#include "backends/reference/matrix.h"

#include <string.h>

#include "backends/reference/sweep.h"
#include "support/clock.h"
#include "support/integer.h"

enum {
    MIN_SIDE = 4,
    TILE_ROWS = 3,
    TILE_COLUMNS = 4,
    PANEL_CELLS = 1 << 14, /* of the second factor, which stay in cache for all rows */
};

typedef enum { BATCH, ROW, COLUMN, TERM } role;

static role role_of(const tl_node *node, int index)
{
    if (index >= node->rank)
        return TERM;
    if (!tl_expr_uses_index(node->body->args[1], index))
        return ROW;
    return tl_expr_uses_index(node->body->args[0], index) ? BATCH : COLUMN;
}

bool tl_matrix_shape_of(const tl_node *node, const tl_positions *positions, tl_matrix_shape *shape)
{
    if (node->reducer != TL_REDUCE_SUM || node->body->op != TL_OP_MUL || node->body->count != 2)
        return false;
    double sizes[] = {1, 1, 1, 1};
    for (int i = 0; i < node->index_count; i++)
        sizes[role_of(node, i)] *= (double)positions[i].count;
    *shape = (tl_matrix_shape){sizes[BATCH], sizes[ROW], sizes[COLUMN], sizes[TERM]};
    return shape->rows >= MIN_SIDE && shape->columns >= MIN_SIDE && shape->terms >= MIN_SIDE;
}

/* As a batch of matrices whose rows, one for each position of `side`, hold the terms. */
static void write_factor(const tl_node_scope *scope, role side, tl_rounding rounding, double *cells)
{
    const tl_node *node = scope->node;
    int64_t *strides = TL_NEW(scope->arena, int64_t, node->index_count), stride = 1;
    for (int i = 0; i < node->index_count; i++)
        strides[i] = TL_NOT_WALKED;
    const role innermost_first[] = {TERM, side, BATCH};
    for (int r = 0; r < TL_COUNT(innermost_first); r++)
        for (int i = node->index_count - 1; i >= 0; i--)
            if (role_of(node, i) == innermost_first[r]) {
                strides[i] = stride;
                stride *= scope->positions[i].count;
            }
    if (scope->has_narrow_products)
        tl_rounding_add_narrow(scope->noise, &rounding);
    tl_sweep_run(scope, &(tl_sweep){.expr = node->body->args[side == COLUMN],
                                    .rounding = rounding,
                                    .strides = strides,
                                    .cells = cells});
}

/* Where in the result each position of that role lies. */
static const int64_t *list_offsets(const tl_node_scope *scope, role wanted, double count,
                                   const int64_t *strides)
{
    int64_t *offsets = TL_NEW(scope->arena, int64_t, count), listed = 1;
    for (int i = scope->node->rank - 1; i >= 0; i--) {
        if (role_of(scope->node, i) != wanted)
            continue;
        for (int64_t at = listed; at < listed * scope->positions[i].count; at++)
            offsets[at] = offsets[at - listed] + strides[i];
        listed *= scope->positions[i].count;
    }
    return offsets;
}

typedef double two_terms __attribute__((vector_size(2 * sizeof(double))));

static two_terms load_two(const double *terms)
{
    two_terms loaded;
    memcpy(&loaded, terms, sizeof loaded);
    return loaded;
}

static void multiply_tile(const double *const a[TILE_ROWS], const double *const b[TILE_COLUMNS],
                          int64_t terms, double out[TILE_ROWS][TILE_COLUMNS])
{
    two_terms sums[TILE_ROWS][TILE_COLUMNS] = {0};
    for (int64_t k = 0; k + 1 < terms; k += 2)
        for (int j = 0; j < TILE_COLUMNS; j++)
            for (int i = 0; i < TILE_ROWS; i++)
                sums[i][j] += load_two(a[i] + k) * load_two(b[j] + k);
    for (int i = 0; i < TILE_ROWS; i++)
        for (int j = 0; j < TILE_COLUMNS; j++)
            out[i][j] =
                sums[i][j][0] + sums[i][j][1] + (terms % 2 ? a[i][terms - 1] * b[j][terms - 1] : 0);
}

/* One factor of one product in the batch. */
typedef struct {
    const double *cells;
    const int64_t *offsets;
    int64_t count;
} factor;

/* A tile that reaches past the edge repeats the last row or column. */
static void multiply_at(factor a, factor b, int64_t row, int64_t column, int64_t terms,
                        double *result)
{
    int64_t rows[TILE_ROWS], columns[TILE_COLUMNS];
    const double *left[TILE_ROWS], *right[TILE_COLUMNS];
    double sums[TILE_ROWS][TILE_COLUMNS];
    for (int i = 0; i < TILE_ROWS; i++) {
        rows[i] = tl_min(row + i, a.count - 1);
        left[i] = a.cells + rows[i] * terms;
    }
    for (int j = 0; j < TILE_COLUMNS; j++) {
        columns[j] = tl_min(column + j, b.count - 1);
        right[j] = b.cells + columns[j] * terms;
    }
    multiply_tile(left, right, terms, sums);
    for (int i = 0; i < TILE_ROWS; i++)
        for (int j = 0; j < TILE_COLUMNS; j++)
            result[a.offsets[rows[i]] + b.offsets[columns[j]]] = sums[i][j];
}

static void multiply(factor a, factor b, int64_t terms, const atomic_bool *cancel, double *result)
{
    int64_t width = tl_round_up(tl_ceil_div(PANEL_CELLS, terms), TILE_COLUMNS);
    for (int64_t panel = 0; panel < b.count && !tl_cancelled(cancel); panel += width)
        for (int64_t row = 0; row < a.count; row += TILE_ROWS)
            for (int64_t column = panel; column < tl_min(panel + width, b.count);
                 column += TILE_COLUMNS)
                multiply_at(a, b, row, column, terms, result);
}

void tl_matrix_multiply(const tl_node_scope *scope, tl_matrix_shape shape, tl_rounding terms,
                        double *factors, const int64_t *strides, double *cells)
{
    int64_t batch = (int64_t)shape.batch, length = (int64_t)shape.terms;
    double *second = factors + (int64_t)(shape.batch * shape.rows * shape.terms);
    write_factor(scope, ROW, terms, factors);
    write_factor(scope, COLUMN, (tl_rounding){0}, second);
    factor a = {factors, list_offsets(scope, ROW, shape.rows, strides), (int64_t)shape.rows};
    factor b = {second, list_offsets(scope, COLUMN, shape.columns, strides),
                (int64_t)shape.columns};
    const int64_t *starts = list_offsets(scope, BATCH, shape.batch, strides);
    for (int64_t i = 0; i < batch; i++, a.cells += a.count * length, b.cells += b.count * length)
        multiply(a, b, length, scope->cancel, cells + starts[i]);
}
