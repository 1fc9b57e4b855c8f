/* Sorts the *rows* of a node, which are the positions of some of its indices, by a key. The sort is
 * stable, so sums come out the same in every run. Its nodes have formulas like any other, which
 * would take time in the square of the rows; their `sorting` lets the runtime count instead. */
#pragma once

#include "ir/edit.h"

#define TL_MAX_SORTED 0x1p24 /* rows or keys: f32 counts no further */

typedef struct {
    tl_graph *graph;
    tl_node host;       /* the node, with any indices that it has gained */
    tl_index_mask rows; /* numbered as in a reshape */
    tl_int_list batch;  /* the key's other indices, which come first in each of these */
    tl_node *keys;      /* of each row; one that is outside its axis is the axis's extent */
    tl_node *starts;    /* for each key and one more: how many rows have a lower one */
    tl_node *ranks;     /* where each row comes */
    tl_node *order;     /* which row comes at each place */
} tl_sorted_rows;

tl_sorted_rows tl_sort_rows(tl_graph *graph, const tl_node *node, const tl_expr *key,
                            tl_index_mask rows, int64_t key_count);

const tl_expr *tl_sorted_new_index(tl_sorted_rows *s, int64_t extent, const char *name);

/* A load of one of its nodes, or of any with the batch's axes and one more. */
const tl_expr *tl_sorted_at(const tl_sorted_rows *s, tl_node *node, const tl_expr *position);

/* A real formula over the host's indices, stored as whole numbers beside the sort. Gives the load.
 */
const tl_expr *tl_sorted_store(tl_sorted_rows *s, const tl_expr *formula);

/* Whether it has the rows' indices only as whole subscripts, which look-ups can replace. */
bool tl_reads_rows_plainly(const tl_expr *expr, tl_index_mask rows);

/* Such an expression at the row whose number is that look-up. */
const tl_expr *tl_at_row(tl_sorted_rows *s, const tl_expr *expr, const tl_expr *row);

/* The number of the row that the host's indices are at. */
const tl_expr *tl_row_number(const tl_sorted_rows *s);
