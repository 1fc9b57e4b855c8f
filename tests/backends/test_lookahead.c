/* Products that fetch what their next block will pack. */
#include <stdlib.h>

#include "backends/cpu/schedule/lookahead.h"
#include "tests/harness/programs.h"
#include "tests/harness/random_programs.h"

enum { LINE_CELLS = TL_CACHE_LINE / sizeof(float) };

static bool has_line(tl_lines lines, int64_t start, int64_t cell)
{
    for (int64_t i = 0; i < lines.count; i++)
        if ((start + lines.cells[i]) / LINE_CELLS == (start + cell) / LINE_CELLS)
            return true;
    return false;
}

/* Checks that each block of Y[k, j, i] = A[i, j, k] finds all its cells, and gives the lines'
 * count.
 */
static int64_t count_lines(int64_t row, int64_t k_block, int64_t j_block, int64_t i_block)
{
    char *text;
    REQUIRE(asprintf(&text, "index i : 6; index j : 10; index k : %d\nY[k, j, i] = A[i, j, k]",
                     (int)row) > 0);
    subject program = subject_of(compile_program(text));
    tl_graph *graph = program.module->graph;
    tl_step step;
    REQUIRE(tl_step_build(graph, graph->outputs.items[0], &step));
    tl_problem problem = tl_problem_of(graph, NULL, &step);
    tl_lines lines = tl_lines_of_block(&problem, &(tl_tile){.cells = {1, 1, 1}},
                                       &(tl_blocking){.block = {k_block, j_block, i_block}},
                                       problem.reads.items[0]);
    for (int64_t j = 0; j + j_block <= 10; j += j_block)
        for (int64_t k = 0; k + k_block <= row; k += k_block)
            for (int64_t n = 0; n < i_block * j_block * k_block; n++)
                CHECK(has_line(lines, j * row + k,
                               (n / k_block / j_block * 10 + n / k_block % j_block) * row +
                                   n % k_block));
    subject_free(&program);
    free(text);
    return lines.count;
}

static void a_block_lists_its_lines(void)
{
    CHECK(count_lines(48, 16, 2, 3) == 6);  /* whole lines, apart */
    CHECK(count_lines(48, 48, 2, 3) == 18); /* in runs */
    CHECK(count_lines(50, 16, 2, 3) == 12); /* each row may straddle two */
    CHECK(count_lines(7, 5, 5, 2) == 6);    /* short gaps are fetched too */
}

static void products_agree(void)
{
    static const char *const forms[] = {
        "Y[c, b, j, a] = A[a, b, k, c] W[k, j]",
        "Y[c, j, b, a] = tanh(A[a, k, b, c] W[j, k])",
        "Y[j, a] = A[k, a, c] W[j, c, k]",
        "Y[b, j, a] = MAX k. exp(A[b, a, k]) * B[b, a, k] - W[k, j]",
        "Y[j, b, a] = A[a, 2 * b + k - 1] W[k, j]",
    };
    coverage seen = {0};
    seed_range seeds = random_seeds(4 * TL_COUNT(forms));
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
        char *text;
        REQUIRE(asprintf(&text,
                         "dtype %s\nindex a : %d; index b : %d; index c : %d; index j : %d\n"
                         "index k : %d\n%s",
                         seed % 3 == 1 ? "f64" : "f32", 17 + (int)(seed * 29 % 31),
                         3 + (int)(seed * 5 % 7), 5 + (int)(seed * 7 % 19),
                         24 + (int)(seed * 13 % 23), 9 + (int)(seed * 37 % 29),
                         forms[seed % TL_COUNT(forms)]) > 0);
        tl_core_model core = tl_x86_core;
        core.lookahead_share = core.lookahead_residence = core.min_lookahead_cycles = 0;
        core.lookahead_speedup = core.min_regrouped_work = 1e30;
        core.min_unrolled_cycles = seed % 2 ? 0 : 1e30;
        check_agrees(text,
                     (run_settings){.pipeline = "basic",
                                    .backend = &tl_backend_cpu,
                                    .context = {.threads = 2, .l2_bytes = 1 << 13, .core = &core},
                                    .seen = &seen});
        free(text);
    }
    check_coverage(&seen);
    CHECK(seen.lookaheads > seen.verified / 4);
}

TEST_MAIN(TEST(a_block_lists_its_lines), TEST(products_agree))
