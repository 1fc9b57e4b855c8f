/* Values on the host: dense, row-major, f64 under TL_F64 and f32 otherwise. */
#pragma once

#include "ir/graph.h"

typedef struct {
    void *data;
    int64_t cells;
    bool is_f64;
} tl_tensor;

/* One tensor for each node of a list, in its order; the nodes have the names and shapes. */
typedef struct {
    tl_tensor *items;
    int count;
} tl_tensors;

/* For graph->inputs or graph->outputs. The values are not set. */
tl_status tl_tensors_alloc(tl_tensors *tensors, const tl_node_list *nodes, tl_dtype dtype,
                           tl_diag *diag);
void tl_tensors_free(tl_tensors *tensors); /* accepts an all-zero one, and leaves it so */

static inline double tl_tensor_get(const tl_tensor *tensor, int64_t cell)
{
    return tensor->is_f64 ? ((double *)tensor->data)[cell] : ((float *)tensor->data)[cell];
}

static inline void tl_tensor_set(const tl_tensor *tensor, int64_t cell, double value)
{
    if (tensor->is_f64)
        ((double *)tensor->data)[cell] = value;
    else
        ((float *)tensor->data)[cell] = (float)value;
}

static inline size_t tl_tensor_bytes(const tl_tensor *tensor)
{
    return (size_t)tensor->cells * (tensor->is_f64 ? sizeof(double) : sizeof(float));
}
