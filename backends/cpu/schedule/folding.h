/* Fills a vector with several rows of a result whose rows are short. */
#pragma once

#include "backends/cpu/schedule/tile_cost.h"

/* Replaces the problem and its tiling by folded ones, if those are clearly cheaper. */
void tl_consider_folding(tl_problem *problem, tl_tiling *tiling);
