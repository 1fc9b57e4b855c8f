/* Convolutions by Winograd's transforms, and the values that must not take them. */
#include <stdlib.h>

#include "backends/cpu/schedule/core_model.h"
#include "tests/harness/programs.h"
#include "tests/harness/random_programs.h"

/* Gives the number of runs, of two, in which the pass fired. */
static int check_form(const char *form, uint64_t seed)
{
    char *text;
    REQUIRE(asprintf(&text,
                     "dtype %s\nindex y, r : %d; index x, s : %d; index i, j, k : 3\n"
                     "index c, d : %d; index o : %d; index n, z : %d; index g : 2\n"
                     "input X[n, c, r, s]\n%s\noutput Y",
                     seed % 4 == 1 ? "f64" : "f32", 2 + (int)(seed * 5 % 11),
                     2 + (int)(seed * 7 % 23), 2 + (int)(seed * 5 % 19), 2 + (int)(seed * 13 % 37),
                     2 + (int)(seed % 3), form) > 0);
    coverage seen = {0};
    tl_core_model cores[2] = {tl_x86_core};
    run_settings ways[2] = {{.pipeline = seed % 3 ? "standard" : "basic",
                             .backend = &tl_backend_cpu,
                             .context.core = &cores[0],
                             .seen = &seen}};
    ways[1] = on_tiny_machine(ways[0], &cores[1], seed);
    cores[0].winograd_share = cores[1].winograd_share = 1e9;
    check_agrees_each(text, ways, 2);
    CHECK(seen.verified == 2);
    free(text);
    return seen.winograds;
}

static void convolutions_agree(void)
{
    static const char *const forms[] = {
        "Y[n, o, y, x] = W[o, c, i, j] X[n, c, y + i - 1, x + j - 1]",
        "Y[n, y, x, o] = tanh(X[n, c, y - i, x + j + 1] W[i, j, c, o] + b[o]) + R[n, x, o, y] + y",
        "Y[o, x, n, y] = W[o, c, j, i] X[n, c, y + 1 - i, x + 2 - j] / 3",
        "Y[n, o, y, x] = W[o, c, j] X[n, c, y, x + j - 1]",
        "Y[n, o, y, x] = W[o, c, i, j] X[n, c, y + i - 1, 2 * x + j]",
        "Y[o, z, y, x] = W[o, c, k, i, j] X[z + k - 1, c, y + i - 1, x + j - 1]",
        "Y[n, g, o, y, x] = W[g, o, c, i, j] X[n + g, c, y + i - 1, x + j - 1]",
        "Y[n, c, y, x] = W[c, i, j] X[n, c, y + i - 1, x + j - 1]",
        "Y[n, o, y, x] = W[o, c, i, j] X[n, c, (y + i - 1) % size(y), (x - j) % size(x)]",
        "Y[n, o, y, x] = W[o, c, i, j] X[n, c, (y + i) / 2, (x + j) / 2]",
        "Y[n, o, y, x] = sin(1 + o + c * i + 2 * j) X[n, c, y + i, x + j]",
        ("H[n, d, y, x] = relu(V[d, c, i, j] X[n, c, y + i - 1, x + j - 1] a[d] + b[d])\n"
         "Y[n, c, y, x] = relu(W[c, d, i, j] H[n, d, y + i - 1, x + j - 1] + X[n, c, y, x])"),
        ("H[n, o, y, x] = W[o, c, i, j] X[n, c, y + i - 1, x + j - 1]\n"
         "Y[n, o] = MEAN y, x. relu(H[n, o, y, x]); output H"),
        ("L = SUM n, o, y, x. (SUM c, i, j. W[o, c, i, j] X[n, c, y + i - 1, x + j - 1])^2\n"
         "Y[n, c, r, s] = GRAD(L, X[n, c, r, s])"),
        /* These fail the test of their values, and take the plain sum. */
        "input W[o, c, i, j] ~ bernoulli(0.5); Y[n, o, y, x] = W[o, c, i, j] X[n, c, y + i, x - j]",
        ("V[o, c, i, j] = IF i + j > 2 THEN 0 ELSE W[o, c, i, j]; output V\n"
         "Y[n, o, y, x] = relu(V[o, c, i, j] X[n, c, y + i - 2, x + j - 2])"),
    };
    seed_range seeds = random_seeds(3 * TL_COUNT(forms));
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
        const char *form = forms[seed % TL_COUNT(forms)];
        if (check_form(form, seed) != 2)
            FAIL("seed %d was not transformed: %s", (int)seed, form);
    }
}

static void other_sums_are_left_alone(void)
{
    static const char *const forms[] = {
        "Y[n, o, y, x] = W[o, c, i, j] X[n, c, 2 * y + i, x + 2 * j]",
        "Y[n, o, y, x] = W[o, c, i, j, y, x] X[n, c, y + i, x + j]",
        "Y[n, o, y, x] = W[o, c, g] X[n, c, y, x + g]",
        "Y[n, o, x] = W[o, c, j] X[n, c, x / 2, x + j]",
        "Y[n, o, y, x] = MAX c, j. W[o, c, j] X[n, c, y, x + j]",
        "index t : 3; Y[t, d, y, x] = tanh(X[0, d, y, x] + W[d, c, j] Y[t - 1, c, y, x + j])",
    };
    for (int i = 0; i < TL_COUNT(forms); i++)
        CHECK(check_form(forms[i], (uint64_t)i + 1) == 0);
}

typedef struct {
    bool transformed, plain;
} ways_taken;

static tl_status note_step(const tl_step_state *step, void *argument, tl_diag *diag)
{
    (void)diag;
    ways_taken *taken = argument;
    tl_branch branch = step->node->branch;
    taken->transformed |= branch.test && !branch.is_fallback;
    taken->plain |= branch.is_fallback;
    return TL_OK;
}

static void note_ways(tl_exec *exec, const tl_tensors *outputs, void *argument)
{
    (void)outputs;
    tl_diag diag;
    REQUIRE_OK(exec->context->backend->inspect(exec, note_step, argument, &diag), &diag);
}

/* With the usual model of a core, which finds this layer worth transforming. */
static bool is_transformed(const char *image, const char *filter)
{
    char *text;
    REQUIRE(asprintf(&text,
                     "index c, o : 64; index y, x : 30; index i, j : 3\n"
                     "input U[c, y, x] ~ normal(0, 1); input V[o, c, i, j] ~ normal(0, 1)\n"
                     "X[c, y, x] = %s; W[o, c, i, j] = %s\n"
                     "Y[o, y, x] = W[o, c, i, j] X[c, y + i - 1, x + j - 1]; output Y",
                     image, filter) > 0);
    ways_taken taken = {0};
    check_agrees(text, (run_settings){"standard", &tl_backend_cpu, .seen = &(coverage){0},
                                      .tamper = note_ways, .tamper_argument = &taken});
    CHECK(taken.transformed != taken.plain);
    free(text);
    return taken.transformed;
}

static void even_values_are_transformed(void)
{
    CHECK(is_transformed("U[c, y, x]", "V[o, c, i, j]"));
    CHECK(is_transformed("relu(U[c, y, x]) (x > 9)", "V[o, c, i, j] / 1e6"));
    CHECK(is_transformed("U[c, y, x] + 1000", "V[o, c, i, j]"));
}

static void uneven_values_take_the_plain_sum(void)
{
    static const char *const cases[][2] = {
        {"IF c + y + x = 0 THEN 1e5 ELSE U[c, y, x]", "V[o, c, i, j]"},
        {"IF c + y + x = 0 THEN inf ELSE U[c, y, x]", "V[o, c, i, j]"},
        {"IF c + y + x = 0 THEN log(-1) ELSE U[c, y, x]", "V[o, c, i, j]"},
        {"U[c, y, x]", "IF o + c + i + j = 0 THEN 1e5 ELSE V[o, c, i, j]"},
        {"U[c, y, x] * 6e37", "V[o, c, i, j] / 1e9"},
        {"U[c, y, x] (y > 9)", "V[o, c, i, j] (i < 2)"},
        {"round(U[c, y, x] * 1e5)", "sign(V[o, c, i, j])"},
    };
    for (int i = 0; i < TL_COUNT(cases); i++)
        CHECK(!is_transformed(cases[i][0], cases[i][1]));
}

static void the_transforms_keep_to_the_memory_limit(void)
{
    const double limits[] = {0, 1 << 20};
    for (int i = 0; i < TL_COUNT(limits); i++) {
        coverage seen = {0};
        check_agrees("index c, o : 64; index y, x : 30; index i, j : 3\n"
                     "Y[o, y, x] = W[o, c, i, j] X[c, y + i, x + j]",
                     (run_settings){"standard", &tl_backend_cpu, .context.memory_limit = limits[i],
                                    .seen = &seen});
        CHECK(seen.winograds == (limits[i] == 0));
    }
}

TEST_MAIN(TEST(the_transforms_keep_to_the_memory_limit), TEST(convolutions_agree),
          TEST(other_sums_are_left_alone), TEST(even_values_are_transformed),
          TEST(uneven_values_take_the_plain_sum))
