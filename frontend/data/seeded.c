#include <math.h>

#include "frontend/data/data.h"
#include "support/random.h"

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
