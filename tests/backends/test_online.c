/* The online softmax, on attention of odd sizes under many masks. */
#include <stdlib.h>

#include "backends/cpu/schedule/core_model.h"
#include "tests/harness/programs.h"
#include "tests/harness/random_programs.h"

static char *random_attention(uint64_t seed)
{
    static const char *const scores[] = {
        "S[h, q, p]",
        "IF p <= q THEN S[h, q, p] ELSE -inf",
        "IF p <= q AND p > q - 9 THEN S[h, q, p] ELSE -inf",
        "IF p <= q AND q - p < 20 THEN S[h, q, p] ELSE -1e30",
        "IF p > q + 3 THEN S[h, q, p] / 3 ELSE -inf", /* the last rows have no key */
        "IF p < q THEN S[h, q, p] ELSE -1e9",
        "S[h, q, p] + (IF p >= q THEN 0 ELSE -inf)",
        "IF Pad[p] > 0.5 THEN S[h, q, p] ELSE -3.4028234e38",
        "IF p <= q THEN S[h, q, p] - 0.1 * (q - p) ELSE -inf",
        "IF abs(p - q) <= 5 THEN 30 * S[h, q, p] ELSE -inf",
        "S[h, q, p] + Bias[p - q + 100] - 200",
        "S[h, q, p] - 1e9 * (p > q)",
        "S[h, q, p] + (IF p >= q THEN -1e30 ELSE 0)", /* the first row is all masked */
        "S[h, q, p] / 2 + log(abs(p - q) < 7)",
        "IF p <= q OR p < 12 THEN S[h, q, p] ELSE -1e30",
        "IF p - p % 8 = q - q % 8 THEN S[h, q, p] ELSE -1e30",
        "IF p - p % 8 = q - q % 8 - 8 THEN S[h, q, p] ELSE -1e30",
        "IF p <= q AND (p < 3 OR q - p < 9) THEN S[h, q, p] ELSE -inf",
        "IF p <= q AND p % 16 = 5 THEN S[h, q, p] ELSE -1e30",
    };
    static const char *const results[] = {
        "O[h, q, d] = P[h, q, p] V[h / 2, p, d]",
        "O[q, h, d] = P[h, q, p] V[p, h, d]; Y[q, i] = relu(O[q, h, d] W[h, d, i])",
        "O[h, q, d] = P[h, q, p] V[p, d]; Place[h, q] = SUM p. P[h, q, p] * p",
        "O[h, q, d] = SUM p. (IF Keep[q, p] > 0 THEN P[h, q, p] ELSE 0) V[p, d]",
        "O[d] = MEAN h, q. P[h, q, p] V[p, d]",
        "O[h, q] = SUM p. P[h, q, p]^2", /* these two are not in proportion to the weights */
        "O[h, q] = MAX p. P[h, q, p] V[p]",
    };
    char *text;
    REQUIRE(asprintf(&text,
                     "dtype %s; index h : %d; index q, p : %d; index d : %d; index i : 5\n"
                     "S[h, q, p] = Q[h, q, d] K[h, p, d]\nP[h, q, p] = SOFTMAX p. %s\n%s",
                     seed % 13 == 5   ? "f64"
                     : seed % 13 == 9 ? "f16"
                                      : "f32",
                     1 + (int)(seed % 5), 41 + (int)(seed * 7 % 53), 2 + (int)(seed % 6),
                     scores[seed % TL_COUNT(scores)], results[seed % TL_COUNT(results)]) > 0);
    return text;
}

static run_settings with_short_runs(tl_core_model *core, coverage *seen, uint64_t seed)
{
    *core = tl_x86_core;
    core->run_keys = (double)(3 + seed % 8);
    run_settings way = {
        .pipeline = "standard",
        .backend = &tl_backend_cpu,
        .context = {.threads = 1 + (int)(seed % 3), .l2_bytes = 512 << seed % 3, .core = core},
        .optimizer.machine = tl_nominal_core,
        .seen = seen};
    way.optimizer.machine.cache_bytes = 2 << 10;
    way.optimizer.machine.step_seconds /= 100;
    way.optimizer.machine.min_row_cells = 2;
    return way;
}

static void random_attention_agrees(void)
{
    tl_core_model core;
    coverage seen = {0};
    seed_range seeds = random_seeds(57);
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
        char *text = random_attention(seed);
        check_agrees(text, with_short_runs(&core, &seen, seed));
        free(text);
    }
    check_coverage(&seen);
    CHECK(4 * (uint64_t)seen.online >= seeds.end - seeds.first);
}

static void infinities_and_nans_reach_the_same_cells(void)
{
    tl_core_model core;
    coverage seen = {0};
    check_agrees("index q, p : 90; index d : 4\n"
                 "B[q, p] = IF q = 7 AND p = 3 THEN inf ELSE IF q = 50 AND p = 40 THEN log(-p) "
                 "ELSE IF q = 60 THEN -inf ELSE 0\n"
                 "W[p, d] = IF p = 88 AND d = 1 THEN log(-1 - V[p, d]^2) ELSE V[p, d]\n"
                 "P[q, p] = SOFTMAX p. IF p <= q THEN Q[q, d] K[p, d] + B[q, p] ELSE -inf\n"
                 "O[q, d] = P[q, p] W[p, d]",
                 with_short_runs(&core, &seen, 0));
    CHECK(seen.online == 1 && seen.verified == 1);
}

TEST_MAIN(TEST(random_attention_agrees), TEST(infinities_and_nans_reach_the_same_cells))
