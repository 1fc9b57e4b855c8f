#include <math.h>

#include "frontend/bounds.h"
#include "frontend/data/cells.h"
#include "support/random.h"

#define MOST_TRIALS 0x1p35 /* for one `bernoulli`: about a minute */

static void absorb(tl_random *random, uint64_t word)
{
    random->state ^= word;
    random->state = tl_random_bits(random);
}

static tl_random stream_for(const tl_node *node, uint64_t seed)
{
    tl_random random = {0};
    absorb(&random, seed);
    for (const char *letter = node->name; *letter; letter++)
        absorb(&random, (unsigned char)*letter);
    for (int axis = 0; axis < node->rank; axis++)
        absorb(&random, ~(uint64_t)node->indices[axis].extent);
    return random;
}

/* The least and the greatest value of the tensor's type in [low, high), so that rounding keeps a
 * value inside. */
static void narrow_bounds(bool is_f64, double *low, double *high)
{
    if (is_f64) {
        *high = nextafter(*high, *low);
        return;
    }
    float least = (float)*low, most = (float)*high;
    least = least < *low ? nextafterf(least, INFINITY) : least;
    most = most >= *high ? nextafterf(most, -INFINITY) : most;
    *high = least <= most ? most : *low;
    *low = least <= most ? least : *low;
}

static void fill_uniform(tl_tensor tensor, tl_random random, double low, double high)
{
    double least = low, most = high;
    narrow_bounds(tensor.type == TL_F64, &least, &most);
    for (int64_t cell = 0; cell < tensor.cells; cell++) {
        double value = low + (high - low) * tl_random_unit(&random);
        value = value < least ? least : value;
        tl_tensor_set(&tensor, cell, value > most ? most : value);
    }
}

/* Marsaglia's polar method, which gives two values at a time. */
static void fill_normal(tl_tensor tensor, tl_random random, double mean, double deviation)
{
    for (int64_t cell = 0; cell < tensor.cells;) {
        double u = 2 * tl_random_unit(&random) - 1, v = 2 * tl_random_unit(&random) - 1;
        double square = u * u + v * v;
        if (square >= 1 || square == 0)
            continue;
        double scale = deviation * sqrt(-2 * log(square) / square);
        tl_tensor_set(&tensor, cell++, mean + scale * u);
        if (cell < tensor.cells)
            tl_tensor_set(&tensor, cell++, mean + scale * v);
    }
}

void tl_fill_random(const tl_tensor *tensor, const tl_node *node, uint64_t seed,
                    tl_distribution distribution, const double parameters[2])
{
    tl_random random = stream_for(node, seed);
    double first = parameters[0];
    if (distribution == TL_UNIFORM)
        fill_uniform(*tensor, random, first, parameters[1]);
    else if (distribution == TL_GAUSSIAN)
        fill_normal(*tensor, random, first, parameters[1]);
    else if (distribution == TL_BERNOULLI)
        for (int64_t cell = 0; cell < tensor->cells; cell++)
            tl_tensor_set(tensor, cell, tl_random_unit(&random) < first);
    else
        for (int64_t cell = 0; cell < tensor->cells; cell++)
            tl_tensor_set(tensor, cell, (double)tl_random_below(&random, (int64_t)first));
}

/* Selection sampling (Knuth's Algorithm S), which visits every cell. */
static tl_status select_cells(tl_cell_list *cells, const tl_node *node, tl_random random,
                              int64_t count, tl_diag *diag)
{
    uint32_t positions[TL_MAX_RANK] = {0};
    for (int64_t left = (int64_t)tl_node_cells(node); cells->count < count; left--) {
        if (tl_random_below(&random, left) < count - cells->count)
            TL_TRY(tl_cells_add(cells, positions, 1, diag));
        tl_next_cell(node, positions);
    }
    return TL_OK;
}

/* Draws again for the cells that came up twice. */
static tl_status scatter_cells(tl_cell_list *cells, const tl_node *node, tl_random random,
                               int64_t count, tl_diag *diag)
{
    uint32_t positions[TL_MAX_RANK];
    while (cells->count < count) {
        while (cells->count < count) {
            for (int axis = 0; axis < node->rank; axis++)
                positions[axis] = (uint32_t)tl_random_below(&random, node->indices[axis].extent);
            TL_TRY(tl_cells_add(cells, positions, 1, diag));
        }
        TL_TRY(tl_cells_sort(cells, diag));
        tl_cells_merge(cells, false, TL_F64);
    }
    return TL_OK;
}

tl_status tl_draw_cells(tl_cell_list *cells, const tl_node *node, uint64_t seed, double count,
                        tl_diag *diag)
{
    enum {
        VISITS_PER_CELL = 64
    }; /* up to which visiting all costs less than sorting a few times */
    bool fits = !(count > (double)TL_MAX_LISTED);
    for (int axis = 0; axis < node->rank; axis++)
        fits &= node->indices[axis].extent <= TL_MAX_LISTED;
    if (!fits)
        return tl_fail(diag, TL_ERR_INPUT,
                       "%s passes the limit of 2^32 listed cells, or positions on an axis",
                       node->name);
    tl_random random = stream_for(node, seed);
    absorb(&random, 1); /* apart from the values' stream */
    int64_t whole = count > 0 ? (int64_t)count : 0;
    return tl_node_cells(node) <= VISITS_PER_CELL * count
               ? select_cells(cells, node, random, whole, diag)
               : scatter_cells(cells, node, random, whole, diag);
}

tl_status tl_draw_bernoulli(tl_cell_list *cells, const tl_node *node, uint64_t seed, double chance,
                            tl_diag *diag)
{
    if (tl_node_cells(node) > MOST_TRIALS) {
        tl_diag_set(diag, (tl_span){0}, "bernoulli would draw each of the %.3g cells of %s",
                    tl_node_cells(node), node->name);
        tl_advise(diag, "DENSITY in place of ~ bernoulli draws only the cells that it lists");
        return TL_ERR_INPUT;
    }
    tl_random random = stream_for(node, seed);
    uint32_t positions[TL_MAX_RANK];
    for (int64_t cell = 0, end = (int64_t)tl_node_cells(node); cell < end; cell++) {
        if (tl_random_unit(&random) >= chance)
            continue;
        int64_t rest = cell;
        for (int axis = node->rank - 1; axis >= 0; rest /= node->indices[axis--].extent)
            positions[axis] = (uint32_t)(rest % node->indices[axis].extent);
        TL_TRY(tl_cells_add(cells, positions, 1, diag));
    }
    return TL_OK;
}
