#include "ir/tensor.h"

#include <stdlib.h>
#include <string.h>

#include "support/integer.h"
#include "support/pages.h"
#include "support/units.h"

static tl_tensor empty_list(const tl_node *node)
{
    return (tl_tensor){
        .type = node->type, .is_sparse = true, .rank = node->rank, .background = node->background};
}

tl_status tl_tensor_reserve(tl_tensor *tensor, const tl_node *node, int64_t cells, bool has_values,
                            tl_diag *diag)
{
    tl_tensor_free(tensor);
    *tensor = empty_list(node);
    tensor->positions = tl_pages_alloc((size_t)(cells * node->rank) * sizeof(int32_t));
    if (has_values)
        tensor->data = tl_pages_alloc((size_t)(cells * tl_type_size(node->type)));
    if (!tensor->positions || (has_values && !tensor->data))
        return tl_fail_at(diag, TL_ERR_MEMORY, node->span, "out of memory: %s lists %lld cells",
                          node->name, (long long)cells);
    tensor->cells = cells;
    return TL_OK;
}

void tl_tensor_free(tl_tensor *tensor)
{
    free(tensor->data);
    free(tensor->positions);
    *tensor = (tl_tensor){0};
}

tl_status tl_tensor_alloc(tl_tensor *dense, const tl_node *node, tl_diag *diag)
{
    double cells = tl_node_cells(node), bytes = cells * tl_type_size(node->type);
    void *data = bytes < 0x1p53 ? tl_pages_alloc((size_t)bytes) : NULL;
    if (!data)
        return tl_fail_at(diag, TL_ERR_MEMORY, node->span, "out of memory: %s needs %s", node->name,
                          tl_show_bytes(bytes).text);
    *dense = (tl_tensor){.data = data, .cells = (int64_t)cells, .type = node->type};
    return TL_OK;
}

/* Sets one cell, and doubles the part that is set until it is all. */
void tl_tensor_set_all(const tl_tensor *dense, double value)
{
    enum { MOST_COPIED = 1 << 14 }; /* bytes, which then stay in the cache */
    int64_t bytes = (int64_t)tl_tensor_bytes(dense);
    if (bytes > 0)
        tl_tensor_set(dense, 0, value);
    for (int64_t done = tl_type_size(dense->type), part; done < bytes; done += part) {
        part = tl_min(tl_min(done, MOST_COPIED), bytes - done);
        memcpy((char *)dense->data + done, dense->data, (size_t)part);
    }
}

tl_status tl_tensor_list(tl_tensor *sparse, const tl_tensor *dense, const tl_node *node,
                         tl_diag *diag)
{
    double background = sparse->background;
    int64_t count = 0;
    for (int64_t cell = 0; cell < dense->cells; cell++)
        count += tl_tensor_get(dense, cell) != background;
    TL_TRY(tl_tensor_reserve(sparse, node, count, true, diag));
    sparse->background = background;
    for (int64_t cell = 0, listed = 0; cell < dense->cells; cell++) {
        if (tl_tensor_get(dense, cell) == background)
            continue;
        int64_t rest = cell;
        for (int axis = node->rank - 1; axis >= 0; rest /= node->indices[axis--].extent)
            tl_tensor_axis(sparse, axis)[listed] = (int32_t)(rest % node->indices[axis].extent);
        tl_tensor_set(sparse, listed++, tl_tensor_get(dense, cell));
    }
    return TL_OK;
}

void tl_tensor_fill(const tl_tensor *dense, const tl_tensor *sparse, const tl_node *node)
{
    tl_tensor_set_all(dense, sparse->background);
    for (int64_t cell = 0; cell < sparse->cells; cell++) {
        int64_t offset = 0;
        for (int axis = 0; axis < node->rank; axis++)
            offset = offset * node->indices[axis].extent + tl_tensor_axis(sparse, axis)[cell];
        tl_tensor_set(dense, offset, tl_tensor_listed(sparse, cell));
    }
}

tl_status tl_tensors_alloc(tl_tensors *tensors, const tl_node_list *nodes, tl_diag *diag)
{
    *tensors = (tl_tensors){.items = calloc((size_t)nodes->count + 1, sizeof(tl_tensor))};
    if (!tensors->items)
        return tl_fail_memory(diag);
    for (int i = 0; i < nodes->count; i++) {
        const tl_node *node = nodes->items[i];
        tensors->items[i] = empty_list(node);
        tl_status status =
            node->is_sparse ? TL_OK : tl_tensor_alloc(&tensors->items[i], node, diag);
        if (status != TL_OK) {
            tl_tensors_free(tensors);
            return status;
        }
        tensors->count++;
    }
    return TL_OK;
}

void tl_tensors_free(tl_tensors *tensors)
{
    for (int i = 0; i < tensors->count; i++)
        tl_tensor_free(&tensors->items[i]);
    free(tensors->items);
    *tensors = (tl_tensors){0};
}
