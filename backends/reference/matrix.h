/* A sum of two factors whose values are each used many times. The reference writes both out as
 * matrices and multiplies those, which is ten times as fast as a sweep. */
#pragma once

#include "backends/reference/scope.h"

typedef struct {
    double batch, rows, columns, terms;
} tl_matrix_shape;

/* False if the node, over that many positions of each index, is no such sum. */
bool tl_matrix_shape_of(const tl_node *node, const tl_positions *positions, tl_matrix_shape *shape);

static inline double tl_matrix_factor_cells(tl_matrix_shape shape)
{
    return shape.batch * (shape.rows + shape.columns) * shape.terms;
}

/* Stores the sums in `cells`, by the strides of the free indices. `factors` has room for
 * tl_matrix_factor_cells, and `terms` is the rounding of each product. */
void tl_matrix_multiply(const tl_node_scope *scope, tl_matrix_shape shape, tl_rounding terms,
                        double *factors, const int64_t *strides, double *cells);
