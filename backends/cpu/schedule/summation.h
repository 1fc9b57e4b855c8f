/* Keeps long sums accurate. An f32 accumulator that has taken n equal terms may be off by n / 4
 * roundings, so a long loop stops now and then to move its accumulators into totals:
 *
 *     for j < 62500: s += x[j]    becomes    for b: { s = 0; for j < 32: s += x[b, j]; total += s }
 *
 * A product of terms near 1 drifts however it is grouped, so a long one is taken in f64.
 */
#pragma once

#include "backends/cpu/schedule/problem.h"

/* Sets the nest's `flush`, and what of it is wide, where its reduction runs in that many blocks. */
void tl_summation_plan(const tl_problem *problem, int64_t blocks, tl_nest *nest);
