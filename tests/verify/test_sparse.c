/* The verifier passes right results of rules, fixpoints and joins, and catches wrong ones. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/harness/programs.h"
#include "verify/sparse_expectation.h"

#define GRAPH(size, density)                                                                       \
    "index a, b, w, x, y, z : " #size "\ninput Edge[x, y] DENSITY " #density "\n"
#define CLOSURE "Path(x, y) <- Edge(x, y)\nPath(x, z) <- Path(x, y), Edge(y, z)\n"
#define GENERATION                                                                                 \
    "Same(x, y) <- Edge(a, x), Edge(a, y), x != y\n"                                               \
    "Same(x, y) <- Edge(a, x), Same(a, b), Edge(b, y)\n"

typedef enum { KEEP, DROP_ONE, ADD_ONE, FILL_COLUMN, RAISE_ONE } change;

typedef struct {
    change kind;
    bool as_list;
    int64_t from; /* the first cell that may be changed */
    double scale; /* of the verifier's time; 0 for 1 */
} trial;

static void change_cells(const trial *t, const tl_node *node, const tl_tensor *dense)
{
    int64_t cell = t->from, columns = node->rank ? node->indices[node->rank - 1].extent : 1;
    for (; t->kind == FILL_COLUMN && cell < dense->cells; cell += columns)
        tl_tensor_set(dense, cell, 1);
    if (t->kind == KEEP || t->kind == FILL_COLUMN)
        return;
    while (cell < dense->cells && (tl_tensor_get(dense, cell) == 0) != (t->kind == ADD_ONE))
        cell++;
    REQUIRE(cell < dense->cells);
    tl_tensor_set(dense, cell,
                  t->kind == RAISE_ONE ? tl_tensor_get(dense, cell) * 1.001 : t->kind == ADD_ONE);
}

static void spoil(tl_exec *exec, const tl_tensors *outputs, void *argument)
{
    const trial *t = argument;
    const tl_node *node = exec->listing.graph->outputs.items[0];
    tl_diag diag;
    REQUIRE(!outputs->items[0].is_sparse);
    change_cells(t, node, &outputs->items[0]);
    if (!t->as_list)
        return;
    tl_tensor dense = outputs->items[0];
    outputs->items[0] = (tl_tensor){0};
    REQUIRE_OK(tl_tensor_list(&outputs->items[0], &dense, node, &diag), &diag);
    tl_tensor_free(&dense);
}

static tl_verification verify(const char *text, trial t)
{
    tl_diag diag;
    tl_verification verification;
    subject program = subject_of(compile_program(text));
    tl_verifier_scale_time(program.verifier, t.scale > 0 ? t.scale : 1);
    run_settings way = {.tamper = spoil, .tamper_argument = &t};
    REQUIRE_OK(run_and_verify(&program, way, &verification, &diag), &diag);
    subject_free(&program);
    return verification;
}

static void check_verdict(const char *text, trial t, tl_verdict verdict, const char *method)
{
    tl_verification v = verify(text, t);
    if (v.verdict != verdict || strcmp(v.method, method) != 0 || v.cells == 0)
        FAIL("change %d: verdict %d by %s: %s\n%s", t.kind, v.verdict, v.method, v.explanation,
             text);
    else
        CHECK(v.verdict == verdict);
}

static void one_missing_or_extra_fact_is_caught(void)
{
    static const char *const programs[] = {GRAPH(300, 0.003) CLOSURE, GRAPH(60, 0.02) GENERATION,
                                           GRAPH(300, 0.01) "Two(x, z) <- Edge(x, y), Edge(y, z)"};
    for (int i = 0; i < TL_COUNT(programs); i++)
        for (change kind = KEEP; kind <= ADD_ONE; kind++)
            for (int as_list = 0; as_list < 2; as_list++)
                check_verdict(programs[i], (trial){kind, as_list, .from = 1234},
                              kind == KEEP ? TL_VERDICT_VERIFIED : TL_VERDICT_WRONG, "full");
}

/* With every Path(x, 2), each has a derivation from another, and nothing more follows. */
static void a_fixpoint_that_is_not_the_least_is_caught(void)
{
    tl_verification v = verify("index x, y, z : 3\nEdge(0, 1). Edge(2, 2).\n" CLOSURE,
                               (trial){FILL_COLUMN, true, .from = 2});
    CHECK(v.verdict == TL_VERDICT_WRONG);
    CHECK_CONTAINS(v.explanation, ", 2] is 1, but the reference gives 0");
}

static void real_values_have_a_tolerance(void)
{
    static const char *const programs[] = {
        "index x, y : 300\ninput Road[x, y] ~ uniform(1, 9) DENSITY 0.05 ELSE inf\n"
        "Far[0] min= 0\nFar[y] min= Far[x] + Road[x, y]",
        GRAPH(300, 0.02) "index f : 8\nScore[x, y] = Edge[x, y] U[x, f] V[y, f]"};
    for (int i = 0; i < TL_COUNT(programs); i++) {
        tl_verification right = verify(programs[i], (trial){.as_list = true});
        CHECK(right.verdict == TL_VERDICT_VERIFIED && right.max_error > 0);
        CHECK(right.tolerance < 1e-3);
        check_verdict(programs[i], (trial){RAISE_ONE, true, .from = 7}, TL_VERDICT_WRONG, "full");
    }
}

static void a_list_out_of_order_is_wrong(void)
{
    tl_diag diag;
    subject program = subject_of(compile_program(GRAPH(4, 0) "Copy(x, y) <- Edge(x, y)"));
    tl_sparse_expectation expected = {0};
    tl_sparse_evaluation request = {.inputs = &program.inputs,
                                    .allowance = {1e9, 1e9, NULL, false}};
    REQUIRE_OK(tl_sparse_expect(&expected, program.module->graph, request, &diag), &diag);
    int32_t positions[][4] = {{1, 0, 0, 0}, {1, 1, 2, 2}, {1, 2, 0, 4}};
    for (int i = 0; i < TL_COUNT(positions); i++) {
        tl_tensor list = {.cells = 2, .is_sparse = true, .rank = 2, .positions = positions[i]};
        tl_verification v = {0};
        REQUIRE_OK(tl_sparse_expectation_check(&expected, &(tl_tensors){&list, 1}, &v, &diag),
                   &diag);
        CHECK(v.verdict == TL_VERDICT_WRONG);
        CHECK_CONTAINS(v.explanation, "twice, out of order or outside");
    }
    tl_sparse_expectation_release(&expected);
    subject_free(&program);
}

static void a_large_closure_is_found_for_some_rows(void)
{
    static const char *const programs[] = {
        GRAPH(600, 0.004) CLOSURE,
        GRAPH(600, 0.004) "Path(x, y) <- Edge(x, y)\nPath(x, z) <- Edge(x, y), Path(y, z)"};
    for (int i = 0; i < TL_COUNT(programs); i++) {
        check_verdict(programs[i], (trial){KEEP, true, .scale = 1e-3}, TL_VERDICT_VERIFIED,
                      "sampled");
        check_verdict(programs[i], (trial){FILL_COLUMN, true, .scale = 1e-3}, TL_VERDICT_WRONG,
                      "sampled");
    }
}

static void a_large_fixpoint_that_needs_all_its_rows_gets_one_round(void)
{
    const char *text = GRAPH(600, 0.004) GENERATION;
    check_verdict(text, (trial){KEEP, true, .scale = 1e-3}, TL_VERDICT_VERIFIED, "reduced");
    check_verdict(text, (trial){FILL_COLUMN, true, .from = 5, .scale = 1e-3}, TL_VERDICT_WRONG,
                  "reduced");
}

static void a_count_of_a_large_fixpoint_gets_a_second_run(void)
{
    const char *text = GRAPH(200, 0.015) GENERATION "Count = SUM x, y. Same(x, y)";
    tl_verification right = verify(text, (trial){.scale = 1e-4});
    CHECK(right.verdict == TL_VERDICT_VERIFIED && right.second_run_cells == 1);
    tl_verification raised = verify(text, (trial){RAISE_ONE, .scale = 1e-4});
    CHECK(raised.verdict == TL_VERDICT_NOT_VERIFIED);
    CHECK_CONTAINS(raised.explanation, "Count is not what a run in f64 gives");
}

/* The dense reference gives NaN in the rows of Edge that are empty, and the sparse one 0. */
static void an_absent_cell_over_zero_may_be_nan_or_zero(void)
{
    check_verdict(
        GRAPH(40, 0.05) "Degree[x] = SUM y. Edge[x, y]\nShare[x, y] = Edge[x, y] / Degree[x]",
        (trial){.kind = KEEP}, TL_VERDICT_VERIFIED, "full");
}

TEST_MAIN(TEST(one_missing_or_extra_fact_is_caught),
          TEST(a_fixpoint_that_is_not_the_least_is_caught), TEST(real_values_have_a_tolerance),
          TEST(a_list_out_of_order_is_wrong), TEST(a_large_closure_is_found_for_some_rows),
          TEST(a_large_fixpoint_that_needs_all_its_rows_gets_one_round),
          TEST(a_count_of_a_large_fixpoint_gets_a_second_run),
          TEST(an_absent_cell_over_zero_may_be_nan_or_zero))
