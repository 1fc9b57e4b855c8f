/* The one formula for what a step costs. */
#pragma once

/* In any one unit. Sizes count cells. */
typedef struct {
    double step, multiply_add;
    double near_cell, far_cell; /* to read one from a tensor that fits the cache, or does not */
    double cache_cells;
    double ceiling; /* no saving justifies an intermediate larger than this; may be infinite */
} tl_prices;

static inline double tl_price_of_reading(const tl_prices *prices, double cells)
{
    return cells * (cells <= prices->cache_cells ? prices->near_cell : prices->far_cell);
}

/* Traffic adds to arithmetic, which puts a step without reuse far below the peak rate. A write
 * costs two reads, since each line is fetched first. */
static inline double tl_price_of_step(const tl_prices *prices, double volume, double left,
                                      double right, double result)
{
    return prices->step + prices->multiply_add * volume + tl_price_of_reading(prices, left) +
           tl_price_of_reading(prices, right) + 2 * tl_price_of_reading(prices, result);
}
