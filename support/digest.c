#include "support/digest.h"

#include <string.h>

#include "support/random.h"

enum { LANES = 4 }; /* whose multiplications overlap */

static uint64_t mix(uint64_t state, uint64_t word)
{
    return tl_random_bits(&(tl_random){state ^ word});
}

static void absorb(uint64_t lanes[LANES], const char *bytes, size_t size)
{
    uint64_t words[LANES] = {0};
    memcpy(words, bytes, size);
    for (int i = 0; i < LANES; i++)
        lanes[i] = mix(lanes[i], words[i]);
}

uint64_t tl_digest(uint64_t earlier, const void *bytes, size_t size)
{
    uint64_t lanes[LANES] = {0}, digest = mix(earlier, size);
    const char *at = bytes;
    for (; size >= sizeof lanes; size -= sizeof lanes, at += sizeof lanes)
        absorb(lanes, at, sizeof lanes);
    if (size > 0)
        absorb(lanes, at, size);
    for (int i = 0; i < LANES; i++)
        digest = mix(digest, lanes[i]);
    return digest;
}
