/* The state and the expressions of random programs. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "support/diag.h"
#include "support/random.h"

enum { INDEX_COUNT = 6, ALL_INDICES = (1 << INDEX_COUNT) - 1, MAX_AXES = 4, MAX_TENSORS = 256 };

/* Bit n stands for the nth of the program's indices. */
typedef unsigned index_set;

typedef struct {
    int rank, axes[MAX_AXES]; /* each axis has the extent of that index */
    bool is_truth;            /* its values are meant to lie in [0, 1] */
} random_tensor;

typedef struct {
    tl_random random;
    FILE *declarations, *statements;
    int extents[INDEX_COUNT];
    random_tensor tensors[MAX_TENSORS]; /* number n is called Tn */
    int tensor_count, table_count, last_table_index;
    bool has_sparse_inputs, has_all_functions;
} writer;

/* The text, which the caller frees: a comment with the seed, the declarations, the statements. */
char *write_program(uint64_t seed, void (*write)(writer *w));

/* A strategy, a type and the extents. */
void put_settings(writer *w);

/* The indices that an expression may use, and those of them that it should. */
typedef struct {
    index_set usable, wanted;
} scope;

static inline int below(writer *w, int bound)
{
    return (int)tl_random_below(&w->random, bound);
}

static inline bool one_in(writer *w, int odds)
{
    return below(w, odds) == 0;
}

#define ONE_OF(w, ...)                                                                             \
    ((const char *[]){__VA_ARGS__}[below(w, sizeof(const char *[]){__VA_ARGS__} / sizeof(char *))])

static inline char index_letter(int index)
{
    return (char)('i' + index);
}

/* A member of a set that is not empty. */
int any_index(writer *w, index_set set);

/* Up to `count` members of the set. */
index_set some_indices(writer *w, index_set set, int count);

/* The members in any order, as the axes of a tensor. */
random_tensor tensor_over(writer *w, index_set set, bool is_truth);

/* `T3[i, k]` */
void print_reference(FILE *out, int number, const random_tensor *tensor);

void put(writer *w, const char *format, ...) TL_PRINTF(2, 3);
void put_indices(writer *w, index_set set);

/* A tensor at exactly these indices. */
void put_plain_load(writer *w, index_set indices, bool is_truth);

void put_real(writer *w, scope where, int depth);
void put_truth(writer *w, scope where, int depth);
