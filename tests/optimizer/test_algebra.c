/* simplify, cse, dce, flatten, factor and boolean on small programs: what each makes of them, where
 * it must not fire, and that the values stay. */
#include "tests/optimizer/formulas.h"

static void simplify_folds(void)
{
    becomes("simplify", "Y[i] = (2 * 3 - exp(0)) X[i]", "Y[i] = 5 * X[i]");
    becomes("simplify", "Y[i] = (X[i] * 1 + 0 - 0)^1 / 1", "Y[i] = X[i]");
    becomes("simplify", "Y[i] = NOT NOT -(-exp(X[i]))", "Y[i] = exp(X[i])");
    becomes("simplify", "Y[i] = IF 2 > 1 THEN X[i] ELSE Z[i]", "Y[i] = X[i]");
    becomes("simplify", "Y[i] = relu(X[i] > 0) >= 0.5", "Y[i] = X[i] > 0");
    becomes("simplify", "Y[i] = ((X[i] > 0) = 0)", "%[i] = X[i] > 0; Y[i] = 1 - %[i]");
    becomes("simplify", "Y[i] = X[i]^-2", "Y[i] = 1 / (X[i] * X[i])");
    becomes("simplify", "Y[i] = X[i] / 4", "Y[i] = X[i] * 0.25");
    becomes("simplify", "Y[i, j] = X[i, j] / 10", "Y[i, j] = X[i, j] * 0.1");
    becomes("simplify", "index none : 0; Y[i] = MAX none. X[i, none]", "Y[i] = -inf");
}

static void simplify_folds_as_the_reference_computes(void)
{
    check_agrees(
        "dtype f64; a = sqrt(2) + log(3) + gelu(0.7) + silu(-2) + sin(1) + cos(2) + 2^0.3\n"
        "b = tanh(1) + sigmoid(1) + abs(-3) + relu(-1) + min(1, 2) * max(3, 4) / 7\n"
        "c = (1 < 1) + 2 (1 <= 1) + 4 (1 > 1) + 8 (1 >= 1) + 16 (1 = 1) + 32 (1 != 1)\n"
        "d = (0.2 OR 0.3) + IF 0.25 THEN 8 ELSE 16\n"
        "index u : 1; index v : 5; e[u] = x[(u - 7) % 3] + x[(u - 7) / 2 + 5] + SUM v. x[v]",
        (run_settings){.pipeline = "simplify"});
}

static void simplify_keeps_what_numbers_need(void)
{
    stays("simplify", "Y[i] = 0 * X[i]");
    stays("simplify", "Y[i] = X[i] - X[i]");
    stays("simplify", "Y[i] = X[i]^0");
    stays("simplify", "Y[i] = NOT (X[i] < Z[i])");
    stays("simplify", "input b[i] ~ bernoulli(0.5); Y[i] = b[i] >= 0.5");
    stays("simplify", "Y[i, j] = (X[i, j] / 41 + Z[i] = 1)");
    stays("simplify", "Y[i] = X[i] / 10");
    check_agrees("input X[i] = [-1, 0, 4]; Y[i] = (X[i] / 0)^0.5; Z[i] = (-X[i])^-0.5",
                 (run_settings){.pipeline = "simplify"});
}

static void simplify_reads_through_copies(void)
{
    becomes("simplify", "T[j, i] = A[i, j]; Y[i] = T[i, j] x[j]", "Y[i] = SUM j. A[j, i] * x[j]");
    becomes("simplify", "T[i] = A[i, i]; c = 2; Y[i] = c T[i]", "Y[i] = 2 * A[i, i]");
    becomes("simplify", "T[i, k] = A[i, j] B[j, k]; Y[i] = T[i, i]",
            "Y[i] = SUM j. A[i, j] * B[j, i]");
    becomes("simplify", "T[i] = x[i]; Y[i] = T[i - 1]", "Y[i] = x[i - 1]");
    stays("simplify", "T[i] = 1; Y[i] = T[i + 1]");
    stays("simplify", "T[i, j] = x[i]; Y[i, j] = T[i, j + 1]");
    becomes("simplify", "index u, v : 1; T[u, i] = exp(A[u, i, v] x[v]); s = T[u, i]",
            "%[i] = A[0, i, 0] * x[0]; T[i] = exp(%[i]); s = SUM i. T[i]");
}

static void cse_merges_equal_tensors(void)
{
    becomes("cse", "P[i, k] = A[i, j] B[j, k]; Q[m, l] = B[i, m] A[l, i]",
            "P[i, k] = SUM j. A[i, j] * B[j, k]; Q[m, l] = P[l, m]");
    becomes("cse", "P[i, j, k] = A[i, j] A[j, k]; Q[i, j, k] = A[j, k] A[i, j]",
            "P[i, j, k] = A[i, j] * A[j, k]; Q[i, j, k] = P[i, j, k]");
    becomes("cse", "Y[i, j] = exp(x[i] + 1) - exp(1 + x[j])",
            "%[i] = x[i] + 1; %[i] = exp(%[i]); Y[i, j] = %[i] - %[j]");
    stays("cse", "P[i] = x[i] - y[i]; Q[i] = y[i] - x[i]");
    stays("cse", "P[i] = A[i, j] x[j]; Q[i] = A[j, i] x[j]");
    stays("cse", "P[i] = SUM j. A[i, j]; Q[i] = MAX j. A[i, j]");
    stays("cse", "P[i] = SUM j. A[i, j] x[i]; Q[i, j] = A[i, j] x[i]");
    stays("cse", "index few : 3; P[i] = exp(i); Q[few] = exp(few)");
}

static void dce_drops_unasked_results(void)
{
    const char *equations = "P[i] = exp(x[i]); Q[i] = -P[i]; R[i] = sin(P[i]); output Q";
    becomes("dce", equations, "P[i] = exp(x[i]); Q[i] = -P[i]");
    becomes("standard,-dce,-fuse", equations, "P[i] = exp(x[i]); Q[i] = -P[i]; R[i] = sin(P[i])");
    stays("dce", "P[i] = exp(x[i]); Q[i] = sin(x[i])");
}

static void flatten_merges_each_semiring(void)
{
    becomes("flatten", "T[i, k] = A[i, j] B[j, k]; U[k, i] = T[i, k]; y[i] = U[k, i] x[k]",
            "y[i] = SUM k, j. A[i, j] * B[j, k] * x[k]");
    becomes("flatten", "T[i, k] = -(A[i, j] B[j, k]) / s[i]; y[i] = T[i, k] x[k]",
            "y[i] = SUM k, j. A[i, j] * B[j, k] * -1 * (1 / s[i]) * x[k]");
    becomes("flatten", "T[i, k] = MIN j. A[i, j] + B[j, k]; y[i] = MIN k. T[i, k] + x[k]",
            "y[i] = MIN k, j. A[i, j] + B[j, k] + x[k]");
    becomes("flatten",
            "strategy fuzzy_godel; y[i] = EXISTS j. a(i, j) AND EXISTS k. b(j, k) AND c(k)",
            "y[i] = MAX j, k. min(a[i, j], b[j, k], c[k])");
    becomes("flatten", "s = PROD i. PROD j. A[i, j]", "s = PROD i, j. A[i, j]");
    becomes("flatten", "Y[i, j] = A[i, j] u[i] v[i]", "Y[i, j] = A[i, j] * u[i] * v[i]");
}

static void flatten_stops_where_it_must(void)
{
    stays("flatten", "T[i, k] = MAX j. A[i, j, k]; y[i] = T[i, k] x[k]");
    stays("flatten", "y[i] = relu(A[i, j] B[j, k]) x[k]");
    stays("flatten", "T[i, k] = A[i, j] B[j, k]; y[i] = T[i, k + 1] x[k]");
    stays("flatten", "index none : 0; T[i] = A[i, none] b[none]; s = T[i] x[i]");
    stays("flatten", "Y[i, k] = (SUM j. A[i, j] B[j, k]) M[i, k]");
    stays("flatten", "Y[i] = a[i] + b[i] + c[i] + d[i]");
    stays("flatten", "T[i] = SUM j. A[i, j]; s = T[i] x[i]");
    stays("flatten", "t[i] = A[i, j] x[j] / 20; y[i] = B[i, j] t[j]");
}

static void flatten_weighs_shared_tensors(void)
{
    becomes("flatten",
            "index p, q, r : 100; T[p, r] = A[p, q] B[q, r]; y[p] = T[p, r] x[r]; "
            "z[r] = w[p] T[p, r]",
            "y[p] = SUM r, q. A[p, q] * B[q, r] * x[r]; z[r] = SUM p, q. w[p] * A[p, q] * B[q, r]");
    becomes("flatten", "T[i, k] = u[i] v[k]; y[i] = T[i, k] x[k]; output T, y",
            "T[i, k] = u[i] * v[k]; y[i] = SUM k. u[i] * v[k] * x[k]");
    stays("flatten",
          "T[i, k] = A[i, j] B[j, k]; Y[i, l] = T[i, k] C[k, l]; Z[i, l] = T[i, k] D[k, l]");
    stays("flatten", "T[i, k] = A[i, j] B[j, k]; y[i] = T[i, k] x[k]; output T, y");
    becomes("flatten",
            "index d, w : 300; P[d, w, k] = T[d, k] B[k, w] / Z[d, w]\n"
            "U[d, k] = N[d, w] P[d, w, k]; V[k, w] = N[d, w] P[d, w, k]",
            "U[d, k] = SUM w. N[d, w] * T[d, k] * B[k, w] * (1 / Z[d, w]); "
            "V[k, w] = SUM d. N[d, w] * T[d, k] * B[k, w] * (1 / Z[d, w])");
}

/* Its features are large exponentials with two readers, as a softmax's terms are. */
static void linear_attention_has_no_square(void)
{
    char *formulas = formulas_after(
        "standard", "index t, s : 40000; index m : 128; index e : 64\n"
                    "F[t, m] = exp(Q[t, m]); G[s, m] = exp(K[s, m])\n"
                    "O[t, e] = (SUM m, s. F[t, m] G[s, m] V[s, e]) / (SUM m, s. F[t, m] G[s, m])");
    CHECK(!strstr(formulas, "[t, s]") && !strstr(formulas, "[s, t]"));
    free(formulas);
}

static void factor_hoists(void)
{
    becomes(
        "factor", "P[i, j] = SOFTMAX j. S[i, j]; O[i, k] = P[i, j] V[j, k]",
        "%[i] = MAX j. S[i, j]; %[i, j] = exp(S[i, j] - %[i]); %[i, k] = SUM j. %[i, j] * V[j, k]; "
        "%[i] = SUM j. %[i, j]; O[i, k] = %[i, k] / %[i]");
    becomes("factor", "y[i] = SUM j. (x[j] / s[i])", "% = SUM j. x[j]; y[i] = % / s[i]");
    stays("factor", "P[i, j] = E[i, j] / s[i]; O[i, k] = P[i, j] V[j, k]");
    stays("factor", "P[i, j] = E[i, j] exp(s[i]); O[i, k] = P[i, j] V[j, k]");
    stays("factor", "y[i] = LOGSUMEXP j. A[i, j] - top[i]");
    becomes("factor", "T[i, j] = -2 * A[i, j]; y[i] = T[i, j] x[j]",
            "%[i] = SUM j. A[i, j] * x[j]; y[i] = %[i] * -2");
    becomes("factor", "y[i] = SUM j. x[i]", "y[i] = x[i] * 20");
    becomes("factor", "y[i] = MAX j. b[i] - exp(A[i, j])",
            "%[i] = MIN j. A[i, j]; y[i] = b[i] - exp(%[i])");
    becomes("factor", "s = MIN j. sqrt(abs(x[j]))",
            "%[j] = abs(x[j]); % = MIN j. %[j]; s = sqrt(%)");
    becomes("factor", "y[i] = A[i, j] B[j, k]",
            "%[j] = SUM k. B[j, k]; y[i] = SUM j. A[i, j] * %[j]");
    stays("factor", "input x[j] ~ uniform(0, 1); s = MIN j. sqrt(x[j])");
    stays("factor", "y[i] = MAX j. b[i] A[i, j]");
    stays("factor", "y[i] = SUM j. exp(A[i, j])");
    stays("factor", "index none : 0; y[i] = SUM none. A[i, none] / 0");
    stays("flatten,factor", "dtype f16; y[i] = SUM j. relu(A[i, j]) / 100 * x[j]");
    stays("factor", "T[i, j] = 1e-20 * A[i, j]; y[i] = T[i, j] x[j]");
}

static void factor_collects_and_distributes(void)
{
    becomes("factor", "Y[i, k] = A[i, j] B[j, k] - C[l, k] A[i, l]",
            "%[j, k] = B[j, k] - C[j, k]; Y[i, k] = SUM j. A[i, j] * %[j, k]");
    becomes("factor,flatten",
            "index p, q, r : 100; T[p, r] = A[p, q] B[q, r] + C[p, r]; y[p] = T[p, r] x[r]",
            "%[p] = SUM r, q. A[p, q] * B[q, r] * x[r]; %[p] = SUM r. C[p, r] * x[r]; "
            "y[p] = %[p] + %[p]");
    stays("factor", "Y[i, k] = A[i, j] B[j, k] + A[j, i] C[j, k]");
    stays("factor", "Y[i, k] = SUM j. A[i, j] (B[j, k] + C[j, k])");
    stays("factor", "index p, q : 1000; y[p] = SUM q. (a[p] - b[q]) w[q]");
    stays("factor", "index p, q : 1000; y[p] = SUM q. (a[p] + b[q]) w[q]");
    stays("factor", "index p, q, r : 100; y[p] = ((SUM q. A[p, q] B[q, r]) - C[p, r]) x[r]");
}

static void factor_makes_contractions_of_logic(void)
{
    becomes("factor",
            "strategy fuzzy_godel; H[i, k] = FORALL j. NOT (a(i, j) AND b(j, k)) OR c(j, k)",
            "H[i, k] = MIN j. max(1 - a[i, j], 1 - b[j, k], c[j, k])");
    becomes("factor", "strategy fuzzy_godel; H[i, k] = EXISTS j. a(i, j) OR b(j, k)",
            "%[i] = MAX j. a[i, j]; %[k] = MAX j. b[j, k]; H[i, k] = max(%[i], %[k])");
    becomes("simplify,factor", "H[i, k] = FORALL j. a(i, j) OR b(j, k)",
            "%[i, k] = SUM j. (1 - a[i, j]) * (1 - b[j, k]); H[i, k] = 1 - %[i, k]");
    stays("simplify,factor", "H[i] = FORALL j, k. r(i, j) AND r(j, k) -> r(i, k)");
    stays("factor", "strategy probabilistic; H[i, k] = FORALL j. a(i, j) OR b(j, k)");

    /* Above 1, Goedel's implication no longer falls as its premise rises. */
    becomes(
        "flatten,factor",
        "strategy fuzzy_godel; input a[i, j] ~ uniform(0, 3); input c[i, k] ~ uniform(0, 3)\n"
        "H[i, k] = FORALL j. a(i, j) AND a(j, k) -> c(i, k)",
        "%[i, j, k] = min(a[i, j], a[j, k]); %[i, k] = MAX j. %[i, j, k]; %[i] = MIN j. a[i, j]; "
        "%[k] = MIN j. a[j, k]; H[i, k] = min(if(%[i, k] <= c[i, k], 1, c[i, k]), "
        "if(min(%[i], %[k]) <= c[i, k], 1, c[i, k]))");
}

#define SPARSE                                                                                     \
    "strategy hard_boolean; index y : 70; input a[i, y] ~ bernoulli(0.1); "                        \
    "input b[y, k] ~ bernoulli(0.1); "

static void boolean_packs_words(void)
{
    becomes("boolean", SPARSE "H[i, k] = EXISTS y. a(i, y) AND b(y, k)",
            "%[i, y] = BITOR bit. bit(a[i, y * 32 + bit] >= 0.5, bit); "
            "%[y, k] = BITOR bit. bit(b[y * 32 + bit, k] >= 0.5, bit); "
            "H[i, k] = any(BITOR y. %[i, y] & %[y, k])");
    becomes("boolean", SPARSE "H[i, k] = FORALL y. a(i, y) -> NOT a(k, y)",
            "%[i, y] = BITOR bit. bit(a[i, y * 32 + bit] >= 0.5, bit); "
            "H[i, k] = 1 - any(BITOR y. %[i, y] & %[k, y])");
    becomes(
        "boolean", SPARSE "H[i, k] = FORALL y. a(i, y) < 0.5 OR b(y, k) < 0.5",
        "%[i, y] = BITOR bit. bit(min(1 - (a[i, y * 32 + bit] < 0.5), y * 32 + bit < 70), bit); "
        "%[y, k] = BITOR bit. bit(1 - (b[y * 32 + bit, k] < 0.5), bit); "
        "H[i, k] = 1 - any(BITOR y. %[i, y] & %[y, k])");
    check_agrees(sized(SPARSE "index z : 40; H[i, k] = EXISTS z. a(i, z + 0) AND b(z + 0, k)").text,
                 (run_settings){.pipeline = "simplify,boolean"});
    becomes("boolean",
            "strategy hard_boolean; index z : 770; H[i, k] = EXISTS z. a(i, z) AND b(z, k)",
            "%[i, z] = BITOR bit. bit(a[i, z + bit * 24] >= 0.5, bit); "
            "%[z, k] = BITOR bit. bit(b[z + bit * 24, k] >= 0.5, bit); "
            "H[i, k] = any(BITOR z. %[i, z] & %[z, k])");
    /* Each result has one witness, so a position that no bit holds would show. */
    check_agrees("strategy hard_boolean; index i, z : 770; index k : 9\n"
                 "H[i, k] = EXISTS z. (i = z) AND (z + k > 3)",
                 (run_settings){.pipeline = "simplify,boolean"});
    stays("boolean", SPARSE "H[i] = EXISTS y. a(i, y) AND c(i, y)");
    stays("boolean", SPARSE "H[i, k] = EXISTS y. a(i, y) OR b(y, k)");
    stays("boolean", "strategy fuzzy_godel; H[i, k] = EXISTS j. a(i, j) AND b(j, k)");
    stays("boolean", "H[i, k] = SUM j. (a[i, j] > 0) (b[j, k] > 0)");
}

static void check_example(const char *path, const char *passes, const char *part)
{
    char *text = read_program(path), *formulas = formulas_after(passes, text);
    CHECK_CONTAINS(formulas, part);
    free(formulas);
    free(text);
}

static void standard_leaves_the_examples_lean(void)
{
    check_example("examples/access_control.tl", "standard,-sparse", "1 - any(BITOR ");
    check_example("examples/reachability.tl", "standard,-sparse", "Reach[w, z] = any(BITOR ");
    check_example("examples/transitivity.tl", "standard",
                  "1 - (SUM y, z. relu(r[x, y] * r[y, z] - r[x, z]))");
    check_example("examples/attention.tl", "standard", "* V[h, p, d]) / %");
}

/* Scaled at each step, this stays near 1. With the scales gathered, it would overflow. */
static void scales_stay_along_a_chain(void)
{
    char text[4096] = "dtype f64; index i, j : 2; input A[i, j] = [[1e9, 1e8], [1e8, 1e9]]\n";
    for (int step = 0; step < 60; step++)
        snprintf(text + strlen(text), sizeof text - strlen(text), "x%d[i] = A[i, j] x%d[j] / 1e9\n",
                 step + 1, step);
    check_agrees(text, (run_settings){.pipeline = "standard"});
    check_agrees(text, (run_settings){.pipeline = "factor,factor,flatten,factor,order"});
}

static void nan_reaches_its_own_cells(void)
{
    static const char *const equations[] = {
        "Y[i, k] = N[i, j] B[j, k] + N[i, j] C[j, k]",
        "Y[i] = (N[i, j] B[j, k] + C[i, k]) x[k]",
        "Y[i] = SUM j. 0 * N[i, i] B[i, j]",
        "Y[i, k] = FORALL j. NOT (N[i, j] AND B[j, k])",
        "Y[i, k] = EXISTS j. N[i, j] OR B[j, k]",
    };
    for (int i = 0; i < TL_COUNT(equations); i++) {
        char text[256];
        snprintf(text, sizeof text, "N[i, j] = sqrt(A[i, j] + 0.95); %s", equations[i]);
        check_agrees(sized(text).text, (run_settings){.pipeline = "standard"});
    }
}

TEST_MAIN(TEST(simplify_folds), TEST(simplify_folds_as_the_reference_computes),
          TEST(simplify_keeps_what_numbers_need), TEST(simplify_reads_through_copies),
          TEST(cse_merges_equal_tensors), TEST(dce_drops_unasked_results),
          TEST(flatten_merges_each_semiring), TEST(flatten_stops_where_it_must),
          TEST(flatten_weighs_shared_tensors), TEST(linear_attention_has_no_square),
          TEST(factor_hoists), TEST(factor_collects_and_distributes),
          TEST(factor_makes_contractions_of_logic), TEST(boolean_packs_words),
          TEST(standard_leaves_the_examples_lean), TEST(scales_stay_along_a_chain),
          TEST(nan_reaches_its_own_cells))
