#pragma once

#include "backends/cpu/schedule/nest.h"

/* Turns what the step wants into a test on whole tiles, or into limits on its bound loops. */
void tl_skipping_plan(tl_graph *graph, tl_nest *nest);
