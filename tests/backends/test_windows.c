/* Reads that are padded, strided, wrapped around or grouped, at odd sizes. */
#include <stdlib.h>

#include "backends/cpu/schedule/core_model.h"
#include "tests/harness/programs.h"
#include "tests/harness/random_programs.h"

static void check_random(const char *const *forms, int count, int min_channels, coverage *seen)
{
    seed_range seeds = random_seeds(3 * count);
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
        char *text;
        int groups = 1 + (int)(seed % 5);
        REQUIRE(asprintf(&text,
                         "dtype %s\nindex y, r : %d; index x, s : %d; index i, j : %d\n"
                         "index c : %d; index o : %d; index h : %d; index g : %d\n"
                         "input X[c, r, s]; input K[g, s, c]\n%s\noutput Y",
                         seed % 4 == 1 ? "f64" : "f32", 3 + (int)(seed % 11),
                         5 + (int)(seed * 7 % 37), 2 + (int)(seed % 3),
                         min_channels + (int)(seed * 5 % 19), 1 + (int)(seed * 13 % 53),
                         4 * groups - (seed % 7 == 6), groups, forms[seed % (uint64_t)count]) > 0);
        tl_core_model core;
        run_settings ways[2] = {{.pipeline = "standard", .backend = &tl_backend_cpu, .seen = seen}};
        ways[1] = on_tiny_machine(ways[0], &core, seed);
        check_agrees_each(text, ways, 2);
        free(text);
    }
    check_coverage(seen);
}

static void convolutions_agree(void)
{
    static const char *const forms[] = {
        "Y[o, y, x] = W[o, c, i, j] X[c, y + i - 1, x + j - 1]",
        "Y[o, y, x] = relu(W[o, c, i, j] X[c, 2 * y + i - 3, 2 * x + j - 3])",
        "Y[y, x, o] = W[i, j, c, o] X[c, y - 2 * i, x + 2 - j]",
        "Y[o, y, x] = W[o, c, i, j] X[c, (y + i - 1) % size(y), (x - j) % size(x)]",
        ("H[h, o, y, x] = relu(W[h, o, c, i, j] X[c, y + i - 1, x + j - 1])\n"
         "Y[h, c, y, x] = V[c, o, i, j] H[h, o, y + i - 1, x - j]"),
        ("A[o, y, x] = W[o, c, i, j] X[c, y + i - 1, x + j - 1]\n"
         "B[o, y, x] = V[o, c, i, j] X[c, y + i - 1, x + j - 1]\n"
         "Y[o, y, x] = tanh(A[o, y, x]) sig(B[o, y, x]) + U[o, c, i] X[c, y + 2 * i - 1, x - 1]"),
        "Y[c, y, x] = MAX i, j. X[c, y + i - 1, x + j - 1] - 0.5",
        "Y[o, y, x] = SUM c, i, j. W[o, c, i, j] cos(X[c, y + i - 1, x + j] / 2)",
        "Y[o, c, i, j] = SUM y, x. G[o, y, x] relu(X[c, y + i, x + j]) + X[c, y + i, x + j] / 9",
        "Y[y, c, x] = relu(W[c, i, j] X[c, y + i - 1, x - j] + b[c])",
        "Y[c, y, x] = MAX i, j. X[c, 2 * y + i - 1, 2 * x + j - 1] - 0.5",
        "Y[c, y, x] = W[c, i, j] X[c, y + i, 20 - 3 * x + j] + X[c, y - 1, 4 * x - 300]",
        "Y[c, y, x] = X[c, y, (x + 1) % size(x)] - X[c, y, (3 - x) % size(x)] + X[c, y, x - 300]",
        ("input W[o, c, i, j]; L = SUM o, y, x. (SUM c, i, j. W[o, c, i, j] X[c, y + i - 1, x + "
         "j])^2\n"
         "Y[o, c, i, j] = GRAD(L, W[o, c, i, j])"),
    };
    coverage seen = {0};
    check_random(forms, TL_COUNT(forms), 2, &seen);
    CHECK(seen.windows > seen.verified / 4);
}

static void convolutions_that_skip_their_padding_agree(void)
{
    static const char *const forms[] = {
        "Y[o, y, x] = relu(W[o, c, i, j] X[c, y + i - 1, x + j - 1] + b[o])",
        "Y[y, x, o] = X[c, y - 2 * i + 1, x + 3 * j - 4] W[i, j, c, o]",
        "Y[o, y, x] = W[o, c, i, j] X[c, 2 * y + i - 3, 3 * x - 2 * j]",
        "Y[o, y, x] = W[o, c, i, j] X[c, 4 - y + i, x + j + 2]",
        "Y[o, y, x] = W[o, c, i] X[c, y + i - 20, x]",
        ("P[c, y, x] = X[c, y - 1, x - 1]\n"
         "Y[o, y, x] = W[o, c, i, j] P[c, y + i - 1, x + j]"),
        /* Zero times an infinite weight is NaN, in the padding too. */
        ("V[o, c, i, j] = IF o % 3 == 0 AND c == 5 AND i == 0 THEN inf ELSE W[o, c, i, j]\n"
         "Y[o, y, x] = V[o, c, i, j] X[c, y + i - 1, x + j - 1]; output V"),
    };
    coverage seen = {0};
    check_random(forms, TL_COUNT(forms), 16, &seen);
    CHECK(seen.paddings > seen.verified / 4);
}

static void stencils_in_recurrences_agree(void)
{
    static const char *const forms[] = {
        ("index t : 5; H[t, c, y, x] = X[c, y, x] + W[i, j] H[t - 1, c, y + i - 1, x + j - 1] / 4\n"
         "Y[c, y, x] = H[4, c, y, x]"),
        ("index t : 4; index d : size(c)\n"
         "Y[t, c, y, x] = tanh(X[c, y, x] + W[t, c, d, i, j] Y[t + 1, d, y - i, x + j - 1])"),
        ("index t : 6; Y[0, c, y, x] = X[c, y, x]\n"
         "Y[t + 1, c, y, x] = MAX i, j. Y[t, c, (y + i - 1) % size(y), (x - j) % size(x)] - W[i, "
         "j]"),
        ("index t : 7; Y[c, y, x, t] = X[c, y, x] + Y[c, y, x, t - 1] / 2 +\n"
         "    W[i, j] Y[c, y + i - 1, x + j - 1, t - 2] / 4"),
        ("index t : 9; Y[t, y, x] = X[0, y, (x + t) % size(x)] + Y[t - 1, y, (x + 1) % size(x)] / "
         "2 -\n"
         "    Y[t - 2, y, (x + size(x) - 1) % size(x)] / 3"),
        ("index t : 4; input W[i, j]; L = SUM c, y, x. H[3, c, y, x]^2; Y[i, j] = GRAD(L, W[i, "
         "j])\n"
         "H[t, c, y, x] = tanh(X[c, y, x] + W[i, j] H[t - 1, c, y + i - 1, x + j - 1] / 4)"),
    };
    coverage seen = {0};
    check_random(forms, TL_COUNT(forms), 2, &seen);
    CHECK(seen.windows > 0);
}

static void grouped_reads_agree(void)
{
    static const char *const forms[] = {
        "P[h, s] = SOFTMAX s. Q[h, c] K[h / 4, s, c]; Y[h, c] = P[h, s] K[h / 4, s, c]",
        ("P[h, x, s] = SOFTMAX s. IF s <= x THEN Q[h, x, c] K[h / 4, s, c] ELSE -inf\n"
         "Y[h, x, c] = P[h, x, s] K[h / 4, s, c]"),
        "Y[c, y, h] = X[c, y / 2, h / 2] + h % 2 + h % 4",
        "Y[c, y, x] = X[c, y / 2, x / 3] X[c, y, x] + W[o, x % 3] X[c, y % 2, x / 3 + o]",
        "Y[s, o] = SUM h, c. K[h / 4, s, c] W[h, o] X[c, h % 4, s]",
        "Y[s] = ARGMAX h. K[h / 4, s, 0] + B[h]",
        "Y[h, s] = SUM c. K[(h + 4) / 4, s, c] K[(h + 1) / 4, s, c]",
        "Y[i, h, s] = SUM c, j. K[(8 * i + h - 4 * j) / 4, s, c] K[(2 * i + h) / 4, s, c]",
        "Y[h, i, c] = X[c, (h + 12 * i) % 4, (12 * i + h) / 2] + (h * i + h) / 2",
    };
    coverage seen = {0};
    check_random(forms, TL_COUNT(forms), 2, &seen);
}

TEST_MAIN(TEST(convolutions_agree), TEST(convolutions_that_skip_their_padding_agree),
          TEST(stencils_in_recurrences_agree), TEST(grouped_reads_agree))
