/* Tiles whose rows lie far apart in a matrix. */
#include <stdlib.h>

#include "backends/cpu/schedule/core_model.h"
#include "tests/harness/programs.h"
#include "tests/harness/random_programs.h"

static void rows_apart_agree(void)
{
    static const char *const forms[] = {
        "y[i] = A[i, j] x[j]",
        "y[i] = tanh((SUM j. A[i, j] x[j]) + c[i + 1]) + i",
        "y[i] = IF i % 3 == 0 THEN 0 ELSE SUM j. A[i, j] x[j]",
        "y[i, t] = A[t, i, j] x[t, j]",
        "y[i] = MAX j. A[i, j] + x[j]",
        "y[i] = ARGMIN j. abs(A[i, j] - x[j])",
        "y[i] = SUM j. A[i, j] (x[j] - c[i]) B[i, j]",
        "h[t, i] = tanh(x[t, i] + (SUM j. A[i, j] h[t - 1, j % 19]) / 9)",
    };
    coverage seen = {0};
    seed_range seeds = random_seeds(4 * TL_COUNT(forms));
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
        char *text;
        REQUIRE(asprintf(&text, "dtype %s\nindex i : %d; index j : %d; index t : 3\n%s",
                         seed % 3 == 1 ? "f64" : "f32", 19 + (int)(seed * 37 % 131),
                         200 + (int)(seed * 29 % 183), forms[seed % TL_COUNT(forms)]) > 0);
        tl_core_model core = tl_x86_core;
        core.min_apart_row_bytes = core.instruction_cycles = 0;
        core.thread_cycles = 200;
        check_agrees(text,
                     (run_settings){.pipeline = "basic",
                                    .backend = &tl_backend_cpu,
                                    .context = {.threads = 3, .l2_bytes = 1 << 13, .core = &core},
                                    .seen = &seen});
        free(text);
    }
    check_coverage(&seen);
    CHECK(seen.rows_apart > 0);
}

TEST_MAIN(TEST(rows_apart_agree))
