/* The passes that make and order joins. Each program must have a plan whose cost is in step with
 * its facts when it has a million members, and the right values under such a plan when it has 9. */
#include "ir/cost.h"
#include "optimizer/joins/bounds.h"
#include "tests/optimizer/formulas.h"

enum { MANY = 1000000, FEW = 9 };

#define MOST_SECONDS 20.0 /* estimated; a loop over all pairs of members takes far longer */
#define MOST_BYTES 0x1p31

/* Each member has about three facts in E, W, S and D. Only S has weights outside [0, 1]. */
static program on_graph(const char *equations, int members)
{
    program whole;
    double density = 3.0 / members;
    snprintf(whole.text, sizeof whole.text,
             "index w, x, y, z : %d; index f, g : 5\ninput E[x, y] DENSITY %.9f\n"
             "input W[x, y] ~ uniform(0, 1) DENSITY %.9f\n"
             "input S[x, y] ~ uniform(-2, 2) DENSITY %.9f\n"
             "input D[x, y] ~ uniform(1, 9) DENSITY %.9f ELSE inf\n%s",
             members, density, density, density, density, equations);
    return whole;
}

static tl_cost cost_of(const char *equations)
{
    tl_module *module = compile_program(on_graph(equations, MANY).text);
    tl_graph *graph = optimize_copy(module->graph, "standard", NULL);
    tl_cost cost;
    tl_diag diag;
    REQUIRE_OK(tl_graph_cost(graph, &cost, &diag), &diag);
    tl_graph_destroy(graph);
    tl_module_destroy(module);
    return cost;
}

static void stays_sparse(const char *equations)
{
    tl_cost cost = cost_of(equations);
    if (cost.work.seconds > MOST_SECONDS || cost.peak_bytes > MOST_BYTES)
        FAIL("%g seconds and %g bytes for\n%s", cost.work.seconds, cost.peak_bytes, equations);
    check_agrees(on_graph(equations, FEW).text,
                 with_joins((run_settings){.pipeline = "standard", .backend = &tl_backend_cpu}));
}

static void products_stay_sparse_in_every_semiring(void)
{
    stays_sparse("T[x, z] = S[x, y] S[y, z]");
    stays_sparse("T[x, z] = MAX y. S[x, y] S[y, z]");
    stays_sparse("T[x, z] = MIN y. D[x, y] + D[y, z]");
    stays_sparse("n = E[x, y] E[y, z] E[z, w] E[w, x]");
}

static void logic_stays_sparse_under_every_strategy(void)
{
    static const char *const strategies[] = {"hard_boolean",      "soft_differentiable",
                                             "fuzzy_godel",       "fuzzy_product",
                                             "fuzzy_lukasiewicz", "probabilistic"};
    for (int i = 0; i < TL_COUNT(strategies); i++) {
        char text[256];
        snprintf(text, sizeof text,
                 "strategy %s\nT[x, z] = EXISTS y. W(x, y) AND W(y, z)\n"
                 "holds = FORALL x, y, z. W(x, y) AND W(y, z) -> W(x, z)",
                 strategies[i]);
        stays_sparse(text);
    }
}

static void unusual_weights_keep_their_effect(void)
{
    stays_sparse("T[x, z] = MAX y. min(S[x, y], S[y, z])");
    stays_sparse("T[x, z] = SUM y. min(S[x, y], S[y, z])");
    stays_sparse("T[x, z] = SUM y. max(0, S[x, y] + S[y, z] - 1)");
    stays_sparse("input p[y] ~ normal(0, 1)\nT[x] = SUM y. min(S[x, y], p[y])");
    stays_sparse("input p[y] ~ normal(0, 1)\nT[x, y] = min(S[x, y], p[y])");
}

static void a_diagonal_is_sparse(void)
{
    stays_sparse("d[x] = SUM y. W[x, y]\nL[x, y] = (x = y) d[x] - W[x, y]");
    stays_sparse("A[x, y] = E[x, y] + (x = y)\nd[x] = SUM y. A[x, y]\n"
                 "H[x, g] = relu(SUM y, f. A[x, y] X[y, f] M[f, g] / sqrt(d[x] d[y]))");
}

static void a_dense_product_is_taken_only_under_its_mask(void)
{
    stays_sparse("P[x, y] = U[x, f] V[y, f]\nloss = SUM x, y. E[x, y] (W[x, y] - P[x, y])^2");
    stays_sparse("A[x, y] = IF E(x, y) OR x = y THEN (SUM f. Q[x, f] K[y, f]) ELSE -inf\n"
                 "P[x, y] = SOFTMAX y. A[x, y]\nH[x, g] = P[x, y] V[y, g]");
}

static void absent_cells_are_counted(void)
{
    stays_sparse("n[x] = SUM y. NOT E(x, y)");
    stays_sparse("n[x] = SUM y. sigmoid(S[x, y])");
    stays_sparse("n[x] = LOGSUMEXP y. S[x, y]");
    stays_sparse("H[x, f] = MAX y. S[x, y] X[y, f]");
    stays_sparse("n = PROD x, y. 1e30 S[x, y]^2");
}

/* A cell is absent if it equals the background, so both must be rounded alike. */
static void a_background_is_rounded_to_its_type(void)
{
    tl_bounds third =
        tl_bounds_of_op(TL_OP_DIV, (tl_bounds[]){tl_exactly(1), tl_exactly(3)}, TL_F32, false);
    CHECK(third.low == 1.0F / 3 && third.high == 1.0F / 3);
}

static void fixpoints_stay_sparse(void)
{
    stays_sparse("R(0).\nR(y) <- R(x), E(x, y)\nLost(x) <- E(x, _), NOT R(x)");
    stays_sparse("L[0] min= 0\nL[y] min= L[x] + D[x, y]");
    stays_sparse("L[x] min= x\nL[y] min= IF E(x, y) THEN L[x] ELSE inf");
}

static void a_join_may_read_a_dense_fixpoint(void)
{
    stays_sparse(
        "L[f] max= g > f\nL[f] max= L[g] - abs(A[f, g]) - 1\nT[x, y] = MAX f. L[f] - D[x, y]");
}

static int count_role(const char *passes, const char *equations, tl_node_role role)
{
    tl_module *module = compile_program(on_graph(equations, MANY).text);
    tl_graph *graph = optimize_copy(module->graph, passes, NULL);
    int count = 0;
    for (int i = 0; i < graph->nodes.count; i++)
        count += graph->nodes.items[i]->role == role;
    tl_graph_destroy(graph);
    tl_module_destroy(module);
    return count;
}

static void a_dense_program_gets_no_join(void)
{
    CHECK(count_role("standard", "u[f] = A[f, g] v[g]", TL_JOIN) == 0);
}

static void a_long_histogram_is_a_join(void)
{
    const char *text = "index n : 200000; index e : 100; C[k[n]] += 1; u[e] = C[e] + b[e]";
    CHECK(count_role("standard", text, TL_JOIN) == 1);
}

static void order_splits_a_chain_and_not_a_cycle(void)
{
    const char *chain = "r[w] = E[w, x] E[x, y] E[y, z] v[z]";
    CHECK(count_role("standard", chain, TL_JOIN) == 3);
    CHECK(count_role("standard,-order", chain, TL_JOIN) == 1);
    CHECK(count_role("standard", "n = E[x, y] E[y, z] E[x, z]", TL_JOIN) == 1);
}

static void seminaive_makes_a_join_for_each_recursive_load(void)
{
    const char *closure = "P(x, y) <- E(x, y)\nP(x, z) <- P(x, y), P(y, z)";
    CHECK(count_role("standard,-seminaive", closure, TL_JOIN) == 2);
    CHECK(count_role("standard,-seminaive", closure, TL_CHANGES) == 0);
    CHECK(count_role("standard", closure, TL_JOIN) == 3);
    CHECK(count_role("standard", closure, TL_CHANGES) == 1);
}

TEST_MAIN(TEST(products_stay_sparse_in_every_semiring),
          TEST(logic_stays_sparse_under_every_strategy), TEST(unusual_weights_keep_their_effect),
          TEST(a_diagonal_is_sparse), TEST(a_dense_product_is_taken_only_under_its_mask),
          TEST(absent_cells_are_counted), TEST(a_background_is_rounded_to_its_type),
          TEST(fixpoints_stay_sparse), TEST(a_join_may_read_a_dense_fixpoint),
          TEST(a_dense_program_gets_no_join), TEST(a_long_histogram_is_a_join),
          TEST(order_splits_a_chain_and_not_a_cycle),
          TEST(seminaive_makes_a_join_for_each_recursive_load))
