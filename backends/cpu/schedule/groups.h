/* Splits an index that is read in groups, as heads are in K[h / 4], into the group and the place in
 * it. Reads are then linear in both, so that a tile can share what a group has in common. */
#pragma once

#include "backends/plan/plan.h"

void tl_split_groups(tl_graph *graph, tl_step *step);
