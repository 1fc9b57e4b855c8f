/* A reduction of a product in some semiring, gathered from nested nodes into one list of factors.
 */
#pragma once

#include "ir/graph.h"

typedef struct {
    tl_graph *graph;
    tl_arena *arena;
    tl_node scope; /* the host's indices, then those of the reductions opened; and the reducer */
    int index_capacity;
    tl_op op; /* TL_OP_CONST until a product is met */
    tl_expr_list factors;
    tl_node_list opened; /* once for each load that was replaced */
    double scale_bits;   /* of the constants and divisors among the factors */
    bool has_scales;     /* that are not known to be harmless; see scales.h */

    /* The caller may change these before it gathers. */
    int max_factors;
    bool opens_reductions, moves_scales;
    const tl_node *shared; /* is opened although it has other readers */
} tl_product;

/* Few enough factors to estimate. Without a reducer, the product is an ordinary one. */
enum { TL_FEW_FACTORS = 12 };
tl_product tl_product_begin(tl_graph *graph, tl_arena *arena, const tl_node *host,
                            tl_reducer reducer);

/* Appends the factors of `expr` from left to right, opening the exclusive tensors among them that
 * are products or reductions of the same semiring. */
void tl_product_gather(tl_product *product, const tl_expr *expr);

/* Whether contracting the factors in a good order is clearly less work than the host and the
 * tensors opened in it are now. Elementwise steps count little, since `fuse` merges them anyway. */
bool tl_product_saves_work(const tl_product *product, const tl_node *host);

/* The factors' product. */
const tl_expr *tl_product_body(const tl_product *product);

/* An associative operation, but not a square, whose halves are best kept together. */
bool tl_is_product(const tl_expr *expr);

/* A rough time for contracting a few factors in a good order, down to the `free` indices. Infinite
 * if there are too many factors or indices to tell. */
double tl_contraction_seconds(const tl_graph *graph, const tl_node *scope,
                              const tl_expr *const *factors, int count, tl_index_mask free);

/* Likewise in terms, with no price for memory, for a few tensors that have these indices. */
double tl_contraction_terms(const tl_node *scope, const tl_index_mask *tensors, int count,
                            tl_index_mask free);

/* The time for a node as it stands. */
double tl_node_contraction_seconds(const tl_graph *graph, const tl_node *node);
