/* Sets of indices as bits, and their weights. */
#pragma once

#include <stdint.h>

#include "optimizer/search/network.h"

/* For functions that weigh sets in their inner loop: the x86-64 baseline counts bits in software.
 */
#ifdef __x86_64__
#define TL_COUNTS_BITS __attribute__((target("popcnt")))
#else
#define TL_COUNTS_BITS
#endif

typedef struct {
    int words; /* in a set */
    const double *weights;
    double *word_weights; /* what all the indices of a word weigh, or NaN if they differ */
    bool is_uniform;      /* all indices weigh the same */
} tl_scales;

static inline tl_scales tl_scales_of(tl_arena *arena, const tl_network *network)
{
    int words = network->index_count / 64 + 1;
    tl_scales scales = {words, network->weights, TL_NEW(arena, double, words), true};
    for (int index = 0; index < network->index_count; index++) {
        double weight = network->weights[index], *shared = &scales.word_weights[index / 64];
        *shared = index % 64 == 0 || *shared == weight ? weight : NAN;
        scales.is_uniform &= weight == network->weights[0];
    }
    return scales;
}

static inline uint64_t *tl_set_at(const tl_scales *scales, uint64_t *sets, int position)
{
    return sets + (size_t)position * (size_t)scales->words;
}

static inline bool tl_set_has(const uint64_t *set, int index)
{
    return set[index / 64] >> (index % 64) & 1;
}

static inline void tl_set_add(uint64_t *set, int index)
{
    set[index / 64] |= (uint64_t)1 << (index % 64);
}

static inline void tl_set_remove(uint64_t *set, int index)
{
    set[index / 64] &= ~((uint64_t)1 << (index % 64));
}

TL_COUNTS_BITS static inline double tl_weigh_common(const tl_scales *scales, const uint64_t *a,
                                                    const uint64_t *b)
{
    if (scales->is_uniform) {
        int count = 0;
        for (int word = 0; word < scales->words; word++)
            count += __builtin_popcountll(a[word] & b[word]);
        return count * scales->word_weights[0];
    }
    double weight = 0;
    for (int word = 0; word < scales->words; word++) {
        uint64_t common = a[word] & b[word];
        if (!isnan(scales->word_weights[word]))
            weight += __builtin_popcountll(common) * scales->word_weights[word];
        else
            for (; common; common &= common - 1)
                weight += scales->weights[64 * word + __builtin_ctzll(common)];
    }
    return weight;
}
