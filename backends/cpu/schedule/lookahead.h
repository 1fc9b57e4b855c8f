/* Fetches what the next block will pack, a little in each turn of this block's arithmetic. */
#pragma once

#include "backends/cpu/schedule/blocking.h"

/* Whether the block's lines of that read could be listed. */
bool tl_can_look_ahead(const tl_expr *read);

typedef struct {
    int64_t count;
    int64_t *cells; /* one in each cache line, counted from the block's first */
} tl_lines;

/* Those that one block of the problem's read touches, in the order of memory. */
tl_lines tl_lines_of_block(const tl_problem *problem, const tl_tile *tile,
                           const tl_blocking *blocking, const tl_expr *read);

/* Makes the finished nest prefetch them from `start` on, evenly over its turns. It finds them in
 * `table`, whose contents are returned. */
const int64_t *tl_lookahead_plan(tl_graph *graph, tl_nest *nest, tl_lines lines, tl_node *tensor,
                                 const tl_expr *start, tl_node *table);
