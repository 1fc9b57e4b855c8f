/* The sparse evaluator takes time and memory in step with the facts. Its values are held to the
 * dense evaluator's in test_random_sparse.c, and here to what is known of regular graphs. */
#include <stdlib.h>

#include "backends/reference/sparse/evaluate.h"
#include "tests/harness/programs.h"

#define TIME 1e9 /* nominal nanoseconds */
#define BYTES 0x1p26

/* Each of 20,000 nodes has an edge to the next three. */
#define RING                                                                                       \
    "dtype f64\nindex v, w, x, y, z : 20000; index s : 3; index f : 4\n"                           \
    "Edge[x, (x + s + 1) % 20000] += 1\n"

static tl_status evaluate(const char *text, double *result, tl_diag *diag)
{
    subject program = subject_of(compile_program(text));
    tl_sparse_evaluation evaluation = {.inputs = &program.inputs,
                                       .allowance = {TIME, BYTES, NULL, false}};
    tl_status status = tl_sparse_evaluate(&evaluation, program.module->graph, diag);
    if (status == TL_OK)
        *result = tl_store_get(&tl_sparse_output(&evaluation, 0)->store, &(int32_t){0});
    tl_sparse_evaluation_release(&evaluation);
    subject_free(&program);
    return status;
}

static void gives(const char *text, double wanted)
{
    tl_diag diag;
    double result = NAN;
    if (evaluate(text, &result, &diag) != TL_OK || result != wanted)
        FAIL("%.17g, and not %.17g:\n%s", result, wanted, text);
    else
        CHECK(result == wanted);
}

static void cyclic_joins_visit_no_more_than_they_must(void)
{
    gives(RING "n = Edge[x, y] Edge[y, z] Edge[x, z]", 60000);
    gives(RING "n = Edge[w, x] Edge[w, y] Edge[w, z] Edge[x, y] Edge[x, z] Edge[y, z]", 20000);
}

static void a_formula_that_is_true_almost_everywhere_stays_sparse(void)
{
    gives(RING "n = SUM x, y, z. NOT (Edge(x, y) AND Edge(y, z) -> Edge(x, z))", 120000);
    gives(RING "n = SUM x, y, z. Edge(x, y) AND Edge(y, z) -> Edge(x, z)", 8e12 - 120000);
    gives("strategy hard_boolean\n" RING "n = FORALL x, y. Edge(x, y) -> NOT Edge(y, x)", 1);
    gives(RING "n = SUM x, y. NOT Edge(x, y) AND x != y", 4e8 - 80000);
}

static void a_chain_of_products_drops_its_indices_early(void)
{
    gives(RING "Start[x] = x < 1000\nn = Edge[w, x] Edge[y, z] Edge[x, y] Edge[z, v] Start[w]",
          81000);
}

static void a_huge_dense_tensor_is_worked_out_where_it_is_read(void)
{
    gives(RING "U[x, f] = f\nS[x, y] = U[x, f] U[y, f]\n"
               "n = SUM x, y. IF Edge(x, y) THEN max(S[x, y], S[y, x] + 1) ELSE 0",
          60000 * 15);
}

static void a_round_costs_what_changed_in_it(void)
{
    gives(RING "Seen(0).\nSeen(y) <- Seen(x), Edge(x, y)\nn = SUM x. Seen(x)", 20000);
    gives(RING "D[0] min= 0\nD[y] min= IF Edge(x, y) THEN D[x] + 1 ELSE inf\nn = MAX x. D[x]",
          6667);
}

static void a_relation_may_have_many_columns(void)
{
    gives(RING
          "Walk(v, w, x, y, z, v, w) <- Edge(v, w), Edge(w, x), Edge(x, y), Edge(y, z), v < 100\n"
          "End(v, z) <- Walk(v, _, _, _, z, v, _)\nn = SUM v, z. End(v, z)",
          900);
}

static void work_stops_at_its_allowance(void)
{
    tl_diag diag;
    double result;
    CHECK(evaluate(RING "Path(x, y) <- Edge(x, y)\nPath(x, z) <- Path(x, y), Edge(y, z)", &result,
                   &diag) == TL_ERR_MEMORY);
    CHECK_CONTAINS(diag.text, "cannot hold Path");
}

static void a_fixpoint_stops_at_its_last_round(void)
{
    tl_diag diag;
    double result;
    CHECK(evaluate("index x, y : 2\ninput W[x, y] = [[inf, 1], [-2, inf]]\n"
                   "D[0] min= 0\nD[y] min= D[x] + W[x, y]",
                   &result, &diag) == TL_ERR_INPUT);
    CHECK_CONTAINS(diag.text, "still changes after 100000 rounds");
}

TEST_MAIN(TEST(cyclic_joins_visit_no_more_than_they_must),
          TEST(a_formula_that_is_true_almost_everywhere_stays_sparse),
          TEST(a_chain_of_products_drops_its_indices_early),
          TEST(a_huge_dense_tensor_is_worked_out_where_it_is_read),
          TEST(a_round_costs_what_changed_in_it), TEST(a_relation_may_have_many_columns),
          TEST(work_stops_at_its_allowance), TEST(a_fixpoint_stops_at_its_last_round))
