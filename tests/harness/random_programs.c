#include "tests/harness/random_programs.h"

#include <stdlib.h>

#include "support/arena.h"
#include "tests/harness/check.h"
#include "tests/harness/random_writer.h"

enum { LARGEST_VOLUME = 60000, MAX_STATEMENTS = 4 };

/* Some are equal, so that tensors can be transposed and have diagonals. */
static void choose_extents(writer *w)
{
    static const int choices[] = {1, 2, 2, 3, 3, 4, 5, 7, 8, 13, 16, 17, 32, 33, 70};
    for (int64_t volume = INT64_MAX; volume > LARGEST_VOLUME;) {
        volume = 1;
        for (int i = 0; i < INDEX_COUNT; i++) {
            w->extents[i] = i > 0 && one_in(w, 4) ? w->extents[below(w, i)]
                                                  : choices[below(w, TL_COUNT(choices))];
            volume *= w->extents[i];
        }
    }
    if (one_in(w, 16))
        w->extents[below(w, INDEX_COUNT)] = 0;
}

/* Factors that between them use every index of the set. */
static void put_factors(writer *w, index_set indices, const char *between, bool is_truth)
{
    index_set unused = indices;
    for (int left = one_in(w, 2) ? 2 : 2 + below(w, 5); left > 0 || unused; left--) {
        index_set own = some_indices(w, unused, 2);
        own |= some_indices(w, indices, 1 + below(w, 2));
        unused &= ~own;
        put_plain_load(w, own, is_truth);
        put(w, "%s", left > 1 || unused ? between : "");
    }
}

/* A product of many factors in one of the semirings. A plain sum is left implicit. */
static void put_contraction(writer *w, index_set axes, bool is_truth)
{
    index_set bound = some_indices(w, ALL_INDICES & ~axes, 1 + below(w, 3));
    if (!is_truth && !one_in(w, 4)) {
        put_factors(w, axes | bound, " ", false);
        return;
    }
    put(w, "%s ", is_truth ? "EXISTS" : ONE_OF(w, "MIN", "MAX", "LOGSUMEXP"));
    put_indices(w, bound);
    put(w, ". ");
    put_factors(w, axes | bound, is_truth ? " AND " : " + ", is_truth);
}

/* Returns the number of the tensor that it defines. */
static int put_equation(writer *w)
{
    index_set axes = some_indices(w, ALL_INDICES, one_in(w, 8) ? below(w, 5) : 1 + below(w, 3));
    random_tensor tensor = tensor_over(w, axes, one_in(w, 3));

    /* The right side comes first, since it numbers the inputs that it adds. */
    FILE *statements = w->statements;
    char *right;
    size_t length;
    w->statements = open_memstream(&right, &length);
    REQUIRE(w->statements != NULL);
    if (one_in(w, 3))
        put_contraction(w, axes, tensor.is_truth);
    else
        (tensor.is_truth ? put_truth : put_real)(w, (scope){axes, axes}, 2 + below(w, 2));
    fclose(w->statements);
    w->statements = statements;

    print_reference(statements, w->tensor_count, &tensor);
    put(w, " = %s\n", right);
    free(right);
    w->tensors[w->tensor_count] = tensor;
    return w->tensor_count++;
}

static void put_statements(writer *w)
{
    choose_extents(w);
    put_settings(w);
    int first = put_equation(w), last = first;
    for (int more = below(w, MAX_STATEMENTS); more > 0; more--)
        last = put_equation(w);
    if (one_in(w, 5)) {
        index_set free_indices = some_indices(w, ALL_INDICES, below(w, 3));
        put(w, "(");
        put_truth(w, (scope){free_indices, free_indices}, 3);
        put(w, ")\n");
    } else if (first != last && one_in(w, 4)) {
        put(w, "output T%d, T%d\n", last, first);
    }
}

char *random_program(uint64_t seed)
{
    return write_program(seed, put_statements);
}

static void put_statements_with_all_functions(writer *w)
{
    w->has_all_functions = true;
    put_statements(w);
}

char *random_function_program(uint64_t seed)
{
    return write_program(seed, put_statements_with_all_functions);
}

static void put_sparse_statements(writer *w)
{
    w->has_sparse_inputs = true;
    put_statements(w);
}

char *random_sparse_program(uint64_t seed)
{
    return write_program(seed, put_sparse_statements);
}

seed_range random_seeds(int count)
{
    const char *setting = getenv("TL_SEEDS");
    if (!setting)
        return (seed_range){0, (uint64_t)count};
    char *rest;
    uint64_t number = strtoull(setting, &rest, 10);
    return *rest == '+' ? (seed_range){number, number + strtoull(rest + 1, NULL, 10)}
                        : (seed_range){0, number};
}
