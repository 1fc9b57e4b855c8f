/* Seeded chains of layers, large enough for wide loads, row kernels, attention and epilogues. */
#pragma once

#include <stdint.h>

/* The text, which the caller frees. */
char *random_layers(uint64_t seed);
