/* Ranks search each from its own seed, and then all take the best that any has found. */
#pragma once

#include "optimizer/search/fit.h"
#include "ranks/ranks.h"

/* Puts that in place of `*slicing`, whose score this is. A tie goes to the lower rank. */
tl_status tl_take_best_of_ranks(tl_arena *arena, tl_ranks *ranks, const tl_network *network,
                                tl_score score, tl_slicing *slicing, tl_diag *diag);
