/* Compiles panels.inc for each type, with vectors of VECTOR_BITS. */

#define REAL float
#define WHOLE uint32_t
#define SUFFIX ps
#define REAL_LIMIT(name) FLT_##name
#include "backends/cpu/thin/panels.inc"

#define REAL double
#define WHOLE uint64_t
#define SUFFIX pd
#define REAL_LIMIT(name) DBL_##name
#include "backends/cpu/thin/panels.inc"

#undef VECTOR_BITS
#undef FEATURES
