/* What each index is to a product of two factors, A and B. In C[b, i, k] = A[b, i, j] B[b, j, k],
 * b is of the batch, i of the rows, k of the columns and j of the terms. */
#pragma once

#include "ir/expr.h"

/* A free index has the bits of the factors that use it. So has a bound one that they do not share.
 */
typedef enum {
    TL_ROLE_UNUSED,
    TL_ROLE_ROW = 1,
    TL_ROLE_COLUMN = 2,
    TL_ROLE_BATCH = TL_ROLE_ROW | TL_ROLE_COLUMN,
    TL_ROLE_TERM,
    TL_ROLE_COUNT
} tl_role;

static inline tl_role tl_role_of(bool is_free, bool is_in_a, bool is_in_b)
{
    if (is_in_a && is_in_b)
        return is_free ? TL_ROLE_BATCH : TL_ROLE_TERM;
    return is_in_a ? TL_ROLE_ROW : is_in_b ? TL_ROLE_COLUMN : TL_ROLE_UNUSED;
}

/* The free indices, of fewer than 64, that have that role. */
static inline tl_index_mask tl_free_with_role(tl_role role, int rank, const tl_expr *a,
                                              const tl_expr *b)
{
    tl_index_mask found = 0;
    for (int i = 0; i < rank; i++)
        if (tl_role_of(true, a->indices & tl_index_bit(i), b->indices & tl_index_bit(i)) == role)
            found |= tl_index_bit(i);
    return found;
}
