/* Searches for a step's cheapest register tile. */
#pragma once

#include "backends/cpu/schedule/tile_cost.h"

/* Choice 0 is the best by the model; each further one is the best of another shape. */
tl_tiling tl_tiling_choose(const tl_problem *problem, int choice);
