/* Complex numbers. An input or an output *holds* them as reals, with a last axis of two parts. In
 * between, nodes have a complex type for as long as the passes order their products. Then they are
 * *split* into such reals too, so that no back end knows of them. */
#pragma once

#include "ir/graph.h"

extern const tl_index tl_part_axis;

/* Whether that argument of the operation may be complex; and likewise the terms of a reduction. */
bool tl_takes_complex(tl_op op, int argument);

static inline bool tl_reduces_complex(tl_reducer reducer)
{
    return reducer == TL_REDUCE_SUM || reducer == TL_REDUCE_PROD;
}

/* The complex number that a tensor of parts has at these subscripts of its other axes. */
const tl_expr *tl_load_parts(tl_graph *graph, tl_node *parts, const tl_expr *const *subscripts);

/* A node, fit to be an output, that holds the parts of a complex one and takes its name. */
tl_node *tl_add_parts_of(tl_graph *graph, tl_node *node);

/* The graph must be sorted, and is so afterwards. True if it had anything complex. */
bool tl_graph_split_complex(tl_graph *graph);

/* For that: a number as two real expressions, of which the second is NULL if it is real. */
typedef struct {
    const tl_expr *real, *imaginary;
} tl_parts;

/* An operation that takes complex numbers, on that many of them; `args` has its least number. */
tl_parts tl_apply_to_parts(tl_graph *graph, tl_op op, const tl_parts *args);
