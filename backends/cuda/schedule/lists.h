/* Reductions in which a cell has only a few of the terms, and finds them in a list. There are two:
 *
 *     Y[e, d] = SUM n. if(e == key[n], X[n, d], 0)             a scatter; each run sorts its keys
 *     Y[x, d] = SUM y. if(Edge[x, y] != 0, X[y, d], 0)         Edge is sparse, and sorted when
 * bound
 *
 * An *entry* is 64 bits, with the list's number above that of the term. */
#pragma once

#include "backends/cuda/schedule/kernel.h"

enum {
    TL_MERGE_BITS = 3, /* a pass of the sort merges 2^3 runs */

    /* The phases of the kernel that sorts. Any other merges runs of 2^phase entries. */
    TL_MAKE_ENTRIES = -1,
    TL_FIND_STARTS = -2,

    /* After a kernel's origins: the addresses of the starts, the entries and the sparse values; or
     * for the sort, those of its source and its target, and the phase. */
    TL_LIST_PARAMETERS = 3,
};

/* It gives a free index its position: `own` is that index, plus its origin in a region. */
typedef struct {
    const tl_expr *test, *own, *key;
} tl_key_equation;

typedef struct tl_term_lists {
    tl_index_group lists;         /* the free indices that choose a list */
    tl_index_group listed, inner; /* the bound ones that an entry gives, and the others */
    int term_bits;
    double background; /* of the terms that are in no list */

    const tl_expr *sparse; /* the READ of a sparse input, or NULL */

    /* Of a scatter. */
    tl_index_group unsorted;                        /* what its keys depend on */
    tl_key_equation equations[TL_MAX_STEP_INDICES]; /* by index; all NULL where there is none */
    const char *sort_name;
} tl_term_lists;

/* False if the step is neither, or is faster with all its terms. Else sets the kind and shape. */
bool tl_lists_schedule(tl_arena *arena, tl_cuda_kernel *kernel);

/* The least number of bits that can count that many things. */
static inline int tl_bits_for(int64_t count)
{
    return count > 1 ? 64 - __builtin_clzll((uint64_t)count - 1) : 0;
}

static inline int tl_merge_count(const tl_term_lists *lists)
{
    return (tl_bits_for(lists->unsorted.volume) + TL_MERGE_BITS - 1) / TL_MERGE_BITS;
}

/* Those that come before the kernel's own. */
static inline int tl_sort_launch_count(const tl_cuda_kernel *kernel)
{
    return kernel->lists && !kernel->lists->sparse ? tl_merge_count(kernel->lists) + 2 : 0;
}
