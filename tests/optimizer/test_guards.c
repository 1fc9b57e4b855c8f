/* Reductions under bands, triangles and one-hot factors. */
#include "backends/cpu/schedule/core_model.h"
#include "tests/harness/random_programs.h"
#include "tests/optimizer/formulas.h"

#define LONG "index t, s : 100; "

static void a_band_is_walked_alone(void)
{
    becomes("simplify,guards", LONG "Y[t] = SUM s. IF abs(t - s) <= 2 THEN X[s] ELSE 0",
            "Y[t] = SUM offset. X[offset + t - 2]");
    becomes("simplify,guards", LONG "Y[t] = (s = t - 1) X[s]",
            "%[t] = X[t - 1]; % = SUM s. X[s] - X[s]; Y[t] = %[t] + %");
    becomes("simplify,guards", LONG "index w : 3; input H[w]; Y[t] = H[t - 2 * s] X[s]",
            "%[t] = SUM s, offset. if(t == offset + s * 2, H[offset] * X[s], 0); % = SUM s. X[s] - "
            "X[s]; Y[t] = %[t] + %");
    stays("simplify,guards", LONG "Y[t] = SUM s. IF abs(t - s) <= 20 THEN X[s] ELSE 0");
    stays("simplify,guards", LONG "Y[t] = (abs(t - s) <= 2) A[t, s] X[s]");
    stays("simplify,guards",
          LONG "Y[t, i] = SUM s. IF abs(t - s) <= 2 THEN A[t, s] X[s, i] ELSE 0");
    stays("simplify,guards",
          LONG "Y[t] = SUM s. IF abs(t - s) <= 2 THEN exp(Q[t, i] K[s, i]) ELSE 0");
    stays("simplify,guards", LONG "P[t, s] = SOFTMAX s. IF abs(t - s) <= 2 THEN A[t, s] ELSE -inf");
}

static void a_one_hot_factor_is_a_look_up(void)
{
    becomes("simplify,guards", LONG "Y[t] = SUM s. IF Key[t] = s THEN X[s] ELSE 0",
            "%[t] = position(Key[t]); Y[t] = X[%[t]]");
    becomes("simplify,guards", LONG "Y[t] = SUM s. Key[s] = t",
            "%[s] = position(Key[s]); Y[t] = SUM s. if(t == f32(%[s]), 1, 0)");
    stays("simplify,guards", LONG "Y[t] = SUM s. IF Key[t] = s THEN X[s] AND s < t ELSE 0");
    stays("simplify,guards", "index t : 500; Y[t] = (Key[t] = i) X[i]");
}

static void a_strided_softmax_keeps_its_scores_together(void)
{
    stays("simplify,phases",
          LONG "P[t, s] = SOFTMAX s. IF (t - s) % 4 = 0 THEN Q[t, i] K[s, i] ELSE -inf");
}

/* N has a few NaNs and B a few infinities. Some of the keys are off their axis, or no number. */
static void check_form(const char *form, const char *test, uint64_t seed, coverage *seen)
{
    char *text;
    const char *gap = strstr(form, "$$");
    REQUIRE(asprintf(&text,
                     "dtype %s\nindex t : %d; index s : %d; index c : %d; index w : %d\n"
                     "input X[s, c]; input Q[t, c]; input A[t, s]; input H[w]\n"
                     "N[s, c] = sqrt(Raw[s, c] + 0.998); B[s, c] = 1 / (Raw[s, c] > -0.998)\n"
                     "G[w] = log(H[w] + 0.6); Key[t] = round(sqrt(R[t] + 0.9) * 300) / 2 - 20\n"
                     "%.*s(%s)%s\noutput Y",
                     seed % 5 == 1 ? "f64" : "f32", 100 + (int)(seed * 37 % 41),
                     100 + (int)(seed * (seed % 2 ? 37 : 11) % 41), 16 + (int)(seed % 3),
                     1 + (int)(seed % 7), (int)(gap - form), form, test, gap + 2) > 0);
    tl_core_model core;
    run_settings ways[3] = {{.pipeline = "standard", .backend = &tl_backend_cpu, .seen = seen},
                            {.pipeline = "guards", .seen = seen}};
    ways[2] = on_tiny_machine(ways[0], &core, seed);
    check_agrees_each(text, ways, TL_COUNT(ways));
    free(text);
}

/* In a form, `$$` stands for a test. The two counts share no factor, so every pair comes up. */
static void results_agree(void)
{
    static const char *const forms[] = {
        "Y[t, c] = SUM s. IF $$ THEN N[s, c] ELSE 0",
        "Y[c, t] = MAX s. IF $$ THEN X[s, c] + Q[t, c] ELSE -inf",
        "Y[t, c] = $$ N[s, c]",
        "Y[t, c] = $$ B[s, c] log(Q[t, c] + 0.999)",
        "Y[s, c] = $$ sqrt(Q[t, c] + 0.998)",
        "Y[t, c] = SUM s. $$ * (1 / X[s, c]) * sqrt(s)",
        "Y[t, c] = SUM s. (IF $$ THEN log(s - t + 90) ELSE 0) X[s, c]",
        "Y[t, c] = SUM s. IF $$ THEN A[t, s] N[s, c] ELSE 0",
        "Y[c, t] = SUM s. IF $$ THEN sqrt(A[t, s] + 0.9999) B[s, c] X[s, c] H[0] ELSE 0",
        "Y[c] = SUM t, s. IF $$ THEN Q[t, c] N[s, c] ELSE 0",
        "Y[t] = SUM s. $$",
        "Y[t, c] = SUM s. IF $$ AND X[s, c] > 0 THEN exp(-(t - s)^2 / 99) ELSE 0",
        "L = SUM t, c. (SUM s. $$ X[s, c])^2; Y[s, c] = GRAD(L, X[s, c])",
        ("L = SUM t, c. (SUM s. IF $$ THEN A[t, s] X[s, c] ELSE 0) sqrt(Q[t, c] + 0.998)\n"
         "Y[s, c] = GRAD(L, X[s, c])"),
        ("L = SUM t, c. (SUM s. IF $$ THEN A[t, s] N[s, c] ELSE 0) Q[t, c]\n"
         "Y[t, s] = GRAD(L, A[t, s])"),
    };
    static const char *const tests[] = {
        "abs(t - s) <= 3",
        "s <= t",
        "Key[t] = s",
        "s > t - 5 AND NOT s > t",
        "2 * s > t + 7",
        "s = t + 2",
        "s + 3 >= t",
        "t - t % 4 = s - s % 4",
        "s >= 3 * t - 40 AND s < 3 * t - 36 AND s != 50",
        "s = Key[t] AND t > 4",
        "abs(t + s - 99) < 2 OR t + s = 102",
    };
    coverage seen = {0};
    seed_range seeds = random_seeds(4 * TL_COUNT(forms));
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++)
        check_form(forms[seed % TL_COUNT(forms)], tests[seed % TL_COUNT(tests)], seed, &seen);
    check_coverage(&seen);
}

/* Here `$$` is a subscript of G, which is short and may hold a NaN. */
static void short_factors_agree(void)
{
    static const char *const forms[] = {
        "Y[t, c] = G[$$] X[s, c]",
        "Y[c, t] = H[$$] N[s, c]",
        "Y[s, c] = G[$$] Q[t, c]",
        "L = SUM t, c. (H[$$] X[s, c])^2; Y[w] = GRAD(L, H[w])",
    };
    static const char *const subscripts[] = {"t - s", "s - t + 2", "t - 2 * s + 1",
                                             "t + 3 * s - 90", "2 * t - 2 * s"};
    coverage seen = {0};
    seed_range seeds = random_seeds(TL_COUNT(forms) * TL_COUNT(subscripts));
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++)
        check_form(forms[seed % TL_COUNT(forms)], subscripts[seed % TL_COUNT(subscripts)], seed,
                   &seen);
    check_coverage(&seen);
}

static void two_bands_and_experts_agree(void)
{
    static const char *const programs[] = {
        "index y, x, u, v : 19; index i, j : 3; input H[i, j]; Y[y, x] = H[y - u, x - v + 1] X[u, "
        "v]",
        ("index y, x : 13; index u, v : 25; index i, j : 4; index c : 2; input W[c, i, j]\n"
         "Y[u, v] = W[c, u - 2 * y + 1, v - 2 * x] X[c, y, x]"),
        ("index t : 70; index e : 9; index d, f : 50; Route[t] = ARGMAX e. X[t, d] G[d, e]\n"
         "Y[t, f] = (Route[t] = e) X[t, d] W[e, d, f]"),
    };
    for (int i = 0; i < TL_COUNT(programs); i++)
        check_agrees(programs[i],
                     (run_settings){.pipeline = "standard", .backend = &tl_backend_cpu});
}

TEST_MAIN(TEST(a_band_is_walked_alone), TEST(a_one_hot_factor_is_a_look_up),
          TEST(a_strided_softmax_keeps_its_scores_together), TEST(results_agree),
          TEST(short_factors_agree), TEST(two_bands_and_experts_agree))
