/* Generated joins at sizes that the random programs do not reach: large enough to be dealt out to
 * threads, to turn rows into hash tables and bits, and to pass a memory limit. */
#include <string.h>

#include "backends/sparse/nest.h"
#include "tests/harness/command.h"
#include "tests/harness/programs.h"

#define GRAPH(members, density)                                                                    \
    "index w, x, y, z : " #members "\ninput E[x, y] DENSITY " #density                             \
    "\ninput W[x, y] ~ uniform(1, 9) DENSITY " #density "\n"

static const run_settings on_threads = {
    .pipeline = "standard", .backend = &tl_backend_cpu, .context.threads = 3};

static void threads_share_joins_of_every_kind(void)
{
    check_agrees(GRAPH(5003, 0.001) "Two[x, z] = W[x, y] W[y, z]\nTurned[y, x] = W[x, y]\n"
                                    "Pushed[y] = W[x, y] v[x]\nn = E[x, y] E[y, z] E[z, x]",
                 on_threads);
}

static void threads_share_rounds(void)
{
    check_agrees(GRAPH(401, 0.004) "P(x, y) <- E(x, y)\nP(x, z) <- P(x, y), P(y, z)\n"
                                   "Q(x, y) <- E(x, y)\nQ(x, z) <- E(x, y), Q(y, z)\n"
                                   "D[x, y] min= IF W[x, y] > 0 THEN W[x, y] ELSE inf\n"
                                   "D[x, z] min= IF E(y, z) THEN D[x, y] + 1 ELSE inf",
                 on_threads);
    check_agrees(GRAPH(20011, 0.0002) "L[x] min= x\nL[y] min= IF E(x, y) THEN L[x] ELSE inf",
                 on_threads);
}

static void a_table_of_three_axes_is_read_in_any_order(void)
{
    const char *table = "index x, y, z : 307; index r, s : 7\n"
                        "input K[x, r, y] ~ uniform(1, 2) DENSITY 0.003\n";
    static const char *const uses[] = {
        "T(x, z) <- K(x, 1, y), K(y, 2, z), NOT K(x, 3, z)\nU(x, z) <- K(x, 1, 5), K(z, 2, 6)",
        "T[y, r, x] = K[x, r, y] + K[y, r, x]\nU[r, y, x] = K[x, r, y] - K[y, r, x]",
        "T[r, s] = K[x, r, y] K[z, s, y] K[z, r, x]",
        "P(x, r, y) <- K(x, r, y)\nP(x, 0, z) <- P(y, 0, x), P(y, 1, z)"};
    for (int i = 0; i < TL_COUNT(uses); i++) {
        char text[512];
        snprintf(text, sizeof text, "%s%s", table, uses[i]);
        check_agrees(text, with_joins(on_threads));
    }
}

static void a_sum_is_the_same_in_every_run(void)
{
    subject program = subject_of(compile_program(GRAPH(5003, 0.004) "Pushed[y] = W[x, y] v[x]"));
    tl_graph *graph = optimize_copy(program.module->graph, "standard", NULL);
    tl_tensors first = run_graph(&tl_backend_cpu, &on_threads.context, graph, &program.inputs);
    for (int run = 0; run < 5; run++) {
        tl_tensors next = run_graph(&tl_backend_cpu, &on_threads.context, graph, &program.inputs);
        CHECK(memcmp(first.items[0].data, next.items[0].data, 5003 * sizeof(float)) == 0);
        tl_tensors_free(&next);
    }
    tl_tensors_free(&first);
    tl_graph_destroy(graph);
    subject_free(&program);
}

static void dense_results_may_have_many_cells(void)
{
    check_agrees(GRAPH(307, 0.02) "Y[x, z] = cos(E[x, y] E[y, z]) + cos(W[x, y] W[y, z]) + X[x, z]",
                 with_joins(on_threads));
}

static bool adds_in_f64(const char *term)
{
    char text[256];
    snprintf(text, sizeof text,
             GRAPH(2000, 0.03) "N[x, z] = SUM y. IF E(x, y) AND E(y, z) THEN %s ELSE 0", term);
    tl_module *module = compile_program(text);
    tl_graph *graph = optimize_copy(module->graph, "standard", NULL);
    const tl_node *sum = graph->outputs.items[0];
    REQUIRE(sum->role == TL_UNION && !sum->is_sparse);
    bool is_wide = tl_nest_joins(&graph->arena, sum)->has_wide_cells;
    tl_graph_destroy(graph);
    tl_module_destroy(module);
    return is_wide;
}

static void only_exact_counts_are_added_in_f32(void)
{
    CHECK(!adds_in_f64("1") && !adds_in_f64("-8000"));
    CHECK(adds_in_f64("9001") && adds_in_f64("0.1") && adds_in_f64("v[y]"));
}

static void dense_factors_may_have_any_width(void)
{
    static const int widths[] = {3, 7, 17, 70, 301};
    for (int i = 0; i < TL_COUNT(widths); i++) {
        char text[512];
        snprintf(text, sizeof text,
                 GRAPH(211, 0.02) "index f : %d\nH[x, f] = W[x, y] X[y, f]\n"
                                  "M[y, f] = MAX x. IF E(x, y) THEN X[x, f] ELSE -inf\n"
                                  "S[x, y] = E[x, y] X[x, f] X[y, f]",
                 widths[i]);
        check_agrees(text, with_joins(on_threads));
    }
}

static void memory_does_not_grow_with_the_domain(void)
{
    command_result r = run_shell("tlbench run --memory-limit 64M -e 'index x, y, z : 1000000000\n"
                                 "input E[x, y]\nE(7, 999999999). E(999999999, 5). E(5, 7).\n"
                                 "P(x, y) <- E(x, y)\nP(x, z) <- P(x, y), E(y, z)\n"
                                 "n = SUM x, y. P(x, y)'");
    CHECK_STATUS(r, 0);
    CHECK_CONTAINS(r.out, "n = 9\n");
}

static void passing_the_memory_limit_names_the_relation_and_the_round(void)
{
    command_result r = run_shell("tlbench run --memory-limit 16M -e '" GRAPH(
        50000, 0.00006) "Path(x, y) <- E(x, y)\nPath(x, z) <- Path(x, y), E(y, z)'");
    CHECK_STATUS(r, 1);
    CHECK_CONTAINS(r.err, "Path outgrew the memory limit of 16.0 MiB in round ");
}

TEST_MAIN(TEST(threads_share_joins_of_every_kind), TEST(threads_share_rounds),
          TEST(a_table_of_three_axes_is_read_in_any_order), TEST(a_sum_is_the_same_in_every_run),
          TEST(dense_results_may_have_many_cells), TEST(only_exact_counts_are_added_in_f32),
          TEST(dense_factors_may_have_any_width), TEST(memory_does_not_grow_with_the_domain),
          TEST(passing_the_memory_limit_names_the_relation_and_the_round))
