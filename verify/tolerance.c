#include "verify/tolerance.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/integer.h"
#include "support/sorting.h"

#define SAFETY 4.0 /* the tolerance, in spreads */

/* One draw serves most results. A cell that fails gets more, and stronger ones: it may hang on a
 * comparison that one draw in two turns, or on roundings that all fell one way. */
enum { FIRST_DRIFTING_DRAW = 3, MIN_DRAWS = 5, MAX_DRAWS = 17 };
#define FIRST_GAIN 6.0
#define GAIN_PER_DRAW 0.5

/* Then come *probes*, which only tell which of the cells that no draw has moved are near to moving.
 * Their far larger narrow roundings move one just under the corner of a relu. Their other roundings
 * fall alike, as those of equal values do: a sum of exp(-1e30 - m), where m is -1e30 rounded, is
 * infinite as long as one term errs upward. */
enum { PROBES = 20 };
#define PROBE_GAIN 8.0
#define PROBE_SCATTER 0.01

#define HOPELESS 8.0 /* an error this many times any tolerance, which more draws will not reach */

/* Of the largest value. Narrow types round by more than the usual share in a single step. */
#define USEFUL_SHARE 0.01
#define USEFUL_NARROW_ROUNDINGS 64.0
#define USEFUL_UNDERFLOWS 4096.0

enum { MEDIAN_CELLS = 511 };

double tl_largest_finite(const tl_tensor *tensor)
{
    double largest = 0;
    for (int64_t cell = 0; cell < tensor->cells; cell++) {
        double size = fabs(tl_tensor_get(tensor, cell));
        largest = size > largest && isfinite(size) ? size : largest;
    }
    return largest;
}

tl_status tl_expected_init(tl_expected *expected, tl_tensor *exact, tl_diag *diag)
{
    *expected = (tl_expected){.count = exact->cells,
                              .exact = exact->data,
                              .spread = calloc((size_t)exact->cells + 1, sizeof(double)),
                              .largest = tl_largest_finite(exact),
                              .max_tolerance = DBL_MAX};
    exact->data = NULL;
    return expected->spread ? TL_OK : tl_fail_memory(diag);
}

void tl_expected_release(tl_expected *expected)
{
    free(expected->exact);
    free(expected->spread);
    *expected = (tl_expected){0};
}

tl_noise tl_draw_noise(int draw, tl_dtype dtype, uint64_t seed)
{
    tl_random random = {seed * MAX_DRAWS + (uint64_t)draw};
    tl_noise noise = {.random = {tl_random_bits(&random)},
                      .dtype = dtype,
                      .drifts = draw >= FIRST_DRIFTING_DRAW,
                      .gain = FIRST_GAIN + GAIN_PER_DRAW * draw,
                      .narrow_gain = draw < MAX_DRAWS ? 1 : PROBE_GAIN,
                      .scatter = draw < MAX_DRAWS ? 1 : PROBE_SCATTER};
    noise.biases.state = tl_random_bits(&random);
    return noise;
}

static void find_usual(tl_expected *expected)
{
    double spreads[MEDIAN_CELLS], shares[MEDIAN_CELLS];
    int count = 0;
    tl_random random = {0};
    for (int64_t i = 0; i < tl_min(MEDIAN_CELLS, expected->count); i++) {
        int64_t at =
            expected->count <= MEDIAN_CELLS ? i : tl_random_below(&random, expected->count);
        double spread = expected->spread[at];
        if (spread == 0 || !isfinite(spread) || expected->exact[at] == 0)
            continue;
        spreads[count] = spread;
        shares[count++] = spread / fabs(expected->exact[at]);
    }
    qsort(spreads, (size_t)count, sizeof *spreads, tl_ascending);
    qsort(shares, (size_t)count, sizeof *shares, tl_ascending);
    expected->usual_spread = count ? spreads[(count - 1) / 2] : 0;
    expected->usual_share = count ? shares[(count - 1) / 2] : 0;
}

void tl_expected_add_draw(tl_expected *expected, const tl_noise *noise, const tl_tensor *draw)
{
    const double *moved = draw->data;
    for (int64_t at = 0; at < expected->count; at++) {
        double exact = expected->exact[at], distance = fabs(moved[at] - exact);
        if (!isfinite(distance))
            distance = moved[at] == exact || (isnan(exact) && isnan(moved[at])) ? 0 : INFINITY;
        if (noise->narrow_gain == 1)
            expected->spread[at] = fmax(expected->spread[at], distance);
        else if (expected->spread[at] == 0 && (isfinite(distance) || !isfinite(exact)))
            expected->spread[at] = distance / SAFETY;
    }
    find_usual(expected);
}

double tl_useful_tolerance(tl_dtype dtype, double largest)
{
    double narrow = ldexp(USEFUL_NARROW_ROUNDINGS, -tl_dtype_describe(dtype)->operand_digits);
    return fmax(fmax(USEFUL_SHARE, fmin(narrow, 1)) * largest,
                USEFUL_UNDERFLOWS * tl_underflow_limit(dtype));
}

/* Regrouping can turn an infinity into a NaN and back: inf (2 - 1) is not inf 2 - inf 1. */
bool tl_value_agrees(double got, double expected, double tolerance)
{
    if (isfinite(expected))
        return fabs(got - expected) <= tolerance;
    return got == expected || isnan(got) || (isnan(expected) && isinf(got));
}

/* Cells that have all but underflowed have a large share, which says nothing of the others. */
static double tolerance_at(const tl_expected *expected, int64_t at)
{
    double spread = expected->spread[at],
           by_share = expected->usual_share * fabs(expected->exact[at]);
    if (spread == 0)
        return 0;
    spread = spread > expected->usual_spread ? spread : expected->usual_spread;
    return SAFETY * (by_share > spread && by_share < SAFETY * SAFETY * spread ? by_share : spread);
}

void tl_tally_add(tl_tally *tally, const tl_expected *expected, int64_t at, int64_t cell,
                  double got)
{
    double exact = expected->exact[at], tolerance = tolerance_at(expected, at);
    if (tolerance > expected->max_tolerance) {
        ++*(isfinite(tolerance) ? &tally->too_sensitive : &tally->not_finite);
        return;
    }
    bool agrees = tl_value_agrees(got, exact, tolerance);
    double error = fabs(got - exact);
    if (!isfinite(error))
        error = agrees ? 0 : DBL_MAX;
    tally->checked++;
    tally->widest = tolerance > tally->widest ? tolerance : tally->widest;
    if (!agrees) {
        tally->wrong++;
        tally->worst_wrong = fmax(tally->worst_wrong, error);
    }
    bool is_worst =
        agrees ? !tally->wrong && error > 0 &&
                     (tally->error == 0 || error / tolerance > tally->error / tally->tolerance)
               : error == tally->worst_wrong;
    if (!is_worst && tally->checked > 1)
        return;
    tally->cell = cell;
    tally->got = got;
    tally->expected = exact;
    tally->error = error;
    tally->tolerance = tolerance;
}

bool tl_tally_wants_draw(const tl_tally *tally, int draws, bool may_jump)
{
    bool is_hopeless = !may_jump && isfinite(tally->expected) && tally->widest > 0 &&
                       tally->worst_wrong > HOPELESS * tally->widest;
    int probes = tally->tolerance == 0 ? PROBES : 0;
    return tally->wrong > 0 && draws < (is_hopeless ? MIN_DRAWS : MAX_DRAWS + probes);
}

void tl_tally_describe(const tl_tally *tally, const tl_node *tensor, const char *who, char *text,
                       size_t size)
{
    char place[200] = "";
    for (int axis = 0; axis < tensor->rank; axis++) {
        int64_t stride = (int64_t)fmin(0x1p62, tl_node_volume(tensor, axis + 1, tensor->rank));
        size_t used = strlen(place);
        snprintf(place + used, sizeof place - used, "%s%" PRId64 "%s", axis ? ", " : "[",
                 tally->positions ? tally->positions[axis]
                                  : tally->cell / stride % tensor->indices[axis].extent,
                 axis == tensor->rank - 1 ? "]" : "");
    }
    snprintf(text, size, "%.100s%s is %.9g, but %s gives %.9g (tolerance %.3g)", tensor->name,
             place, tally->got, who, tally->expected, tally->tolerance);
}

int64_t tl_grid_cell(const tl_node *tensor, const tl_positions *positions, int64_t at)
{
    uint64_t cell = 0, stride = 1; /* a tensor that exists only in blocks may have too many */
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        cell += stride * (uint64_t)tl_position_at(&positions[axis], at % positions[axis].count);
        at /= positions[axis].count;
        stride *= (uint64_t)tensor->indices[axis].extent;
    }
    return (int64_t)cell;
}
