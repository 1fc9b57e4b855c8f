/* Lists the points of a node's indices that meet a case's conditions. At each step it tests what
 * can be tested, and then follows the atom that has the fewest cells to offer. So a cyclic join
 * costs no more than its answer could. */
#pragma once

#include "backends/reference/sparse/cases.h"

/* Points come in batches. */
typedef struct tl_point_search {
    const tl_sparse_state *state;
    const tl_node *node;
    const tl_case *wanted;
    int64_t **points; /* by index, and then by place in the batch */
    int count, capacity;
    void (*take_batch)(struct tl_point_search *search); /* the last one is the caller's to take */
    int64_t point[TL_MAX_SEARCHED_INDICES];
} tl_point_search;

/* The indices that are `bound` keep their values in `point`. */
void tl_search_from(tl_point_search *search, tl_index_mask bound);

/* Only the points at which that load, whose subscripts are indices and constants, reads one of
 * those rows. */
void tl_search_through(tl_point_search *search, const tl_expr *load,
                       const tl_changed_rows *changed);
