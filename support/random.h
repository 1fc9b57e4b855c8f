/* Seeded random numbers (SplitMix64), the same on every machine. */
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t state; /* any seed will do */
} tl_random;

static inline uint64_t tl_random_bits(tl_random *random)
{
    uint64_t z = random->state += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

/* Uniform in [0, 1). */
static inline double tl_random_unit(tl_random *random)
{
    return (double)(tl_random_bits(random) >> 11) * 0x1p-53;
}

/* Uniform in [0, bound), for a positive bound. */
static inline int64_t tl_random_below(tl_random *random, int64_t bound)
{
    return (int64_t)(tl_random_unit(random) * (double)bound);
}
