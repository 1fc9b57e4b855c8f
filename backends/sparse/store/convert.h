/* Cells from one form into another: tries in any order of axes, and the host's tensors. All of this
 * runs on one thread, under the heap's guard. */
#pragma once

#include "backends/sparse/store/trie.h"
#include "ir/tensor.h"

enum { TL_MAX_LEVELS = 256 };

/* Working memory. All zero but for its heap is an empty one. */
typedef struct {
    tl_join_heap *heap;
    tl_scratch_array keys, values, sorted[TL_MAX_LEVELS];
    tl_scratch_array starts, columns, column_values; /* of a counting sort */
} tl_converter;

/* Where cells go: a trie whose levels have those axes, or the declared ones for NULL. With a
 * reducer, it may have some of the cells already. It is settled afterwards. */
typedef struct {
    tl_trie *trie;
    const int *axes;
    tl_reducer reducer;
} tl_destination;

/* The source has the declared order. */
void tl_convert_trie(tl_converter *c, const tl_trie *source, tl_destination to);

/* Takes the cells that differ from the node's background, from a tensor of either kind. */
void tl_convert_tensor(tl_converter *c, const tl_tensor *source, const tl_node *node,
                       tl_destination to);

/* Writes the node's cells into a dense tensor, or into a sparse one with room for all that the trie
 * has, of which it leaves out any that round to the background. Gives the number written. */
int64_t tl_export_trie(tl_converter *c, const tl_trie *source, const tl_node *node,
                       const tl_tensor *tensor);
