/* Ways to take nodes apart and put them together, shared by lowering, passes and back ends. */
#pragma once

#include "ir/graph.h"

/* Makes `REDUCE bound. expr` a node of its own, and returns the load that stands for it. `expr`
 * and the load are both over the host's indices. The new node's axes are `free`, which must hold
 * every other index that `expr` uses. It joins the host's region and fixpoint. */
const tl_expr *tl_extract_as(tl_graph *graph, const tl_node *host, const tl_expr *expr,
                             tl_reducer reducer, tl_int_list free, tl_int_list bound);

/* Likewise, with the other indices that `expr` uses for axes, in order of first appearance. */
const tl_expr *tl_extract(tl_graph *graph, const tl_node *host, const tl_expr *expr,
                          tl_reducer reducer, tl_int_list bound);

/* Another node with the same formula, outside any region. */
tl_node *tl_node_duplicate(tl_graph *graph, const tl_node *node);

void tl_node_leave_region(tl_node *node);

/* Where the node reads a tensor that has a stand-in, by id, it reads that instead. */
void tl_node_redirect(tl_graph *graph, tl_node *node, tl_node *const *stand_ins, int id_count);

/* Redefines the node as elementwise. */
void tl_node_become(tl_graph *graph, tl_node *node, const tl_expr *formula);

/* Redefines the node with only those of its bound indices that `body` uses. */
void tl_node_define_trimmed(tl_graph *graph, tl_node *node, tl_reducer reducer, const tl_expr *body,
                            const tl_expr *epilogue);

/* Appends a bound index, and returns its number. */
int tl_node_add_index(tl_graph *graph, tl_node *node, tl_index index);

/* Whether the body is a flat product of three factors or more that nobody has ordered. */
bool tl_node_is_unordered(const tl_node *node);

/* Turns such a node into pairs from left to right, each index reduced as soon as no later factor
 * uses it. The node itself becomes the last pair. */
void tl_node_pair_factors(tl_graph *graph, tl_node *node);

/* Does that to every unordered node, and sorts the graph. */
void tl_graph_pair_factors(tl_graph *graph);

/* Bounds on a position over these indices; infinite for most look-ups. */
typedef struct {
    double low, high;
} tl_range;

tl_range tl_position_range(const tl_expr *position, const tl_index *indices);

/* Likewise with that index at 0: how far the position is from it, if it follows it. */
tl_range tl_position_range_from(const tl_expr *position, const tl_index *indices, int index);

/* Whether a load in this reader never falls outside its tensor. */
bool tl_load_is_inside(const tl_node *reader, const tl_expr *load);
bool tl_subscript_is_inside(const tl_node *reader, const tl_expr *load, int axis);

/* Whether it has the index anywhere but as a bare subscript, where a look-up could take its place.
 */
bool tl_uses_index_as_value(const tl_expr *expr, int index);

/* The test that a look-up is on an axis of that extent, which is at most TL_EXACT_POSITIONS. */
enum { TL_EXACT_POSITIONS = 1 << 24 };
const tl_expr *tl_look_up_is_below(tl_graph *graph, const tl_expr *look_up, int64_t extent);

/* Whether it reads a member of that region, which may be NULL, or a carry of one. */
bool tl_expr_reads_region(const tl_expr *expr, const tl_region *region);

/* Whether its subscripts are distinct indices. */
bool tl_load_is_plain(const tl_expr *load);

/* The formula of an elementwise tensor at a load's subscripts. Right where the load is inside. */
const tl_expr *tl_load_expand(tl_graph *graph, const tl_expr *load);

/* Rewrites the body and the epilogue, which must keep their meaning. True if either changed. */
bool tl_node_rewrite(tl_graph *graph, tl_node *node, tl_rewrite_fn *rule, void *context);
