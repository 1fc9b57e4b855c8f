/* The cost model. Everything is a double, since costs pass 2^64; none is ever infinite. */
#pragma once

#include "ir/graph.h"

typedef struct {
    double flops; /* scalar operations; a multiply-add is two */
    double bytes; /* read and written, each operand once; a region's local tensors stay in cache */
    double seconds; /* a rough time on one worker of the graph's machine */
} tl_work;

typedef struct {
    tl_work work;
    tl_work least_work; /* of the plain nodes, each run once: the part that is no guess */
    bool is_estimate;   /* the graph has joins or fixpoints, whose work depends on the values */
    double peak_bytes;  /* inputs, outputs and the intermediates alive at once */
    double log2_multiply_adds; /* over all contractions, the product of each one's extents */
    double log2_largest_tensor;
    char largest_name[128]; /* the tensor that takes most memory */
    tl_span largest_span;
    double largest_bytes;
} tl_cost;

/* Of one node, run as a single loop nest. */
tl_work tl_node_work(const tl_graph *graph, const tl_node *node);

static inline tl_prices tl_graph_prices(const tl_graph *graph)
{
    return tl_machine_prices(&graph->machine, graph->dtype);
}

/* What a node holds: one block, if it is local to a region. The size of a computed sparse tensor
 * is not known beforehand, and counts as 0. */
double tl_node_bytes(const tl_node *node);

/* The positions of the first and the last node that need this one's memory. */
int tl_node_first_use(const tl_node *node);
int tl_node_last_use(const tl_node *node);

/* For each position, the bytes that the graph holds while that node runs, its own result included;
 * and one entry more, for after the last. */
double *tl_graph_bytes_held(tl_arena *arena, const tl_graph *graph);
double tl_graph_peak_bytes(tl_arena *arena, const tl_graph *graph);

/* The product of those indices' extents. */
double tl_mask_volume(const tl_node *node, tl_index_mask indices);

/* About how many simple instructions one evaluation takes, loads apart. NULL takes none. */
double tl_expr_latency(const tl_expr *expr);

/* Of a sorted graph as a back end would run it, an unordered product from left to right. */
tl_status tl_graph_cost(const tl_graph *graph, tl_cost *cost, tl_diag *diag);
