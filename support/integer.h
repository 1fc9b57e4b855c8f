/* Arithmetic on sizes. */
#pragma once

#include <stdint.h>

static inline int64_t tl_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t tl_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t tl_clamp(int64_t value, int64_t low, int64_t high)
{
    return tl_max(low, tl_min(value, high));
}

static inline int64_t tl_ceil_div(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

static inline int64_t tl_round_up(int64_t a, int64_t multiple)
{
    return tl_ceil_div(a, multiple) * multiple;
}

/* The smallest part that covers the total in as few parts as `most` does. */
static inline int64_t tl_even_part(int64_t total, int64_t most)
{
    return tl_ceil_div(total, tl_ceil_div(total, most));
}
