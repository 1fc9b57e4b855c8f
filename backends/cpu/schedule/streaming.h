/* A plain store first reads its cache line from memory. A streaming one does not, and leaves
 * nothing in the caches; so it suits a result that would be evicted before its next use. */
#pragma once

#include "backends/cpu/schedule/nest.h"
#include "backends/cpu/schedule/target.h"

/* Of a node in a graph that outgrows the caches. */
bool tl_pays_to_stream(const tl_cpu_target *target, const tl_node *node);

/* Whether a tile that starts on a cache line fills every line that it touches. */
bool tl_writes_whole_lines(const tl_graph *graph, const tl_nest *nest);
