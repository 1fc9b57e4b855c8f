/* Tensors with every cell in memory, for the checks that know no others. */
#pragma once

#include "ir/tensor.h"

/* All zero is an empty one. */
typedef struct {
    tl_tensors tensors; /* those that were dense already are borrowed */
    tl_tensors copies;
} tl_dense_view;

/* Of those nodes' tensors. Release it even if this fails. */
tl_status tl_dense_view_make(tl_dense_view *view, const tl_tensors *tensors,
                             const tl_node_list *nodes, tl_diag *diag);
void tl_dense_view_release(tl_dense_view *view);

/* A copy of an unoptimized graph that takes such inputs. */
tl_status tl_clone_with_dense_inputs(const tl_graph *graph, tl_graph **copy, tl_diag *diag);
