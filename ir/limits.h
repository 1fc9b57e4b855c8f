/* The linear limits that a test on positions sets, each as a margin that is not negative:
 *
 *     abs(i - j) <= 8            8 - i + j, and 8 + i - j
 *     j <= i OR j < 4            3 + i - j, loosely
 *     i - i % 8 == j - j % 8     7 - i + j, and 7 + i - j, loosely
 */
#pragma once

#include "ir/graph.h"

enum { TL_MAX_LIMITS = 6 };

typedef struct {
    const tl_expr *margins[TL_MAX_LIMITS]; /* normalized; each is negative somewhere */
    int count;
    bool is_loose; /* the test may come out the other way within them too */
    bool is_empty; /* it is known never to come out this way */
} tl_limits;

/* Where a truth value over the host's indices holds, or else where it fails. */
tl_limits tl_limits_of(tl_graph *graph, const tl_node *host, const tl_expr *test, bool holds);
