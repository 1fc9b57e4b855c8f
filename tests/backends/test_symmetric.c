/* Results of which one triangle is computed, and their near misses. */
#include <stdlib.h>

#include "backends/cpu/schedule/core_model.h"
#include "tests/harness/programs.h"

/* Gives how many of the runs took a triangle. */
static int check_form(const char *form, uint64_t seed)
{
    char *text;
    REQUIRE(asprintf(&text, "index i, j : %d; index n : %d; index b : 3\n%s\noutput Y",
                     5 + (int)(seed * 23 % 67), 6 + (int)(seed * 17 % 41), form) > 0);
    coverage seen = {0};
    tl_core_model core;
    run_settings way = {.pipeline = "basic", .backend = &tl_backend_cpu, .seen = &seen};
    check_agrees(text, on_tiny_machine(way, &core, seed));
    CHECK(seen.verified == 1);
    free(text);
    return seen.triangles;
}

static void symmetric_results_agree(void)
{
    static const char *const forms[] = {
        "Y[i, j] = X[i, n] X[j, n]",
        "Y[j, i] = tanh((SUM n. X[n, i] X[n, j]) + c[i]) + i",
        "Y[i, b, j] = X[b, i, n] X[b, j, n]",
        "Y[i, j] = SUM n. abs(X[i, n] - X[j, n])",
        "Y[i, j] = SUM n. (X[i, n] - X[j, n])^2",
        "Y[i, j] = MAX n. min(X[i, n], X[j, n])",
        "Y[i, j] = MIN n. X[i, n] + X[j, n]",
        "input X[i, n] ~ bernoulli(0.1); Y[i, j] = X[i, n] X[j, n]",
    };
    for (int seed = 0; seed < 3 * TL_COUNT(forms); seed++)
        CHECK(check_form(forms[seed % TL_COUNT(forms)], (uint64_t)seed) == 1);
}

static void other_results_are_computed_whole(void)
{
    static const char *const forms[] = {
        "Y[i, j] = X[i, n] Z[j, n]",
        "Y[i, j] = MAX n. X[i, n] - X[j, n]",
        "Y[i, j] = SUM n. (X[i, n] - X[j, n])^3",
        "Y[i, j] = SUM n. (X[i, n] - X[j, n]) (X[i, n] + X[j, n])",
        "input X[i, n]; Y[i, j] = X[i, n] X[j, n + 1]",
        "Y[i, j] = SUM n. X[i, n] > X[j, n]",
    };
    for (int i = 0; i < TL_COUNT(forms); i++)
        CHECK(check_form(forms[i], (uint64_t)i) == 0);
}

TEST_MAIN(TEST(symmetric_results_agree), TEST(other_results_are_computed_whole))
