/* Writes through index arithmetic, strided sums and overlapping windows. */
#include "backends/cpu/schedule/core_model.h"
#include "tests/harness/random_programs.h"
#include "tests/optimizer/formulas.h"

static void writes_become_reads(void)
{
    becomes("phases", "index d : 3; Y[i + d] += Z[i, d]", "Y[_] = SUM d. Z[_ + d * -1, d]");
    becomes("phases", "index d : 4; Y[4 * i + d] += Z[i, d]", "Y[_] = Z[_ // 4, _ % 4]");
    becomes("phases", "Y[i / 2] max= X[i]", "Y[_] = MAX within. X[within + _ * 2]");
    becomes("phases", "Y[i] = SUM j. IF j = i THEN A[i, j] ELSE 0", "Y[i] = A[i, i]");
    stays("phases", "Y[key[i]] += X[i]; Z[k] = Y[k]");
    stays("phases", "input E[i, j] DENSITY 0.1; Y[i / 2, j] += E[i, j]");
    stays("phases", "index u : 5000; Y[i + j] += A[i, j]; Z[u] = Y[u]");
}

static void strides_become_phases(void)
{
    becomes("phases", "index d : 8; Y[2 * i + d] += Z[i, d]",
            "%[phase, _] = SUM d. Z[_ + d * -1, phase + d * 2]; Y[_] = %[_ % 2, _ // 2]");
    becomes("phases", "index d : 7; index u : 40; Y[2 * i + d - 1] += Z[i, d]; R[u] = Y[u]",
            "%[u] = SUM d. Z[u + d * -1, d * 2 + 1]; %[u] = SUM d. Z[u + d * -1 + 1, d * 2]; Y[u] "
            "= if(u % 2 < 1, %[u // 2], %[u // 2]); R[u] = Y[u]");
}

static void windows_share_their_sums(void)
{
    becomes("factor", "index a, b : 9; Y[k, i, j] = G[a] H[b] X[k, i + a, j + b]",
            "%[k, i, j] = SUM a. G[a] * X[k, i + a, j]; Y[k, i, j] = SUM b. H[b] * %[k, i, j + b]");
    becomes("factor", "index a, b : 9; Y[k, i, j] = MAX a, b. X[k, i + a, j - b]",
            "%[k, i, j] = MAX a. X[k, i + a, j - 8]; Y[k, i, j] = MAX b. %[k, i, j + b * -1 + 8]");
    becomes("factor", "Y[i, j] = SUM k. E[i - j + 19, k] w[k]",
            "%[j] = SUM k. E[j * -1 + 38, k] * w[k]; Y[i, j] = %[j + i * -1 + 19]");
    stays("factor", "index a, b : 9; Y[k, i, j] = W[a, b] X[k, i + a, j + b]");
    stays("factor", "index a, b : 3; Y[k, i, j] = MAX a, b. X[k, i + a, j + b]");
    stays("factor", "index a, b : 9; Y[k, i, j] = MAX a, b. X[k, 9 * i + a, 9 * j + b]");
}

/* In a form, $ stands for a stride and @ for a padding. N has a few NaNs. */
static void check_random(const char *const *forms, int count, int longest_window)
{
    coverage seen = {0};
    seed_range seeds = random_seeds(4 * count);
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
        uint64_t draw = seed * 0x9E3779B97F4A7C15 >> 20;
        char *text;
        REQUIRE(asprintf(&text,
                         "dtype %s\nindex y : %d; index x : %d; index i : %d; index j : %d\n"
                         "index u : %d; index v : %d; index c : %d; index o : %d\n"
                         "input X[c, y, x]; input I[c, u, v]; input Raw[c, o, i, j]\n"
                         "N[c, o, i, j] = sqrt(Raw[c, o, i, j] + 0.97)\n%s\noutput Y",
                         seed % 5 == 1 ? "f64" : "f32", 2 + (int)(draw % 7), 3 + (int)(draw % 19),
                         1 + (int)(draw / 7 % (uint64_t)longest_window),
                         2 + (int)(draw / 99 % (uint64_t)longest_window), 3 + (int)(draw % 17),
                         5 + (int)(draw % 43), 1 + (int)(draw % 5), 1 + (int)(draw % 3),
                         forms[seed % (uint64_t)count]) > 0);
        for (char *letter = text; (letter = strpbrk(letter, "$@")); letter++)
            *letter = (char)(*letter == '$' ? '1' + draw / 11 % 4 : '0' + draw / 13 % 4);
        tl_core_model core;
        run_settings ways[4] = {{.pipeline = "standard", .backend = &tl_backend_cpu, .seen = &seen},
                                {.pipeline = "phases,factor", .seen = &seen},
                                {.pipeline = "basic,factor,phases", .seen = &seen}};
        ways[3] = on_tiny_machine(ways[0], &core, seed);
        check_agrees_each(text, ways, TL_COUNT(ways));
        free(text);
    }
    check_coverage(&seen);
}

static void writes_agree(void)
{
    static const char *const forms[] = {
        "Y[o, $ * y + i, $ * x + j] += W[c, o, i, j] X[c, y, x]",
        "T[o, $ * y + i - @, 2 * x + j - 1] += N[c, o, i, j] X[c, y, x]; Y[o, u, v] = T[o, u, v]",
        "T[c, $ * y - i + @, 9 - 3 * x + j] += N[c, 0, i, j] X[c, y, x]; Y[c, u, v] = T[c, u, v]",
        "T[c, $ * y + 2 * i, x + j - @] max= X[c, y, x] + K[i, j]; Y[c, u, v] = T[c, u, v]",
        "Y[c, (y + @) / $, x / 3] min= X[c, y, x]",
        "Y[c, y % $, (x + j) % 4] += X[c, y, x] K[j]",
        "Y[2 * y + i, $ * x + j, o] += X[c, y, x] N[c, o, i, j]",
        ("Z[y, x, j] = X[c, y, x] Raw[c, 0, 0, j]; E[y, x, j] = IF j > 0 THEN Z[y, x, j] ELSE 0\n"
         "T[y, $ * x + j] += E[y, x, j]; Y[y, v] = T[y, v] + SUM x, j. E[y, x, j]"),
        "Y[c, y + x, x - y + 9] += X[c, y, x]",
        "Y[c, 20 * y + $ * x + j] += exp(X[c, y, x]) + j",
        "T[key[y], $ * x + j] += X[c, y, x] K[c, j]; Y[o, v] = T[o, v]",
        "input Z[c, x] ~ complex uniform(-1, 1); Y[o, $ * x + j] += Z[c, x] Raw[c, o, 0, j]",
        ("Y[o, u, v] = SUM c, i, j. IF (u + @ - i) % $ = 0 AND (j + v) % 3 = 0 AND v > j\n"
         "  THEN N[c, o, i, j] X[c, (u + @ - i) / $, (v + j) / 3] ELSE 0"),
        ("H[o, y, x] = Raw[c, o, i, j] I[c, $ * y + i - @, 2 * x - j]\n"
         "L = SUM o, y, x. H[o, y, x]^2; Y[c, u, v] = GRAD(L, I[c, u, v])"),
        ("H[c, y, x] = MAX i, j. I[c, 2 * y + i - 1, $ * x + j - @]\n"
         "L = SUM c, y, x. H[c, y, x] X[c, y, x]; Y[c, u, v] = GRAD(L, I[c, u, v])"),
    };
    check_random(forms, TL_COUNT(forms), 7);
}

static void windows_agree(void)
{
    static const char *const forms[] = {
        "Y[c, u, v] = N[0, 0, i, 0] N[0, 0, 0, j] I[c, u + i - @, v - j + @]",
        "Y[c, u, v] = MEAN i, j. I[c, 2 * u + i - @, v + $ * j]",
        "Y[c, u, v] = MAX i, j. I[c, (u + i) % size(u), (v + j) / $] - abs(i - @) - K[j]",
        "Y[c, u, v] = MIN i, j. max(I[c, u - i, 3 - v + j], K[c, j])",
        "Y[u, v, x] = SUM i, j. (I[0, u + i, v + j] - I[0, u + i - @, v + j - x])^2",
        "Y[o, u, v] = A[o, c] D[o, i, j] I[c, u + i - 1, v + j - @]",
        "Y[c, u, v] = LOGSUMEXP i, j. I[c, u + i, v + j] + cos(v + j)",
        "Y[c, u, v] = SUM i, j. I[c, u + i, v + j] I[c, u + i, v + 2 * j] + v",
        "Y[o, v, x] = SUM c, u. I[c, u, v - x + @] E[o, c, u]",
        "Y[u, v] = SUM c, i, j. G[c] G[i / 2] G[j / 2] I[c, u + i - @, v + j]",
    };
    check_random(forms, TL_COUNT(forms), 12);
}

TEST_MAIN(TEST(writes_become_reads), TEST(strides_become_phases), TEST(windows_share_their_sums),
          TEST(writes_agree), TEST(windows_agree))
