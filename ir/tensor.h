/* Values on the host: dense and row-major. */
#pragma once

#include "ir/graph.h"

typedef struct {
    void *data;
    int64_t cells;
    tl_type type; /* not a narrow one */
} tl_tensor;

/* One tensor for each node of a list, in its order; the nodes have the names and shapes. */
typedef struct {
    tl_tensor *items;
    int count;
} tl_tensors;

/* For graph->inputs or graph->outputs. The values are not set. */
tl_status tl_tensors_alloc(tl_tensors *tensors, const tl_node_list *nodes, tl_diag *diag);
void tl_tensors_free(tl_tensors *tensors); /* accepts an all-zero one, and leaves it so */

/* A word counts as the number that its bits spell. */
static inline double tl_tensor_get(const tl_tensor *tensor, int64_t cell)
{
    if (tensor->type == TL_F32)
        return ((float *)tensor->data)[cell];
    if (tensor->type == TL_F64)
        return ((double *)tensor->data)[cell];
    return tensor->type == TL_I64 ? (double)((int64_t *)tensor->data)[cell]
                                  : ((uint32_t *)tensor->data)[cell];
}

/* Of reals, or of whole numbers if the value is one. */
static inline void tl_tensor_set(const tl_tensor *tensor, int64_t cell, double value)
{
    if (tensor->type == TL_F32)
        ((float *)tensor->data)[cell] = (float)value;
    else if (tensor->type == TL_F64)
        ((double *)tensor->data)[cell] = value;
    else
        ((int64_t *)tensor->data)[cell] = (int64_t)value;
}

static inline size_t tl_tensor_bytes(const tl_tensor *tensor)
{
    return (size_t)tensor->cells * (size_t)tl_type_size(tensor->type);
}
