#include "driver/tensors.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "driver/cell_walk.h"
#include "support/digest.h"
#include "support/pages.h"

void tl_tensors_drop_lists(const tl_tensors *tensors)
{
    for (tl_tensor *tensor = tensors->items; tensor < TL_END(*tensors); tensor++)
        if (tensor->is_sparse) {
            free(tensor->data);
            free(tensor->positions);
            tensor->data = tensor->positions = NULL;
            tensor->cells = 0;
        }
}

void tl_tensors_poison(const tl_tensors *tensors)
{
    tl_tensors_drop_lists(tensors);
    for (int i = 0; i < tensors->count; i++)
        if (tensors->items[i].data)
            memset(tensors->items[i].data, 0xff, tl_tensor_bytes(&tensors->items[i]));
}

static size_t position_bytes(const tl_tensor *tensor)
{
    return tensor->positions ? (size_t)(tensor->cells * tensor->rank) * sizeof(int32_t) : 0;
}

/* NULL for NULL, and if memory runs out. */
static void *copy_of(const void *bytes, size_t size)
{
    void *copy = bytes ? tl_pages_alloc(size) : NULL;
    return copy ? memcpy(copy, bytes, size) : NULL;
}

tl_status tl_tensors_copy(tl_tensors *copy, const tl_tensors *tensors, tl_diag *diag)
{
    *copy = (tl_tensors){.items = calloc((size_t)tensors->count + 1, sizeof(tl_tensor))};
    if (!copy->items)
        return tl_fail_memory(diag);
    for (int i = 0; i < tensors->count; i++) {
        const tl_tensor *from = &tensors->items[i];
        tl_tensor *to = &copy->items[copy->count++];
        *to = *from;
        to->data = copy_of(from->data, tl_tensor_bytes(from));
        to->positions = copy_of(from->positions, position_bytes(from));
        if ((from->data && !to->data) || (from->positions && !to->positions))
            return tl_fail_memory(diag);
    }
    return TL_OK;
}

double tl_dense_bytes(const tl_node_list *nodes)
{
    double bytes = 0;
    for (int i = 0; i < nodes->count; i++)
        bytes += tl_node_cells(nodes->items[i]) * tl_type_size(nodes->items[i]->type);
    return bytes;
}

uint64_t tl_tensors_digest(const tl_tensors *tensors)
{
    uint64_t digest = 0;
    for (int i = 0; i < tensors->count; i++) {
        const tl_tensor *tensor = &tensors->items[i];
        digest = tl_digest(digest, tensor->data, tl_tensor_bytes(tensor));
        if (tensor->is_sparse)
            digest = tl_digest(tl_digest(digest, &tensor->background, sizeof tensor->background),
                               tensor->positions, position_bytes(tensor));
    }
    return digest;
}

typedef struct {
    double difference, magnitude;
} error_parts;

static void compare_values(error_parts *error, double got, double want)
{
    if (isfinite(got) && isfinite(want)) {
        error->difference = fmax(error->difference, fabs(got - want));
        error->magnitude = fmax(error->magnitude, fabs(want));
    } else if (got != want && !(isnan(got) && isnan(want))) {
        error->difference = INFINITY;
    }
}

/* The cells that two sparse tensors both lack are compared once for all. */
double tl_tensor_error(const tl_tensor *tensor, const tl_tensor *expected, const tl_node *node)
{
    error_parts error = {0};
    bool is_thin = tensor->is_sparse && expected->is_sparse &&
                   (double)(tensor->cells + expected->cells) < tl_node_cells(node);
    if (is_thin)
        compare_values(&error, tensor->background, expected->background);
    tl_cell_walk got = {tensor, node, .skipped = is_thin ? tensor->background : NAN};
    while (tl_walk_next(&got))
        compare_values(&error, got.value, tl_cell_at(expected, node, got.positions));
    tl_cell_walk wanted = {expected, node, .skipped = expected->background};
    while (is_thin && tl_walk_next(&wanted))
        compare_values(&error, tl_cell_at(tensor, node, wanted.positions), wanted.value);
    return error.magnitude > 0 ? error.difference / error.magnitude : error.difference;
}
