#include "verify/dense_view.h"

#include <stdlib.h>

tl_status tl_dense_view_make(tl_dense_view *view, const tl_tensors *tensors,
                             const tl_node_list *nodes, tl_diag *diag)
{
    size_t room = (size_t)tensors->count + 1;
    *view = (tl_dense_view){.tensors = {calloc(room, sizeof(tl_tensor)), tensors->count},
                            .copies.items = calloc(room, sizeof(tl_tensor))};
    if (!view->tensors.items || !view->copies.items)
        return tl_fail_memory(diag);
    for (int i = 0; i < tensors->count; i++) {
        const tl_tensor *tensor = &tensors->items[i];
        if (tensor->is_sparse) {
            tl_tensor *copy = &view->copies.items[view->copies.count++];
            TL_TRY(tl_tensor_alloc(copy, nodes->items[i], diag));
            tl_tensor_fill(copy, tensor, nodes->items[i]);
            tensor = copy;
        }
        view->tensors.items[i] = *tensor;
    }
    return TL_OK;
}

void tl_dense_view_release(tl_dense_view *view)
{
    free(view->tensors.items);
    tl_tensors_free(&view->copies);
    *view = (tl_dense_view){0};
}

tl_status tl_clone_with_dense_inputs(const tl_graph *graph, tl_graph **copy, tl_diag *diag)
{
    TL_TRY(tl_graph_clone(graph, copy, diag));
    for (int i = 0; i < graph->inputs.count; i++) {
        (*copy)->inputs.items[i]->is_sparse = false;
        (*copy)->inputs.items[i]->spread = NULL;
    }
    return TL_OK;
}
