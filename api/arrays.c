#include "api/arrays.h"

#include <inttypes.h>
#include <stdlib.h>

#include "api/look_ups.h"
#include "api/strides.h"
#include "support/pages.h"

static tl_element_type element_type_of(const tl_node *node)
{
    if (node->holds_complex)
        return node->type == TL_F64 ? TL_COMPLEX128 : TL_COMPLEX64;
    return node->type == TL_I64 ? TL_INT64 : node->type == TL_F64 ? TL_FLOAT64 : TL_FLOAT32;
}

/* A node has the parts of a complex cell on one more axis, which its array lacks. */
static tl_array describe(tl_graph *graph, const tl_node *node)
{
    int rank = tl_node_own_rank(node);
    int64_t *shape = TL_NEW(&graph->arena, int64_t, rank);
    for (int axis = 0; axis < rank; axis++)
        shape[axis] = node->indices[axis].extent;
    double cells = tl_node_volume(node, 0, rank);
    bool is_input = tl_node_is_input(node), is_look_up = is_input && node->type == TL_I64;
    size_t part_size = (size_t)(is_look_up ? tl_real_size(graph) : tl_type_size(node->type));
    return (tl_array){node->name,
                      rank,
                      shape,
                      cells > 0x1p53 ? INT64_MAX : (int64_t)cells,
                      node->holds_complex ? 2 * part_size : part_size,
                      .is_look_up = is_look_up,
                      .is_whole = !is_input && node->type == TL_I64,
                      .type = element_type_of(node),
                      .is_relation = is_input && node->is_boolean,
                      .is_sparse = node->is_sparse,
                      .background = is_input && node->is_sparse ? node->background : 0};
}

static tl_tensor dense_tensor(const tl_node *node, void *data)
{
    double cells = tl_node_cells(node);
    return (tl_tensor){data, cells > 0x1p62 ? INT64_MAX : (int64_t)cells, .type = node->type};
}

void tl_arrays_describe(tl_array_list *list, tl_graph *graph, const tl_node_list *nodes)
{
    *list = (tl_array_list){.arrays = TL_NEW(&graph->arena, tl_array, nodes->count),
                            .stores = TL_NEW(&graph->arena, tl_array_store, nodes->count),
                            .nodes = nodes,
                            .real_size = (size_t)tl_real_size(graph)};
    list->tensors = (tl_tensors){TL_NEW(&graph->arena, tl_tensor, nodes->count), nodes->count};
    for (int i = 0; i < nodes->count; i++) {
        list->arrays[i] = describe(graph, nodes->items[i]);
        list->tensors.items[i] = dense_tensor(nodes->items[i], NULL);
        list->stores[i].strides = TL_NEW(&graph->arena, int64_t, nodes->items[i]->rank);
    }
}

void tl_arrays_free(const tl_array_list *list)
{
    for (int i = 0; i < list->tensors.count; i++) {
        free(list->stores[i].whole);
        free(list->stores[i].reals);
        free(list->stores[i].packed);
    }
}

static size_t bytes_of(const tl_array *array)
{
    return (size_t)array->cells * array->cell_size;
}

static tl_status provide(void **buffer, size_t bytes, tl_diag *diag)
{
    *buffer = *buffer ? *buffer : tl_pages_alloc(bytes);
    return *buffer ? TL_OK : tl_fail_memory(diag);
}

static void point_at(tl_array_list *list, int number, const tl_array *array, void *data)
{
    tl_tensor *tensor = &list->tensors.items[number];
    if (tensor->is_sparse && !tl_node_is_input(list->nodes->items[number]))
        tl_tensor_free(tensor);
    *tensor = dense_tensor(list->nodes->items[number], data);
    list->arrays[number] = *array;
    list->stores[number].is_strided = list->stores[number].is_listed_by_caller = false;
}

tl_status tl_arrays_install(tl_array_list *list, int number, tl_array array, tl_diag *diag)
{
    void **whole = &list->stores[number].whole;
    if (tl_array_is_converted(&array))
        TL_TRY(provide(whole, (size_t)array.cells * sizeof(int64_t), diag));
    point_at(list, number, &array, tl_array_is_converted(&array) ? *whole : array.data);
    return TL_OK;
}

static tl_status check_fits_buffer(const tl_array *array, tl_diag *diag)
{
    return array->cells < INT64_MAX
               ? TL_OK
               : tl_fail(diag, TL_ERR_INPUT, "%s has too many cells for a buffer", array->name);
}

tl_status tl_arrays_bind(tl_array_list *list, int number, void *data, size_t bytes, bool is_whole,
                         tl_diag *diag)
{
    tl_array array = list->arrays[number];
    if (is_whole && array.type != TL_INT64)
        return tl_fail(diag, TL_ERR_INPUT, "%s is not a look-up, so it takes reals", array.name);
    if (!is_whole && array.type == TL_INT64 && !array.is_look_up)
        return tl_fail(diag, TL_ERR_INPUT, "%s holds positions: use tl_compiled_bind_whole",
                       array.name);
    TL_TRY(check_fits_buffer(&array, diag));
    array.data = data;
    array.is_whole = is_whole;
    if (array.is_look_up)
        array.cell_size = !is_whole                                        ? list->real_size
                          : bytes == (size_t)array.cells * sizeof(int32_t) ? sizeof(int32_t)
                                                                           : sizeof(int64_t);
    if (bytes != bytes_of(&array))
        return tl_fail(diag, TL_ERR_INPUT, "%s takes %zu bytes%s, not %zu", array.name,
                       bytes_of(&array), is_whole && array.is_look_up ? ", or half as many" : "",
                       bytes);
    if ((!data && bytes > 0) || !tl_is_row_major(&array, data, NULL))
        return tl_fail(diag, TL_ERR_INPUT, "the buffer for %s is null or misaligned", array.name);
    return tl_arrays_install(list, number, array, diag);
}

tl_status tl_arrays_bind_strided(tl_array_list *list, int number, void *data,
                                 const int64_t *strides, tl_diag *diag)
{
    tl_array array = list->arrays[number];
    tl_array_store *store = &list->stores[number];
    TL_TRY(check_fits_buffer(&array, diag));
    if (!data && array.cells > 0)
        return tl_fail(diag, TL_ERR_INPUT, "the buffer for %s is null", array.name);
    array.data = data;
    array.is_whole = array.type == TL_INT64;
    array.cell_size = array.is_whole ? sizeof(int64_t) : array.cell_size;
    if (tl_is_row_major(&array, data, strides))
        return tl_arrays_install(list, number, array, diag);
    TL_TRY(provide(&store->packed, bytes_of(&array), diag));
    point_at(list, number, &array, store->packed);
    store->is_strided = true;
    int64_t dense = (int64_t)array.cell_size;
    for (int axis = array.rank - 1; axis >= 0; dense *= array.shape[axis--])
        store->strides[axis] = strides ? strides[axis] : dense;
    return TL_OK;
}

tl_status tl_arrays_bind_sparse(tl_array_list *list, int number, int64_t count,
                                const int32_t *positions, const void *values, tl_diag *diag)
{
    tl_array *array = &list->arrays[number];
    if (!array->is_sparse) {
        tl_diag_set(diag, (tl_span){0}, "%s is not a sparse input", array->name);
        tl_advise(diag, "tl_config_set_sparse_input makes it one, unless it is a scalar or a "
                        "look-up, or has an axis of 2^30 positions");
        return TL_ERR_INPUT;
    }
    if (count < 0 || (!positions && count > 0))
        return tl_fail(diag, TL_ERR_INPUT, "the list for %s is null or of negative length",
                       array->name);
    array->data = NULL;
    list->stores[number].is_strided = false;
    list->tensors.items[number] = (tl_tensor){.data = (void *)values,
                                              .cells = count,
                                              .type = list->nodes->items[number]->type,
                                              .is_sparse = true,
                                              .rank = array->rank,
                                              .positions = (int32_t *)positions,
                                              .background = array->background};
    list->stores[number].is_listed_by_caller = true;
    return TL_OK;
}

static tl_status check_facts(const tl_tensor *relation, const char *name, tl_diag *diag)
{
    for (int64_t cell = 0; relation->data && cell < relation->cells; cell++)
        if (tl_tensor_get(relation, cell) != 0 && tl_tensor_get(relation, cell) != 1)
            return tl_fail(diag, TL_ERR_INPUT,
                           "%s is a relation, but cell %" PRId64
                           " of its buffer is neither 0 nor 1",
                           name, cell);
    return TL_OK;
}

static const char *fault_of(const tl_tensor *list, const tl_array *array, int64_t cell)
{
    bool follows = cell == 0;
    for (int axis = 0; axis < list->rank; axis++) {
        const int32_t *at = &tl_tensor_axis(list, axis)[cell];
        if (*at < 0 || *at >= array->shape[axis])
            return "lies outside its shape";
        if (!follows && at[0] < at[-1])
            return "is out of row-major order";
        follows = follows || at[0] > at[-1];
    }
    if (tl_tensor_listed(list, cell) == list->background)
        return "holds the background";
    return follows ? NULL : "repeats the one before it";
}

static tl_status check_list(const tl_tensor *list, const tl_array *array, tl_diag *diag)
{
    for (int64_t cell = 0; cell < list->cells; cell++) {
        const char *fault = fault_of(list, array, cell);
        if (fault)
            return tl_fail(diag, TL_ERR_INPUT, "cell %" PRId64 " in the list for %s %s", cell,
                           array->name, fault);
    }
    return TL_OK;
}

tl_status tl_arrays_take_in(const tl_array_list *inputs, tl_diag *diag)
{
    for (int i = 0; i < inputs->tensors.count; i++) {
        const tl_array *array = &inputs->arrays[i];
        const tl_array_store *store = &inputs->stores[i];
        const tl_tensor *tensor = &inputs->tensors.items[i];
        if (store->is_strided)
            tl_copy_strided(array, store->packed, array->data, store->strides, TL_GATHER);
        if (store->is_listed_by_caller)
            TL_TRY(check_list(tensor, array, diag));
        if (tl_array_is_converted(array))
            TL_TRY(tl_look_up_convert(array, tensor, diag));
        else if (array->is_relation && (array->data || store->is_listed_by_caller))
            TL_TRY(check_facts(tensor, array->name, diag));
    }
    return TL_OK;
}

void tl_arrays_hand_out(const tl_array_list *outputs)
{
    for (int i = 0; i < outputs->tensors.count; i++) {
        tl_array *array = &outputs->arrays[i];
        const tl_array_store *store = &outputs->stores[i];
        const tl_tensor *tensor = &outputs->tensors.items[i];
        if (store->is_strided)
            tl_copy_strided(array, store->packed, array->data, store->strides, TL_SCATTER);
        array->listed = tensor->is_sparse ? tensor->cells : 0;
        array->positions = tensor->positions;
        array->values = tensor->is_sparse ? tensor->data : NULL;
        array->background = tensor->background;
    }
}

static bool is_used_in_place(const tl_array_list *list, int number)
{
    const tl_array *array = &list->arrays[number];
    return array->data && array->cells > 0 && !list->stores[number].is_strided;
}

static tl_status check_apart(const tl_array *output, const tl_array_list *list, tl_diag *diag)
{
    uintptr_t start = (uintptr_t)output->data, end = start + bytes_of(output);
    for (int i = 0; i < list->tensors.count; i++) {
        const tl_array *other = &list->arrays[i];
        uintptr_t other_start = (uintptr_t)other->data, other_end = other_start + bytes_of(other);
        if (other != output && is_used_in_place(list, i) && start < other_end && other_start < end)
            return tl_fail(diag, TL_ERR_INPUT, "the buffers of %s and %s overlap", output->name,
                           other->name);
    }
    return TL_OK;
}

tl_status tl_arrays_check_apart(const tl_array_list *inputs, const tl_array_list *outputs,
                                tl_diag *diag)
{
    for (int i = 0; i < outputs->tensors.count; i++) {
        if (!is_used_in_place(outputs, i))
            continue;
        TL_TRY(check_apart(&outputs->arrays[i], inputs, diag));
        TL_TRY(check_apart(&outputs->arrays[i], outputs, diag));
    }
    return TL_OK;
}
