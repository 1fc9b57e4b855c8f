/* Writes a recurrence out, with a node for each step of each member. A member that is still read
 * at varying steps is then stacked from those, in halves. */
#pragma once

#include "ir/graph.h"

typedef bool tl_recurrence_test(const tl_graph *graph, const tl_recurrence *recurrence,
                                const void *context);

/* Those that pass the test and are not too long. The graph must be sorted, with its carries
 * isolated, and is so afterwards. True if it changed. */
bool tl_unroll_recurrences(tl_graph *graph, tl_recurrence_test *is_wanted, const void *context);
