#include "backends/reference/sparse/export.h"

#include <stdlib.h>

static int by_positions(const void *a, const void *b, void *context)
{
    const tl_store *store = context;
    for (int axis = 0; axis < store->rank; axis++) {
        int32_t left = store->columns[axis][*(const int32_t *)a],
                right = store->columns[axis][*(const int32_t *)b];
        if (left != right)
            return left < right ? -1 : 1;
    }
    return 0;
}

static tl_status list_in_order(tl_store *store, const tl_node *node, tl_tensor *sparse,
                               tl_diag *diag)
{
    int32_t *rows = calloc((size_t)store->count + 1, sizeof *rows), count = 0;
    if (!rows)
        return tl_fail_memory(diag);
    for (int32_t row = 0; row < store->count; row++)
        if (tl_store_listed(store, row) != store->background)
            rows[count++] = row;
    qsort_r(rows, (size_t)count, sizeof *rows, by_positions, store);
    bool has_values = !store->is_pattern || store->background != 0;
    tl_status status = tl_tensor_reserve(sparse, node, count, has_values, diag);
    sparse->background = store->background;
    for (int32_t cell = 0; status == TL_OK && cell < count; cell++) {
        for (int axis = 0; axis < store->rank; axis++)
            tl_tensor_axis(sparse, axis)[cell] = store->columns[axis][rows[cell]];
        if (has_values)
            tl_tensor_set(sparse, cell, tl_store_listed(store, rows[cell]));
    }
    free(rows);
    return status;
}

tl_status tl_store_export(tl_store *store, const tl_node *node, tl_tensor *tensor, tl_diag *diag)
{
    if (tensor->is_sparse)
        return store->is_listed ? list_in_order(store, node, tensor, diag)
                                : tl_tensor_list(tensor, &store->dense, node, diag);
    tl_store_fill(store, tensor);
    return TL_OK;
}
