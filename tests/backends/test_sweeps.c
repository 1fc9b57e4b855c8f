/* Recomputing, checkpointing and masks, on attention and on deep networks of odd sizes. */
#include <stdlib.h>

#include "backends/cpu/schedule/core_model.h"
#include "ir/cost.h"
#include "tests/harness/programs.h"
#include "tests/harness/random_programs.h"

static char *random_attention(uint64_t seed)
{
    static const char *const scores[] = {
        "IF p <= q THEN S[h, q, p] ELSE -inf",
        "IF p > q + 3 THEN -inf ELSE S[h, q, p] / 3",
        "IF p <= q AND q - p < 20 THEN S[h, q, p] ELSE -1e30",
        "S[h, q, p] + (IF p >= q THEN 0 ELSE -inf)",
        "IF p < q THEN S[h, q, p] ELSE -1e9",
        "IF p <= q AND Pad[p] > 0.5 THEN S[h, q, p] ELSE -1e30",
        "IF p <= q THEN S[h, q, p] - 0.1 * (q - p) ELSE -inf",
        "IF 2 * p <= q + 40 THEN S[h, q, p] ELSE -inf",
        "S[h, q, p]",
        "S[h, q, p] - 1e9 * (p > q)",
        "IF p <= q OR p < 12 THEN S[h, q, p] ELSE -1e30",
    };
    static const char *const results[] = {
        "output O",
        ("dQ[h, q, d] = GRAD(L, Q[h, q, d]); dK[h, p, d] = GRAD(L, K[h, p, d])\n"
         "dV[h, p, d] = GRAD(L, V[h, p, d]); output dQ, dK, dV"),
        "dK[h, p, d] = GRAD(L, K[h, p, d]); output L, dK",
        "Seen[h, p] = SUM q. P[h, q, p]; output O, Seen",
    };
    char *text;
    int length = 41 + (int)(seed * 7 % 53);
    REQUIRE(asprintf(&text,
                     "index h : %d; index q, p : %d; index d : %d\n"
                     "S[h, q, p] = Q[h, q, d] K[h, p, d]\nP[h, q, p] = SOFTMAX p. %s\n"
                     "O[h, q, d] = P[h, q, p] V[h, p, d]\nL = SUM h, q, d. O[h, q, d]^2\n%s",
                     1 + (int)(seed % 5 / 2), length, 2 + (int)(seed % 7),
                     scores[seed % TL_COUNT(scores)], results[seed % TL_COUNT(results)]) > 0);
    return text;
}

static run_settings with_small_cache(coverage *seen, uint64_t seed)
{
    run_settings way = {.pipeline = "standard",
                        .backend = seed % 11 == 10 ? &tl_backend_blas : &tl_backend_cpu,
                        .context.threads = 1 + (int)(seed % 3),
                        .optimizer.machine = tl_nominal_core,
                        .seen = seen};
    way.optimizer.machine.cache_bytes = 1 << 10;
    way.optimizer.machine.step_seconds /= 100;
    way.optimizer.machine.min_row_cells = 2;
    return way;
}

static void masked_attention_agrees(void)
{
    coverage seen = {0};
    seed_range seeds = random_seeds(12);
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
        char *text = random_attention(seed);
        check_agrees(text, with_small_cache(&seen, seed));
        free(text);
    }
    check_coverage(&seen);
    CHECK(seen.sweeps > 0 && seen.masks > 0);
}

static void weights_from_a_logsumexp_agree(void)
{
    static const char *const masks[] = {"p <= q THEN S[q, p] ELSE -1e30",
                                        "p < q THEN S[q, p] ELSE -inf"};
    coverage seen = {0};
    for (int i = 0; i < TL_COUNT(masks); i++) {
        char text[256];
        snprintf(text, sizeof text,
                 "index q, p : 90; index d : 4; S[q, p] = Q[q, d] K[p, d]; T[q, p] = IF %s\n"
                 "Z[q] = LOGSUMEXP p. T[q, p]; O[q, d] = SUM p. exp(T[q, p] - Z[q]) V[p, d]",
                 masks[i]);
        check_agrees(text, with_small_cache(&seen, 0));
    }
    CHECK(seen.verified == TL_COUNT(masks));
}

static void a_masked_value_still_brings_its_nan(void)
{
    coverage seen = {0};
    check_agrees("index q, p : 90; index d : 4\n"
                 "W[p, d] = IF p = 88 AND d = 1 THEN log(-1 - V[p, d]^2) ELSE V[p, d]\n"
                 "P[q, p] = SOFTMAX p. IF p <= q THEN Q[q, d] K[p, d] ELSE -inf\n"
                 "O[q, d] = P[q, p] W[p, d]",
                 with_small_cache(&seen, 0));
    CHECK(seen.masks == 1 && seen.verified == 1);
}

/* In f64 the scores outlast the -1e9, in a row that is all masked or outside the softmax. */
static void an_added_mask_keeps_the_scores_that_count(void)
{
    static const char *const forms[] = {
        "(p > q); O[q] = SUM p. P[q, p] + (IF p > q THEN S[q, p] + 1e9 ELSE 0)",
        "(p > q - 30); O[q, d] = P[q, p] V[p, d]",
    };
    coverage seen = {0};
    for (int i = 0; i < TL_COUNT(forms); i++) {
        char text[256];
        snprintf(text, sizeof text,
                 "dtype f64; index q, p : 90; index d : 4; P[q, p] = SOFTMAX p. S[q, p]\n"
                 "S[q, p] = Q[q, d] K[p, d] - 1e9 * %s",
                 forms[i]);
        check_agrees(text, with_small_cache(&seen, 0));
    }
    CHECK(seen.verified == TL_COUNT(forms));
}

static void triangles_and_bands_agree(void)
{
    static const char *const forms[] = {
        "Y[i, k] = SUM j. (IF j <= i THEN A[i, j] ELSE 0) B[j, k]",
        "Y[k, i] = SUM j. IF j > i + 2 THEN B[k, j] ELSE 0",
        "Y[i] = SUM j. IF abs(i - j) < 9 THEN A[i, j] x[j] ELSE 0",
        "Y[i, j] = IF i < j THEN (SUM k. A[i, k] B[j, k]) ELSE 0",
        "Y = SUM i, j. IF i < j THEN x[i] > x[j] ELSE 0",
        "Y[i, k] = SUM j. (IF j <= i AND A[i, j] > 0.5 THEN exp(j / 9 - i / 9) ELSE 0) B[j, k]",
        "Y[k, i] = SUM j. (IF 2 * j < i THEN (SUM d IN 5. Q[i, d] K[j, d]) ELSE 0) B[j, k]",
        "Y[k] = SUM i, j. (IF j >= i THEN A[i, j] ELSE 0) B[j, k] C[i, k]",
        "P[i, j] = SOFTMAX j. IF j <= i THEN A[i, j] ELSE -inf; Y[i, k] = P[i, j] B[j, k]",
        "Y[i, k] = (abs(i - j) < 30 OR j < 2) B[j, k]",
        "Y[i, k] = SUM j. (j <= i) exp(SUM d IN 5. Q[i, d] K[j, d]) B[j, k]",
    };
    coverage seen = {0};
    seed_range seeds = random_seeds(2 * TL_COUNT(forms));
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
        char text[256];
        snprintf(text, sizeof text, "index i, j : %d; index k : %d\n%s", 20 + (int)(seed * 7 % 131),
                 1 + (int)(seed * 5 % 43), forms[seed % TL_COUNT(forms)]);
        tl_core_model core;
        run_settings way = {
            .pipeline = seed % 2 ? "standard" : "basic", .backend = &tl_backend_cpu, .seen = &seen};
        check_agrees(text, on_tiny_machine(way, &core, seed));
    }
    check_coverage(&seen);
    CHECK(seen.masks > seen.verified / 2);
}

static void a_factor_of_zero_hides_no_nan_outside_a_region(void)
{
    static const char *const forms[] = {
        "Y[i] = SUM j. (j < i) sqrt(500 + i - j) x[j]",
        "Y[i] = SUM j. (IF j < i THEN A[i, j] ELSE 0) sqrt(500 + i - j + B[i, j])",
        "Y[i, j] = (IF j < i THEN A[i, j] ELSE 0) sqrt(500 - j + x[j])",
        "Y[i] = SUM j. (IF j < i THEN A[i, j] ELSE 0) sqrt(500 - j + x[j])",
        "Y[i] = SUM j. (IF j < i THEN A[i, j] ELSE 0) sqrt(500 - j)",
    };
    for (int i = 0; i < TL_COUNT(forms); i++) {
        char text[128];
        snprintf(text, sizeof text, "index i, j : 600; %s", forms[i]);
        check_agrees(text, (run_settings){.pipeline = "basic", .backend = &tl_backend_cpu});
    }
}

static tl_cost cost_of(const char *text, const char *pipeline, double memory_limit)
{
    tl_module *module = compile_program(text);
    tl_graph *graph = optimize_copy(module->graph, pipeline,
                                    &(tl_optimizer_options){.memory_limit = memory_limit});
    tl_cost cost;
    tl_diag diag;
    REQUIRE_OK(tl_graph_cost(graph, &cost, &diag), &diag);
    tl_graph_destroy(graph);
    tl_module_destroy(module);
    return cost;
}

static void the_gradient_of_attention_never_holds_its_scores(void)
{
    const char *text = "index q, p : 16384; index d : 64\n"
                       "P[q, p] = SOFTMAX p. IF p <= q THEN Q[q, d] K[p, d] / 8 ELSE -inf\n"
                       "L = SUM q, d. (SUM p. P[q, p] V[p, d])^2\n"
                       "dQ[q, d] = GRAD(L, Q[q, d]); dK[p, d] = GRAD(L, K[p, d])\n"
                       "dV[p, d] = GRAD(L, V[p, d]); output L, dQ, dK, dV";
    double scores = 4.0 * 16384 * 16384;
    CHECK(cost_of(text, "standard", 0).peak_bytes < scores / 10);
    CHECK(cost_of(text, "standard,-recompute", 0).peak_bytes > scores);
}

static void a_deep_gradient_is_made_to_fit(void)
{
    enum { LAYERS = 16, LAYER_BYTES = 4 * 300 * 8 };
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    fputs("index b : 300; index i, j : 8\nH0[b, i] = X[b, i]\n", out);
    for (int l = 1; l <= LAYERS; l++)
        fprintf(out,
                "H%d[b, j] = tanh(H%d[b, i] W%d[i, j])\nd%d[i, j] = GRAD(L, W%d[i, j])\n"
                "output d%d\n",
                l, l - 1, l, l, l, l);
    fprintf(out, "L = SUM b, i. H%d[b, i]^2", LAYERS);
    fclose(out);
    double limit = 12 * LAYER_BYTES;
    tl_cost stored = cost_of(text, "standard,-checkpoint", limit),
            remade = cost_of(text, "standard", limit);
    CHECK(stored.peak_bytes > LAYERS * LAYER_BYTES && remade.peak_bytes <= limit);
    CHECK(remade.work.flops < 1.5 * stored.work.flops);
    CHECK(cost_of(text, "standard", 4 * limit).work.flops == stored.work.flops);
    check_agrees(text, (run_settings){.pipeline = "standard",
                                      .backend = &tl_backend_cpu,
                                      .optimizer.memory_limit = limit});
    free(text);
}

TEST_MAIN(TEST(masked_attention_agrees), TEST(triangles_and_bands_agree),
          TEST(a_factor_of_zero_hides_no_nan_outside_a_region),
          TEST(weights_from_a_logsumexp_agree), TEST(a_masked_value_still_brings_its_nan),
          TEST(an_added_mask_keeps_the_scores_that_count),
          TEST(the_gradient_of_attention_never_holds_its_scores),
          TEST(a_deep_gradient_is_made_to_fit))
