/* The cells that a file or a generator lists, on their way to a tensor. */
#pragma once

#include "frontend/data/data.h"

#define TL_MAX_LISTED ((int64_t)UINT32_MAX) /* cells in a list, and positions on its axes */

/* All zero but for its first two fields is an empty one. */
typedef struct {
    int rank;
    bool has_values; /* else each is 1 */
    int64_t count, capacity;
    uint32_t *records; /* each cell's positions; then, if there are values, the number of its own */
    double *values;    /* in the order in which they were added */
} tl_cell_list;

static inline int tl_cells_width(const tl_cell_list *cells)
{
    return cells->rank + cells->has_values;
}

static inline uint32_t *tl_cells_at(const tl_cell_list *cells, int64_t cell)
{
    return cells->records + cell * tl_cells_width(cells);
}

static inline double tl_cells_value(const tl_cell_list *cells, int64_t cell)
{
    return cells->has_values ? cells->values[tl_cells_at(cells, cell)[cells->rank]] : 1;
}

/* Add no value after tl_cells_merge or tl_cells_keep_facts. */
tl_status tl_cells_add(tl_cell_list *cells, const uint32_t *positions, double value, tl_diag *diag);
void tl_cells_free(tl_cell_list *cells); /* leaves an empty one */

/* The cells so far get the value 1. */
tl_status tl_cells_give_values(tl_cell_list *cells, tl_diag *diag);

/* Keeps the cells of 0.5 or more, and drops the values. */
void tl_cells_keep_facts(tl_cell_list *cells);

/* By position, with the first axis slowest. Cells at one position stay in their order. */
tl_status tl_cells_sort(tl_cell_list *cells, tl_diag *diag);

/* Makes one cell of the sorted ones at each position. Their values are added, or else must be
 * equal in that type: the result is then the number of the first value that is not, or -1. */
int64_t tl_cells_merge(tl_cell_list *cells, bool adds, tl_type type);

/* For each axis of the node, the positions at which a cell is listed. */
tl_status tl_cells_count_distinct(const tl_cell_list *cells, const tl_node *node, double *distinct,
                                  tl_diag *diag);

/* Stores merged cells in the node's tensor, which is allocated if it is dense. */
tl_status tl_cells_store(const tl_cell_list *cells, double background, const tl_node *node,
                         tl_sink *sink, tl_diag *diag);

/* Lists that many different cells of the node at random, in order, with no values. */
tl_status tl_draw_cells(tl_cell_list *cells, const tl_node *node, uint64_t seed, double count,
                        tl_diag *diag);

/* Lists the cells to which tl_fill_random's TL_BERNOULLI gives 1. */
tl_status tl_draw_bernoulli(tl_cell_list *cells, const tl_node *node, uint64_t seed, double chance,
                            tl_diag *diag);

/* Steps to the node's next cell. */
static inline void tl_next_cell(const tl_node *node, uint32_t *positions)
{
    for (int axis = node->rank - 1; axis >= 0; positions[axis--] = 0)
        if (++positions[axis] < node->indices[axis].extent)
            return;
}
