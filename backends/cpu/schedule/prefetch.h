#pragma once

#include "backends/cpu/schedule/nest.h"
#include "backends/cpu/schedule/problem.h"

/* Whether the nest has a prefetch for the read's tensor. */
bool tl_is_prefetched(const tl_nest *nest, const tl_expr *read);

/* Adds prefetches for the reads that the hardware would not see coming. */
void tl_prefetch_plan(const tl_problem *problem, tl_nest *nest);

/* Puts those positions into the nest's requests, in a new list: a copy of the nest keeps its own.
 */
void tl_prefetches_substitute(tl_graph *graph, tl_nest *nest, const tl_expr *const *positions);
