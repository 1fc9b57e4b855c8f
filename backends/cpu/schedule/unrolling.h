#pragma once

#include "backends/cpu/schedule/nest.h"
#include "backends/cpu/schedule/problem.h"

/* Comes after all other planning, and adds an index to the nest's step. */
void tl_unrolling_plan(const tl_problem *problem, double cycles, tl_nest *nest);
