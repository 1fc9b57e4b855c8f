/* Results that are made in an operand's order and transposed afterwards. */
#include <stdlib.h>

#include "backends/cpu/schedule/core_model.h"
#include "tests/harness/programs.h"

/* Gives how many of the runs transposed a result. */
static int check_form(const char *form, uint64_t seed)
{
    char *text;
    REQUIRE(
        asprintf(
            &text,
            "index a : %d; index b : %d; index k : %d; index j : 3; index l : 2; index m : 23\n%s\n"
            "output Y",
            5 + (int)(seed * 23 % 37), 3 + (int)(seed * 17 % 41), 6 + (int)(seed % 7), form) > 0);
    coverage seen = {0};
    tl_core_model core;
    run_settings way = {.pipeline = "none", .backend = &tl_backend_cpu, .seen = &seen};
    way = on_tiny_machine(way, &core, seed);
    core.min_regrouped_work = 1;
    core.min_regrouped_side = core.min_part_terms = 1e9;
    core.transposed_share = core.sure_transposed_share = 1000;
    check_agrees(text, way);
    CHECK(seen.verified == 1);
    free(text);
    return seen.transpositions;
}

static void transposed_results_agree(void)
{
    static const char *const forms[] = {
        "Y[j, b, a] = X[a, k, b] W[j, k]",
        "Y[b, j, a] = tanh((SUM k. X[k, a, b] W[k, j]) + c[b]) + a",
        "Y[b, a, j] = X[k, a, l, b] W[l, a, j, k]",
        "Y[m, j, b, a] = relu((SUM k. X[a, k, m, b] W[j, k]) + c[m])",
        "Y[b, l, j, m, a] = X[m, a, l, k, b] W[k, m, j]",
        "Y[b, a] = MAX k. X[a, k, b] + k",
        "Y[j, b, a] = MIN k. X[a, k, b] + W[j, k]",
        "Y[j, b, a] = SUM k. abs(X[a, k, b] - W[j, k])",
    };
    for (int seed = 0; seed < 3 * TL_COUNT(forms); seed++)
        CHECK(check_form(forms[seed % TL_COUNT(forms)], (uint64_t)seed) == 1);
}

static void other_results_keep_their_order(void)
{
    static const char *const forms[] = {
        "Y[j, a, b] = X[a, k, b] W[j, k]",
        "Y[j, b, a] = X[a, b, k] W[j, k]",
        "Y[k, b, a] = X[a, l, b] W[k, l]",
        "Y[b, a] = ARGMAX k. X[a, k, b]",
    };
    for (int i = 0; i < TL_COUNT(forms); i++)
        CHECK(check_form(forms[i], (uint64_t)i) == 0);
}

TEST_MAIN(TEST(transposed_results_agree), TEST(other_results_keep_their_order))
