/* The exact values of some cells, and how far a right result may be from them. That is measured:
 * each *draw* is an evaluation under random rounding errors (backends/reference/noise.h), and a
 * cell's tolerance is a multiple of the furthest that any draw has moved it. */
#pragma once

#include "backends/reference/scope.h"

/* All zero is an empty one. */
typedef struct {
    int64_t count;
    double *exact, *spread;
    double largest; /* of the finite exact values */
    /* Medians, which stand in for a cell whose few draws happen to have left it in place. */
    double usual_spread, usual_share;
    double max_tolerance; /* a cell with a wider one cannot be checked */
} tl_expected;

/* Takes over the f64 tensor's data. Every finite tolerance counts, until `max_tolerance` is set. */
tl_status tl_expected_init(tl_expected *expected, tl_tensor *exact, tl_diag *diag);
void tl_expected_release(tl_expected *expected);

/* The noise of a draw, numbered from 0. */
tl_noise tl_draw_noise(int draw, tl_dtype dtype, uint64_t seed);
void tl_expected_add_draw(tl_expected *expected, const tl_noise *noise, const tl_tensor *draw);

/* The widest tolerance at which agreeing still says something, among values that large. */
double tl_useful_tolerance(tl_dtype dtype, double largest);

double tl_largest_finite(const tl_tensor *tensor); /* in magnitude */

bool tl_value_agrees(double got, double expected, double tolerance);

/* What holding cells to their tolerances came to. Start from all zero. */
typedef struct {
    int64_t checked, wrong;
    int64_t not_finite, too_sensitive; /* the cells that cannot be checked, by cause */
    double widest;                     /* tolerance of a checked cell */
    double worst_wrong;                /* the largest error of a wrong one */

    /* The cell that came nearest its tolerance, or went furthest past it. */
    int64_t cell;
    const int32_t *positions; /* may be set in its place, since its number may be past counting */
    double got, expected, error, tolerance;
} tl_tally;

/* Holds `got` to the expected cell number `at`. `cell` is how the tally should know it. */
void tl_tally_add(tl_tally *tally, const tl_expected *expected, int64_t at, int64_t cell,
                  double got);

/* Whether the wrong cells may yet turn out right under more draws than there have been. */
bool tl_tally_wants_draw(const tl_tally *tally, int draws, bool may_jump);

/* "Y[2, 5] is 1.5, but WHO gives 1.25 (tolerance 1e-06)" */
void tl_tally_describe(const tl_tally *tally, const tl_node *tensor, const char *who, char *text,
                       size_t size);

/* Which of the tensor's cells is number `at` in the grid of those positions. */
int64_t tl_grid_cell(const tl_node *tensor, const tl_positions *positions, int64_t at);
