/* A plain store first reads its cache line from memory. A streaming one does not, and leaves
 * nothing in the caches; so it suits a result that would be evicted before its next use. */
#pragma once

#include "backends/cpu/schedule/problem.h"

/* Of a node in a graph that outgrows the caches. */
bool tl_pays_to_stream(const tl_cpu_target *target, const tl_node *node);

/* The bytes to which a tile must be aligned so that whole lines go out; 0 if they never would. */
int tl_streaming_alignment(const tl_problem *problem, const tl_nest *nest);
