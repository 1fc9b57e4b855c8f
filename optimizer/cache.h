/* How the passes that work on memory traffic see the cache. */
#pragma once

#include "optimizer/optimizer.h"

enum {
    TL_CACHE_SPEEDUP = 5,   /* over main memory */
    TL_HUGE_IN_CACHES = 64, /* a tensor past this is avoided even at some cost in time */
};

static inline double tl_cache_bytes(const tl_optimizer_options *options)
{
    return options->cache_bytes > 0 ? (double)options->cache_bytes : 1 << 20;
}
