#include "ir/tensor.h"

#include <stdlib.h>

#include "support/pages.h"
#include "support/units.h"

tl_status tl_tensors_alloc(tl_tensors *tensors, const tl_node_list *nodes, tl_diag *diag)
{
    *tensors = (tl_tensors){.items = calloc((size_t)nodes->count + 1, sizeof(tl_tensor))};
    if (!tensors->items)
        return tl_fail_memory(diag);
    for (int i = 0; i < nodes->count; i++) {
        const tl_node *node = nodes->items[i];
        double cells = tl_node_cells(node), bytes = cells * tl_type_size(node->type);
        void *data = bytes < 0x1p53 ? tl_pages_alloc((size_t)bytes) : NULL;
        if (!data) {
            tl_tensors_free(tensors);
            return tl_fail_at(diag, TL_ERR_MEMORY, node->span, "out of memory: %s needs %s",
                              node->name, tl_show_bytes(bytes).text);
        }
        tensors->items[tensors->count++] = (tl_tensor){data, (int64_t)cells, node->type};
    }
    return TL_OK;
}

void tl_tensors_free(tl_tensors *tensors)
{
    for (int i = 0; i < tensors->count; i++)
        free(tensors->items[i].data);
    free(tensors->items);
    *tensors = (tl_tensors){0};
}
