/* Sums, maxima and minima over all earlier or all later positions. */
#include "backends/cpu/schedule/core_model.h"
#include "tests/harness/random_programs.h"
#include "tests/optimizer/formulas.h"

#define LONG "index t, s : 160; "

static void a_running_sum_takes_chunks(void)
{
    becomes("simplify,prefix", LONG "Y[t] = SUM s. IF s <= t THEN X[s] ELSE 0",
            "%[chunk] = SUM s. X[s + chunk * 16]; %[chunk] = SUM other. if(other < chunk, "
            "%[other], 0); %[chunk, t] = SUM s. if(s <= t, X[s + chunk * 16], 0); Y[t] = %[t // "
            "16] + %[t // 16, t % 16]");
    stays("simplify,prefix", "Y[i] = SUM j. IF j <= i THEN X[j] ELSE 0");
    stays("simplify,prefix", LONG "Y[t] = SUM s. IF s <= t THEN A[t, s] X[s] ELSE 0");
    stays("simplify,prefix", LONG "Y[t] = SUM s. IF s <= t THEN exp(Q[t] K[s]) ELSE 0");
    stays("simplify,prefix", LONG "Y[t] = SUM s. IF s <= t AND t < s + 9 THEN X[s] ELSE 0");
    stays("simplify,prefix", LONG "Y[t] = SUM s. IF 2 * s <= t THEN X[s] ELSE 0");
}

/* The mask is 0 past its end, whatever its formula says there. Its index is the inner sum's. */
static void a_mask_that_is_read_past_its_end_stays(void)
{
    stays("prefix", LONG "index d : 3; M[t, s] = s >= t; input X[s, d]\n"
                         "Y[t] = SUM d. a[d] (SUM s. M[t, s + 5] X[s, d])");
}

/* A million ones add up exactly, in far less than the 10^12 terms of the formula. */
static void a_long_sum_is_exact(void)
{
    tl_module *module =
        compile_program("index t, s : 1000003; Y[t] = SUM s. IF s > t THEN (abs(X[s]) < 2) ELSE 0");
    subject ones = subject_of(module);
    tl_graph *graph = optimize_copy(module->graph, "standard", NULL);
    tl_tensors outputs = run_graph(&tl_backend_cpu, NULL, graph, &ones.inputs);
    int64_t wrong = 0;
    for (int64_t t = 0; t < outputs.items[0].cells; t++)
        wrong += tl_tensor_get(&outputs.items[0], t) != (double)(1000002 - t);
    CHECK(wrong == 0);
    tl_tensors_free(&outputs);
    tl_graph_destroy(graph);
    subject_free(&ones);
}

/* In a form, `$$` stands for a comparison. N has a few NaNs, and B a few infinities. */
static void results_agree(void)
{
    static const char *const forms[] = {
        "Y[t, c] = SUM s. IF s $$ t THEN N[s, c] ELSE 0",
        "Y[c, t] = SUM s, d. IF t $$ s THEN cos(X[s, c] + d) ELSE 0",
        "Y[t, c] = MAX s. IF s $$ t THEN X[s, c] + Q[t, 0] ELSE -inf",
        "Y[t] = MIN s, c. IF t - s $$ 0 THEN max(X[s, c], Q[t, 1]) ELSE inf",
        "Y[t, c] = SUM s. IF s + 1 $$ t THEN 2 * B[t, c] X[s, c]^2 ELSE 0",
        "Y[t, c] = (s $$ t) N[s, c]",
        "Y[t, c] = (s $$ t) B[s, c]",
        "Y[t, c] = SUM s. IF s $$ t THEN (SUM d. Q[t, d] K[s, d]) N[s, c] ELSE 0",
        "Y[t, c] = (s $$ t) Q[t, d] K[s, d] X[s, c]",
        ("A[t, s] = IF s $$ t THEN Q[t, c] N[s, c] ELSE 0\n"
         "Y[t, d] = (SUM s. A[t, s] K[s, d]) + (SUM s. A[t, s])"),
        "input Z[s] ~ complex uniform(-1, 1); Y[t] = SUM s. IF s $$ t THEN Z[s] X[s, 0] ELSE 0",
        ("L = SUM t, c. (SUM s. IF s $$ t THEN X[s, c] ELSE 0) X[t, c]\n"
         "Y[s, c] = GRAD(L, X[s, c])"),
    };
    static const char tests[][3] = {"<=", "< ", ">=", "> "};
    coverage seen = {0};
    seed_range seeds = random_seeds(2 * TL_COUNT(forms));
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
        const char *form = forms[seed % TL_COUNT(forms)];
        char *text;
        REQUIRE(asprintf(&text,
                         "dtype %s\nindex t, s : %d; index c : %d; index d : %d\n"
                         "input X[s, c]; input Q[t, d]; input K[s, d]\n"
                         "N[s, c] = sqrt(Raw[s, c] + 0.998); B[s, c] = 1 / (Raw[s, c] > -0.998)\n"
                         "%s\noutput Y",
                         seed % 5 == 1 ? "f64" : "f32",
                         (strstr(form, "K[s") ? 500 : 150) + (int)(seed * 37 % 211),
                         2 + (int)(seed % 2), 2 + (int)(seed % 2), form) > 0);
        memcpy(strstr(text, "$$"), tests[(seed + seed / TL_COUNT(forms)) % TL_COUNT(tests)], 2);
        tl_core_model core;
        run_settings ways[3] = {{.pipeline = "standard", .backend = &tl_backend_cpu, .seen = &seen},
                                {.pipeline = "basic,prefix", .seen = &seen}};
        ways[2] = on_tiny_machine(ways[0], &core, seed);
        check_agrees_each(text, ways, TL_COUNT(ways));
        free(text);
    }
    check_coverage(&seen);
}

TEST_MAIN(TEST(a_running_sum_takes_chunks), TEST(a_mask_that_is_read_past_its_end_stays),
          TEST(a_long_sum_is_exact), TEST(results_agree))
