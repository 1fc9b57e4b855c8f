/* Steps whose last tile along the lanes is narrower than the others. */
#include <stdlib.h>

#include "backends/cpu/schedule/core_model.h"
#include "tests/harness/programs.h"
#include "tests/harness/random_programs.h"

static void narrower_last_tiles_agree(void)
{
    static const char *const forms[] = {
        "Y[i, j] = A[i, k] B[k, j]",
        "Y[i, j] = tanh((SUM k. A[i, k] B[j, k]) + c[j]) + j",
        "Y[i, j] = IF j > 9 * i THEN 0 ELSE SUM k. A[i, k] B[k, j]",
        "Y[i, j] = MAX k. A[i, k] + B[k, j]",
        "Y[i, j] = ARGMIN k. abs(A[i, k] - B[k, j])",
        "Y[i, j] = A[k, w] B[k, i + w - 1, 2 * j + 1]",
        "Y[i, j] = A[w] B[i + w, j]",
        "Y[j, i] = A[k, i] B[k, j]",
        "H[t, i, j] = tanh(X[t, i, j] + (SUM k. A[i, k] H[t - 1, k % 3, j]) / 9)",
    };
    coverage seen = {0};
    seed_range seeds = random_seeds(5 * TL_COUNT(forms));
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
        char *text;
        REQUIRE(asprintf(&text,
                         "dtype %s\nindex i : %d; index j : %d; index k : %d; index w, t : 3\n%s",
                         seed % 4 == 1 ? "f64" : "f32", 4 + (int)(seed * 7 % 19),
                         65 + (int)(seed * 37 % 211), 5 + (int)(seed * 29 % 83),
                         forms[seed % TL_COUNT(forms)]) > 0);
        tl_core_model core = tl_x86_core;
        core.min_spared_share = core.min_spared_cycles = core.min_unrolled_cycles = 0;
        core.instruction_cycles = 0;
        core.thread_cycles = 200;
        check_agrees(text, (run_settings){.pipeline = "basic",
                                          .backend = &tl_backend_cpu,
                                          .context = {.threads = 3,

                                                      .l2_bytes = seed % 2 ? 1 << 13 : 1 << 20,
                                                      .core = &core},
                                          .seen = &seen});
        free(text);
    }
    check_coverage(&seen);
    CHECK(seen.last_tiles > 0);
}

TEST_MAIN(TEST(narrower_last_tiles_agree))
