/* The cells of one tensor: all of them, or those that are *listed*, in the order of their arrival,
 * with a background for the others. Whatever finds listed cells is built when it is first needed.
 */
#pragma once

#include "backends/reference/sparse/allowance.h"
#include "ir/tensor.h"

enum { TL_NO_ROW = -1, TL_MAX_LISTED_RANK = 64 };

/* A set of cells' places in the list, which are its *rows*. */
typedef struct {
    int32_t last, count;
} tl_row_group;

/* The rows that agree on some axes. */
typedef struct tl_grouping {
    uint64_t axes;
    struct tl_store *keys;
    tl_row_group *groups; /* by the row of their key */
    int32_t *earlier;     /* by row: the one before it in its group, or TL_NO_ROW */
    int32_t grouped, row_capacity, group_capacity;
    struct tl_grouping *next;
} tl_grouping;

/* One of the three, whichever is worth its memory. */
typedef struct {
    uint64_t *bits; /* by cell */
    int32_t *rows;  /* by cell; 1 + the row */
    struct tl_hash_slot *slots;
    int shift;
    int64_t capacity, known; /* rows */
    double bytes;
} tl_cell_finder;

/* All zero is an empty one. */
typedef struct tl_store {
    tl_allowance *allowance;
    double bytes;
    int rank;
    const tl_index *axes;
    double cells;
    tl_tensor dense;  /* has no data if the cells are listed */
    bool is_borrowed; /* that data, or the columns */

    bool is_listed;
    double background;
    bool is_pattern; /* it has no `values`: each listed cell is 1 - background */
    bool has_marks, wants_rows;
    int32_t count, capacity;
    int32_t **columns; /* by axis */
    double *values;
    double *marks; /* for its writer; 0 in a new row */
    tl_cell_finder finder;
    tl_grouping *groupings;
} tl_store;

/* Lists no cell yet. The axes must outlast it. */
void tl_store_init(tl_store *store, tl_allowance *allowance, const tl_index *axes, int rank,
                   double background, bool is_pattern);

/* Of a tensor of either kind, which must outlast it. */
void tl_store_borrow(tl_store *store, tl_allowance *allowance, const tl_node *node,
                     const tl_tensor *tensor);

/* Takes over a dense tensor, whose memory the allowance has granted. */
void tl_store_adopt(tl_store *store, tl_allowance *allowance, const tl_node *node, tl_tensor dense);

/* Holds every cell if few are the background, and lists them if most are 0, 1 or infinite. */
void tl_store_choose_form(tl_store *store);

void tl_store_clear(tl_store *store); /* of listed cells that are its own */
void tl_store_release(tl_store *store);

/* The cell's row, or TL_NO_ROW. A pattern may give any row, unless it `wants_rows`. */
int32_t tl_store_find(tl_store *store, const int32_t *cell);

/* Lists a cell that tl_store_find has just missed. TL_NO_ROW if the allowance is spent. */
int32_t tl_store_add(tl_store *store, const int32_t *cell, double value);

double tl_store_get(tl_store *store, const int32_t *cell);

static inline double tl_store_listed(const tl_store *store, int32_t row)
{
    return store->is_pattern ? 1 - store->background : store->values[row];
}

/* Those of all its cells, or of the listed ones; none of a pattern. */
static inline tl_tensor tl_store_values(const tl_store *store)
{
    if (!store->is_listed)
        return store->dense;
    return (tl_tensor){
        .data = store->values, .cells = store->is_pattern ? 0 : store->count, .type = TL_F64};
}

void tl_store_fill(const tl_store *store, const tl_tensor *dense);

static inline void tl_store_cell(const tl_store *store, int32_t row, int32_t *cell)
{
    for (int axis = 0; axis < store->rank; axis++)
        cell[axis] = store->columns[axis][row];
}

/* Steps through all cells in row-major order. False once they are back at 0. */
bool tl_advance_cell(const tl_index *axes, int rank, int32_t *cell);

/* The rows whose positions on those axes are the key's, which has one for each of them. */
tl_row_group tl_store_group(tl_store *store, uint64_t axes, const int32_t *key,
                            const tl_grouping **grouping);

/* realloc, on the store's account. `array` points to the pointer. False if the allowance is spent.
 */
bool tl_store_resize(tl_store *store, void *array, size_t item_size, int64_t from, int64_t to);
