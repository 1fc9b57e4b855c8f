/* Tensors that are read only in part, and rows that are read again and again. */
#include "backends/cpu/schedule/core_model.h"
#include "tests/harness/random_programs.h"
#include "tests/optimizer/formulas.h"

#define PRODUCT "T[i, k] = A[i, j] B[j, k]; "

static void only_the_cells_read_are_computed(void)
{
    becomes("crop", PRODUCT "Y[k] = exp(T[3, k])",
            "%[k] = SUM j. A[3, j] * B[j, k]; Y[k] = exp(%[k])");
    becomes("crop", PRODUCT "Y[i] = exp(T[i, i]) + T[i, i]",
            "%[i] = SUM j. A[i, j] * B[j, i]; %[i] = exp(%[i]); Y[i] = %[i] + %[i]");
    becomes("crop", PRODUCT "index h : 10; Y[h, k] = exp(T[2 * h + 1, k - 1])",
            "%[h, k] = SUM j. A[2 * h + 1, j] * B[j, k]; Y[h, k] = exp(%[h, k - 1])");
    becomes("crop", PRODUCT "P[i, k] = exp(T[i, k]); Y[k] = P[0, k] / (SUM l. P[0, l])",
            "%[k] = SUM j. A[0, j] * B[j, k]; %[k] = exp(%[k]); % = SUM l. %[l]; Y[k] = %[k] / %");
    stays("crop", PRODUCT "Y[k] = T[3, k] + SUM i. T[i, k]");
    stays("crop", PRODUCT "Y[k] = exp(T[3, k]); output T, Y");
    stays("crop", PRODUCT "index h : 10; Y[h, k] = T[2 * h, k] T[2 * h + 1, k]");
    stays("crop", "input E[i, j] DENSITY 0.1; T[i, k] = E[i, j] B[j, k]; Y[k] = exp(T[3, k])");
}

static void a_repeated_row_is_reduced_once(void)
{
    becomes("factor", "index x : 40; Y[i, x] = W[i, j] X[j, x / 2]",
            "%[i, _] = SUM j. W[i, j] * X[j, _]; Y[i, x] = %[i, x // 2]");
    becomes("factor", "index e : 99; input H[k, j]; Y[e, i] = W[i, j] H[at[e], j]",
            "%[i, k] = SUM j. W[i, j] * H[k, j]; %[i] = SUM j. W[i, j] * H[20, j]; Y[e, i] = "
            "if(min(f32(at[e]) >= 0, f32(at[e]) < 20), %[i, at[e]], %[i])");
    stays("factor", "index e : 30; input H[k, j]; Y[e, i] = W[i, j] H[at[e], j]");
    stays("factor", "index e : 99; input H[k, j]; Y[e] = G[e, j] H[at[e], j]");
}

/* `few` and `many` are look-ups, some of them outside their axes. N has a few NaNs. */
static void results_agree(void)
{
    static const char *const forms[] = {
        "Y[o] = SOFTMAX o. T[size(n) - 1, o]",
        "Y[f, o] = T[few[f], o] + T[0, o + 1]",
        "Y[f] = T[few[f], few[f]] + exp(T[f + 1, 2 * f])",
        "S[n, o] = SOFTMAX o. T[n, o] + n; Y[f, d] = S[few[f], o] N[o, d] + S[3 * f, 0]",
        "S[n, o] = MAX d. T[n + d, o] - H[n, d]; Y[f, d] = S[2 * f, d / 8] - S[f - 1, 1]",
        "S[n, o] = T[n, o] S[n - 1, o] + 1; Y[f] = S[few[f], 0]",
        "S[f, o] = T[2 * f, o] S[f - 1, o] + T[few[f], 0]; Y[o] = S[1, o]",
        "L = SUM f. T[few[f], 1]^2; Y[n, d] = GRAD(L, H[n, d])",
        "input Z[n, d] ~ complex uniform(-1, 1); C[n, o] = Z[n, d] N[o, d]; Y[f] = C[few[f], 1]",
        "Y[e, o] = N[o, d] H[many[e], d] + N[o, d] H[many[size(e) - 1 - e], d]",
        "U[e, o] = T[many[e], o] + 1; Y[e, d] = SUM o. U[e, o] H[1, d] N[o, d]",
        "Y[e, o] = MAX d. exp(H[many[e], d]) - 2 * H[many[e], d - o]",
        "Y[e] = SUM d. H[many[e], d] * (many[e] + d) + H[many[e], d] H[e / 4, d]",
        "Y[e, o] = SUM d. 3 * N[o / 2, d] H[(e + 5) / 4, d] cos(e / 4) + H[e % 3, d]",
        "Y[o, e] = SUM d. N[o, d] H[many[(e + o) % size(e)], d]",
        "Y[o, n] = SUM e, d. IF n = many[e] THEN N[o, d] H[e / 4, d] ELSE 0",
        "Y[e, f] = LOGSUMEXP d. H[(e + f) / 4, d] + N[1, d]",
    };
    coverage seen = {0};
    seed_range seeds = random_seeds(3 * TL_COUNT(forms));
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
        char *text;
        REQUIRE(
            asprintf(&text,
                     "dtype %s\nindex n : %d; index d : %d; index o : %d; index f : %d\n"
                     "index e : 4 * size(n) + 1; input H[n, d]\n"
                     "few[f] = floor(a[f] * 1.3 * size(n)); many[e] = floor(b[e] * 1.3 * size(n))\n"
                     "N[o, d] = sqrt(Raw[o, d] + 0.99)\n"
                     "T[n, o] = cos(H[n, d] N[o, d])\n%s\noutput Y",
                     seed % 4 == 1 ? "f64" : "f32", 25 + (int)(seed * 7 % 23),
                     16 + (int)(seed % 11), 16 + (int)(seed * 5 % 13), 2 + (int)(seed % 2),
                     forms[seed % TL_COUNT(forms)]) > 0);
        tl_core_model core;
        run_settings ways[4] = {{.pipeline = "standard", .backend = &tl_backend_cpu, .seen = &seen},
                                {.pipeline = "crop,factor", .seen = &seen},
                                {.pipeline = "basic,factor,crop", .seen = &seen}};
        ways[3] = on_tiny_machine(ways[0], &core, seed);
        check_agrees_each(text, ways, TL_COUNT(ways));
        free(text);
    }
    check_coverage(&seen);
}

TEST_MAIN(TEST(only_the_cells_read_are_computed), TEST(a_repeated_row_is_reduced_once),
          TEST(results_agree))
