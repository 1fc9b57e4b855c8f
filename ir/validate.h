#pragma once

#include "ir/graph.h"

/* Checks what graph.h promises of a sorted graph. A failure is a bug in whatever made it. */
tl_status tl_graph_validate(const tl_graph *graph, tl_diag *diag);
