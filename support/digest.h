/* A quick hash to tell contents apart, at about the speed of memory. It resists no attack.
 * Results record it, so it must not change. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* `earlier` is the digest of what came before, or 0. */
uint64_t tl_digest(uint64_t earlier, const void *bytes, size_t size);
