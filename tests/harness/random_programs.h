/* Seeded programs that range over the whole language. They are small enough to verify in full, and
 * most of their cells are finite. */
#pragma once

#include <stdint.h>

/* The text, which the caller frees. Its first line is a comment with the seed. */
char *random_program(uint64_t seed);

/* Likewise, with rounding, remainders and the other functions whose names are not reserved. */
char *random_function_program(uint64_t seed);

/* Likewise, with most inputs sparse. */
char *random_sparse_program(uint64_t seed);

/* Likewise: stratified rules; equations under min= or max= that read themselves; equations in
 * pieces; and reductions of a few sparse and dense factors. */
char *random_rule_program(uint64_t seed);
char *random_fixpoint_program(uint64_t seed);
char *random_piece_program(uint64_t seed);
char *random_join_program(uint64_t seed);

/* Likewise: recurrences, with positions and look-ups by them. */
char *random_recurrence_program(uint64_t seed);

/* Likewise, a chain of up to 23 layers with large scales, divisors and offsets. */
char *deep_program(uint64_t seed);

/* The seeds for a test to run: first..end-1. */
typedef struct {
    uint64_t first, end;
} seed_range;

/* 0..count-1, unless the environment has TL_SEEDS=COUNT or TL_SEEDS=FIRST+COUNT. */
seed_range random_seeds(int count);
