/* What the reference knows while it evaluates one node. */
#pragma once

#include <stdatomic.h>

#include "backends/reference/noise.h"
#include "ir/tensor.h"

/* What is known of some values. Arithmetic on small whole numbers is exact, so it gets no noise. */
typedef enum { TL_COUNTS, TL_WHOLE_NUMBERS, TL_REAL_NUMBERS } tl_number_kind;

/* A tensor's cells, or some of them, in row-major order. */
typedef struct {
    tl_tensor cells;
    tl_number_kind numbers;
    const int64_t *counts; /* along each axis */
    /* Where the counted positions start, for one block of a region. If this is NULL, an axis with
     * fewer than its extent is sampled, and only read by an index that is sampled alike. */
    const int64_t *origins;

    /* One axis that is not sampled, whatever its count: the steps of a recurrence. */
    struct {
        bool exists;
        bool is_ring; /* a place is taken modulo the count */
        int axis;
        int64_t origin;
        int64_t first, end; /* any other position reads 0 */
    } steps;

    /* Unless this is NULL, it gives the cells at some subscripts, by axis and then by lane. */
    void (*read)(void *source, const double *const *subscripts, int lanes, double *out);
    void *source;
} tl_view;

/* The positions that an index visits. A *slot* is a place in this list. */
typedef struct {
    int64_t count;
    const int64_t *items; /* NULL for 0, 1, 2, ... */
} tl_positions;

static inline int64_t tl_position_at(const tl_positions *positions, int64_t slot)
{
    return positions->items ? positions->items[slot] : slot;
}

typedef struct {
    tl_arena *arena;
    const tl_node *node;
    tl_dtype dtype;
    const tl_positions *positions; /* by index */
    const tl_view *views;          /* by node id */
    tl_noise *noise;               /* NULL for the exact values */
    bool has_narrow_products;      /* the factors of its products may be rounded to a narrow type */
    const atomic_bool *cancel;
} tl_node_scope;

/* Of an expression of the scope's node; and of its reduction, before any epilogue. */
tl_number_kind tl_numbers_of(const tl_node_scope *scope, const tl_expr *expr);
tl_number_kind tl_numbers_reduced(const tl_node_scope *scope);

tl_number_kind tl_numbers_in(const tl_tensor *tensor);
