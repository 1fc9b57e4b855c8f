/* Finds limits on a node's indices outside which its cells, or its terms, all have one value. */
#pragma once

#include "ir/limits.h"

/* With no limits, it masks nothing. */
typedef struct {
    tl_limits limits;
    double outside;  /* the value there */
    bool is_rounded; /* the value lacks a score that was added to it */
} tl_mask;

typedef struct {
    tl_graph *graph;
    int id_count;
    tl_mask *of_cells, *of_terms; /* by id, for the nodes before this one */
    const tl_node *node;
} tl_masker;

tl_mask tl_mask_of_cells(const tl_masker *k);

/* One outside which the terms make no difference to a sum or a maximum. */
tl_mask tl_mask_of_terms(const tl_masker *k);

/* Whether all that is outside the first is outside the second. */
bool tl_mask_covers(const tl_masker *k, const tl_mask *a, const tl_mask *b);

tl_index_mask tl_mask_indices(const tl_mask *m);

/* A factor that lacks an index of the mask must be summed by itself, to bring its NaNs. */
bool tl_is_summed_apart(const tl_expr *factor, const tl_mask *m);
