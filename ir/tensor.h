/* Values on the host. A dense tensor is row-major. A sparse one lists some cells, each once, sorted
 * by their positions with the first axis slowest; all its other cells hold the background. */
#pragma once

#include "ir/graph.h"

typedef struct {
    void *data;    /* may be NULL in a sparse one, if every listed cell is 1 */
    int64_t cells; /* that are stored */
    tl_type type;  /* not a narrow one */

    bool is_sparse;
    int rank;
    int32_t *positions; /* those of all the cells on the first axis, then on the second, ... */
    double background;
} tl_tensor;

/* One tensor for each node of a list, in its order; the nodes have the names and shapes. */
typedef struct {
    tl_tensor *items;
    int count;
} tl_tensors;

/* For graph->inputs or graph->outputs. The values are not set, and a sparse node's tensor lists no
 * cell. */
tl_status tl_tensors_alloc(tl_tensors *tensors, const tl_node_list *nodes, tl_diag *diag);
void tl_tensors_free(tl_tensors *tensors); /* accepts an all-zero one, and leaves it so */

tl_status tl_tensor_alloc(tl_tensor *dense, const tl_node *node, tl_diag *diag);

/* Makes room to list that many cells of the node, in place of those that the tensor lists. */
tl_status tl_tensor_reserve(tl_tensor *tensor, const tl_node *node, int64_t cells, bool has_values,
                            tl_diag *diag);
void tl_tensor_free(tl_tensor *tensor); /* accepts an all-zero one, and leaves it so */

/* Writes every cell of a sparse tensor of that node into a dense one. */
void tl_tensor_fill(const tl_tensor *dense, const tl_tensor *sparse, const tl_node *node);

/* The reverse: lists the cells that differ from the sparse tensor's background. */
tl_status tl_tensor_list(tl_tensor *sparse, const tl_tensor *dense, const tl_node *node,
                         tl_diag *diag);

void tl_tensor_set_all(const tl_tensor *dense, double value);

static inline int32_t *tl_tensor_axis(const tl_tensor *sparse, int axis)
{
    return sparse->positions + axis * sparse->cells;
}

/* A word counts as the number that its bits spell. */
static inline double tl_tensor_get(const tl_tensor *tensor, int64_t cell)
{
    if (tensor->type == TL_F32)
        return ((float *)tensor->data)[cell];
    if (tensor->type == TL_F64)
        return ((double *)tensor->data)[cell];
    if (tensor->type == TL_F16 || tensor->type == TL_BF16)
        return tl_dtype_decode(tensor->type, ((uint16_t *)tensor->data)[cell]);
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

static inline double tl_tensor_listed(const tl_tensor *sparse, int64_t cell)
{
    return sparse->data ? tl_tensor_get(sparse, cell) : 1;
}

/* Of its data, which a list of truths lacks. */
static inline size_t tl_tensor_bytes(const tl_tensor *tensor)
{
    return tensor->is_sparse && !tensor->data
               ? 0
               : (size_t)tensor->cells * (size_t)tl_type_size(tensor->type);
}
