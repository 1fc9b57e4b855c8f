/* Telling apart programs that have one name. These need the arena's guard. */
#pragma once

#include "results/result.h"

/* The equation without its spaces, or `einsum-` and a digest of that if it is long. */
const char *tl_einsum_name(tl_arena *arena, const char *equation);

/* Its id, or today's id for a long einsum, all of which release 0.1.0 named `einsum`. */
const char *tl_current_id(tl_arena *arena, const tl_result *result);

/* Whether they have the same equations, or the same file, which may have been edited since. */
bool tl_same_benchmark(const tl_result *a, const tl_result *b);

/* Copies to show side by side. Where different benchmarks share a name, the later ones have ` #2`,
 * ` #3` and so on after it and after their id. */
tl_results tl_results_distinguish(tl_arena *arena, tl_results results);
