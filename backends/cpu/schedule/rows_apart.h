#pragma once

#include "backends/cpu/schedule/blocking.h"

/* The unrolled index, if any, whose positions in a tile should lie far apart, as a mask. */
tl_index_mask tl_rows_apart(const tl_problem *problem, const tl_tiling *tiling,
                            const tl_blocking *blocking);
