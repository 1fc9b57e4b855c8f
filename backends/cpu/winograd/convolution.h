/* A node seen as a convolution with filters of three taps. */
#pragma once

#include "ir/graph.h"

enum { TL_TAPS = 3, TL_MAX_WINDOWS = 2 };

/* The image is read at `position + tap`, or at `position - tap` if the filter is flipped. */
typedef struct {
    int position, tap;
    bool is_flipped;
} tl_filter_axis;

typedef struct {
    const tl_expr *image, *filter; /* the two factors of the body */
    int window_count;
    tl_filter_axis windows[TL_MAX_WINDOWS];
    /* The other indices. A free one is of the image, of the filter, or of both. */
    tl_index_mask batch, outputs, groups, channels;
} tl_convolution;

/* Of more windows than it can hold, it takes the last. */
bool tl_convolution_of(tl_graph *graph, const tl_node *node, tl_convolution *convolution);
