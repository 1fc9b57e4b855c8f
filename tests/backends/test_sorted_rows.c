/* Scatters and looked-up weights, with keys that crowd together or fall outside their axis. */
#include <stdlib.h>

#include "backends/cpu/schedule/core_model.h"
#include "tests/harness/programs.h"
#include "tests/harness/random_programs.h"

static const char *const keys[] = {
    "floor(R[n, k] * size(e))", "floor(R[n, k] * (size(e) + 4)) - 2", "floor(R[n, k]^4 * size(e))",
    "1 + 0 * R[n, k]",          "ARGMAX e. Score[n, k, e]",
};

static void check_random(const char *const *forms, int count, coverage *seen)
{
    static const char *const dtypes[] = {"f32", "f64", "f32", "bf16"};
    seed_range seeds = random_seeds(2 * count);
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
        char *text;
        REQUIRE(asprintf(&text,
                         "dtype %s\nindex n : %d; index k : %d; index e : %d; index d : %d\n"
                         "index f : %d; index t : 4; input R[n, k] ~ uniform(0, 1)\n"
                         "Key[n, k] = %s\nFirst[n] = Key[n, 0]\n%s\noutput Y",
                         dtypes[seed / 3 % TL_COUNT(dtypes)], 5 + (int)(seed * 11 % 67),
                         1 + (int)(seed % 3), 2 + (int)(seed * 3 % 7), 2 + (int)(seed * 5 % 19),
                         2 + (int)(seed * 7 % 23), keys[seed / 2 % TL_COUNT(keys)],
                         forms[seed % (uint64_t)count]) > 0);
        tl_core_model core;
        run_settings way = {.pipeline = seed % 5 == 4 ? "none" : "standard",
                            .backend = seed % 8 == 7 ? &tl_backend_blas : &tl_backend_cpu,
                            .seen = seen};
        check_agrees(text, on_tiny_machine(way, &core, seed));
        free(text);
    }
    check_coverage(seen);
}

static void scatters_agree(void)
{
    static const char *const forms[] = {
        "input Z[e, d]; S[First[n], d] += X[n, d]; Y[e, d] = S[e, d] + Z[e, d]",
        "input Z[e, d]; S[Key[n, k], d] += G[n, k] X[n, d]; Y[e, d] = S[e, d] Z[e, d]",
        "input Z[e, d]; S[First[n], d] max= X[n, d] + n; Y[e, d] = max(S[e, d], Z[e, d])",
        "input Z[k, e]; S[k, Key[n, k]] += X[n, d]^2; Y[k, e] = S[k, e] - Z[k, e]",
        "input E[e, d]; L = SUM n, k, d. tanh(E[Key[n, k], d]) X[n, d]; Y[e, d] = GRAD(L, E[e, d])",
        ("input Z[e, d]; S[t, First[n], d] += X[n, d] tanh(Y[t - 1, Key[n, 0], d] + 1)\n"
         "Y[t, e, d] = S[t, e, d] / 8 + Z[e, d]"),
        "input Z[e]; S[Key[n, k]] += 1; Y[e] = S[e] Z[e]",
    };
    coverage seen = {0};
    check_random(forms, TL_COUNT(forms), &seen);
    CHECK(seen.scatters > seen.verified / 2);
}

static void looked_up_weights_agree(void)
{
    static const char *const forms[] = {
        "input W[e, f, d]; Y[n, f] = X[n, d] W[First[n], f, d]",
        "input W[e, f, d]; input V[e, d, f]\n"
        "H[n, k, f] = silu(X[n, d] W[Key[n, k], f, d])\n"
        "Y[n, d] = G[n, k] H[n, k, f] V[Key[n, k], d, f]",
        "input W[d, e, f]; Y[f, k, n] = relu((SUM d. W[d, Key[n, k], f] X[d, n]) + B[f])",
        "input W[e, f, d]; Y[n, f] = SUM d. X[n, d] (W[First[n], f, d] + 1)",
        "input W[e, f, d]; L = SUM n, f. (SUM d. X[n, d] W[First[n], f, d])^2\n"
        "Y[n, d] = GRAD(L, X[n, d])",
        "input W[e, f, d]; L = SUM n, f. (SUM d. X[n, d] W[First[n], f, d])^2\n"
        "Y[e, f, d] = GRAD(L, W[e, f, d])",
        "input W[e, d, c]; Y[t, n, d] = X[t, n, d] + tanh(Y[t - 1, n, c] W[First[n], d, c])",
    };
    coverage seen = {0};
    check_random(forms, TL_COUNT(forms), &seen);
    CHECK(seen.experts > seen.verified / 3);
}

TEST_MAIN(TEST(scatters_agree), TEST(looked_up_weights_agree))
