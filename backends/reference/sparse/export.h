/* From the evaluator's store to a tensor of either kind. */
#pragma once

#include "backends/reference/sparse/store.h"

/* A sparse tensor is allocated anew, and may get another background. */
tl_status tl_store_export(tl_store *store, const tl_node *node, tl_tensor *tensor, tl_diag *diag);
