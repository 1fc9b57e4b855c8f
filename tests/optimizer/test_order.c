/* The `order` pass on whole programs: the steps that it picks, their values, and their memory. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ir/cost.h"
#include "ir/edit.h"
#include "support/random.h"
#include "tests/harness/programs.h"

/* Fusing first gives products an epilogue, and factors that are more than a load. */
static const char ordering[] = "flatten,fuse,order";
static const tl_optimizer_options for_flops = {.objective = TL_MINIMIZE_FLOPS};

typedef struct {
    tl_cost cost;
    int steps, members, carries;
    double largest_intermediate; /* in cells */
} outcome;

static outcome optimize(const char *text, const char *pipeline, const tl_optimizer_options *options)
{
    tl_module *module = compile_program(text);
    tl_graph *graph = optimize_copy(module->graph, pipeline, options);
    outcome result = {.steps = graph->nodes.count, .carries = graph->carries.count};
    tl_diag diag;
    REQUIRE_OK(tl_graph_cost(graph, &result.cost, &diag), &diag);
    for (int i = 0; i < graph->nodes.count; i++) {
        const tl_node *node = graph->nodes.items[i];
        CHECK(!tl_node_is_unordered(node));
        result.members += node->region != NULL;
        if (!node->is_output)
            result.largest_intermediate = fmax(result.largest_intermediate, tl_node_cells(node));
    }
    tl_graph_destroy(graph);
    tl_module_destroy(module);
    return result;
}

static void check_multiply_adds(const char *text, double want)
{
    CHECK_NEAR(optimize(text, ordering, NULL).cost.log2_multiply_adds, log2(want), 1e-6);
}

static void check_values(const char *text, tl_optimizer_options options)
{
    const run_settings settings[] = {
        {.pipeline = ordering, .optimizer = options},
        {.pipeline = "flatten,order", .optimizer = options},
        {.pipeline = ordering, .optimizer = options, .backend = &tl_backend_cpu},
        {.pipeline = "standard", .optimizer = options, .backend = &tl_backend_cpu},
    };
    check_agrees_each(text, settings, TL_COUNT(settings));
}

static void picks_the_textbook_orders(void)
{
    check_multiply_adds("index i, j, k, l : 1500; y[i] = A[i,j] B[j,k] C[k,l] x[l]",
                        3 * 1500 * 1500);
    check_multiply_adds(
        "index i, j, k, l : 1500; y[i] = MIN j, k, l. A[i,j] + B[j,k] + C[k,l] + x[l]",
        3 * 1500 * 1500);
    check_multiply_adds(
        "index i, j, k, l : 90; y[i] = MAX j, k, l. min(min(A[i,j], B[j,k]), min(C[k,l], x[l]))",
        3 * 90 * 90);
    check_multiply_adds("index p, q, r, s, a, b, c, d : 44\n"
                        "M[p,q,r,s] = C[a,p] C[b,q] G[a,b,c,d] C[c,r] C[d,s]",
                        4 * pow(44, 5));
    check_multiply_adds("index b : 256; index e : 15000; index d : 200\n"
                        "S[b,e] = sigmoid(H[b,d] E[e,d] R[b,d])",
                        256 * 200 * 15001.0);
}

static void a_power_of_a_matrix_is_taken_by_squaring(void)
{
    const char *text = "index a, b, c, d, e, f, g, h, i : 16\n"
                       "P[a,i] = A[a,b] A[b,c] A[c,d] A[d,e] A[e,f] A[f,g] A[g,h] A[h,i]";
    CHECK(optimize(text, "flatten,order,cse", NULL).steps == 3);
}

static void takes_an_outer_product_where_it_pays(void)
{
    const char *text = "index i, j : 4; index k : 1000; y[k] = T[i,j,k] a[i] b[j]";
    CHECK_NEAR(optimize(text, ordering, &for_flops).cost.log2_multiply_adds, log2(16 * 1001), 1e-6);
}

static void reduces_a_private_index_first_only_if_it_pays(void)
{
    const char *pays = "index i, j, k, p : 30; Y[i,k] = SUM j, p. A[i,j,p] B[j,k]";
    CHECK(optimize(pays, ordering, NULL).steps == 2);
    check_multiply_adds(pays, 2 * 30 * 30 * 30);
    check_values(pays, (tl_optimizer_options){0});
    CHECK(optimize("index i, j : 2; s = SUM i, j. A[i,j] x[i]", ordering, NULL).steps == 1);
}

/* Two small products move U twice; one with P x Q does twice the arithmetic and moves it once.
 */
static void objectives_differ(void)
{
    const char *text = "index b : 100000; index i, j, k, a : 4\n"
                       "Y[b,a,k] = P[a,i] Q[k,j] U[b,i,j]";
    outcome quick = optimize(text, ordering, NULL), few = optimize(text, ordering, &for_flops);
    outcome small =
        optimize(text, ordering, &(tl_optimizer_options){.objective = TL_MINIMIZE_SIZE});
    CHECK(few.cost.work.flops == 2 * 2 * 100000 * 64);
    CHECK(quick.cost.work.flops > few.cost.work.flops);
    CHECK(quick.cost.work.bytes < few.cost.work.bytes);
    CHECK(small.largest_intermediate == 4 * 4 * 4 * 4);
}

static void odd_products_keep_their_values(void)
{
    static const char *const programs[] = {
        "index i, j, k : 5; index z : 0; Y[i,k] = A[i,z] B[z,j] C[j,k] x[k]",
        "index i, j, k : 5; index z : 0; Y[z,k] = A[z,i] B[i,j] C[j,k]; y[k] = SUM z. Y[z,k]",
        "index i, j : 5; index z : 0; s = MAX i, j, z. A[i,j] + x[i] + y[j] + w[z]",
        "index i, j, k : 6; index u : 1; Y[i,u] = A[i,j] B[j,k] C[k,u]",
        "index i, j, k : 6; index u : 7; y[i] = SUM j, k, u. A[i,j] B[j,k] x[k]",
        "index i, j, k : 6; index u : 3; s = LOGSUMEXP i, j, k, u. A[i,j] + B[j,k] + x[k]",
        "index i, j, k, r : 6; Y[i,r] = relu(A[i,j] B[j,k] x[k]) + r",
        "index i, j, k, l : 6; s = a[i] b[i] A[j,k] c[j] d[k] e[l] * 3",
        "index i, j, k : 6; s = A[i,i] B[i,j] exp(C[j,k]) (j < k) x[k + 1]",
        "index i, j, k : 6; Y[i,j,k] = T[i,j,k] + a[i] + B[j,k] + c[i] + 2",
        "index i, j, k : 6; y[i] = MIN j, k. max(max(A[i,j], B[j,k]), x[k])",
    };
    for (int i = 0; i < TL_COUNT(programs); i++)
        check_values(programs[i], (tl_optimizer_options){0});
}

/* A product of tensors of rank 1 to 3 with up to two free indices. The caller frees it. */
static char *random_product(uint64_t seed, int factor_count, int index_count)
{
    static const int extents[] = {2, 3, 4, 4, 6, 7};
    tl_random random = {seed};
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    REQUIRE(out != NULL);
    for (int i = 0; i < index_count; i++)
        fprintf(out, "index i%d : %d\n", i, extents[tl_random_below(&random, TL_COUNT(extents))]);
    fputs((const char *[]){"Y =", "Y[i0] =", "Y[i1, i0] ="}[seed % 3], out);
    for (int t = 0; t < factor_count; t++) {
        fprintf(out, " T%d[i%d", t, t % index_count);
        for (int64_t more = tl_random_below(&random, 3); more > 0; more--)
            fprintf(out, ", i%d", (int)tl_random_below(&random, index_count));
        fputc(']', out);
    }
    REQUIRE(fclose(out) == 0);
    return text;
}

static void random_products_keep_their_values_and_cost_no_more(void)
{
    for (int seed = 0; seed < 60; seed++) {
        char *text = random_product((uint64_t)seed, 3 + seed / 3, 3 + seed % 5);
        tl_optimizer_options options = {
            .objective = (tl_objective)(seed / 3 % 3), .aggressive = seed % 2, .threads = 2};
        check_agrees(text, (run_settings){.pipeline = ordering, .optimizer = options});
        if (optimize(text, ordering, &for_flops).cost.log2_multiply_adds >
            optimize(text, "none", NULL).cost.log2_multiply_adds + 1e-9)
            FAIL("ordering adds arithmetic to %s", text);
        free(text);
    }
}

/* Returns the outcome under a limit that leaves that share of the intermediates' usual memory. */
static outcome squeeze(const char *text, double share, tl_optimizer_options *options)
{
    tl_module *module = compile_program(text);
    const tl_graph *graph = module->graph;
    double given = 0;
    for (int i = 0; i < graph->inputs.count; i++)
        given += tl_node_bytes(graph->inputs.items[i]);
    for (int i = 0; i < graph->outputs.count; i++)
        given += tl_node_bytes(graph->outputs.items[i]);
    tl_module_destroy(module);
    options->memory_limit =
        given + share * (optimize(text, ordering, options).cost.peak_bytes - given);
    return optimize(text, ordering, options);
}

static void an_order_that_fits_comes_before_slicing(void)
{
    const char *text = "index b : 1000; index i, j, k, a : 3; Y[b,a,k] = P[a,i] Q[k,j] U[b,i,j]";
    tl_optimizer_options options = for_flops;
    outcome tight = squeeze(text, 0.1, &options);
    CHECK(tight.cost.peak_bytes <= options.memory_limit);
    CHECK(tight.members == 0 && tight.largest_intermediate == 81);
}

static void slicing_meets_the_limit(void)
{
    static const char *const programs[] = {
        /* A free index, with a ragged last block and an epilogue. */
        "index i, j, k, l : 23; Y[i,l] = tanh(A[i,j] B[j,k] C[k,l]) + c[i]",
        /* Summed indices: split, and whole since the extent is prime. */
        "index i, j, k : 24; t = A[i,j] B[j,k] C[k,i]",
        "index i, j, k : 23; t = exp(A[i,j] B[j,k] C[k,i] / 100)",
        "index i, j, k : 24; t = MIN i, j, k. A[i,j] + B[j,k] + C[k,i]",
        /* A subtree that no slice touches, and an axis that no factor uses. */
        "index i, j, k, r : 12; t[r] = A[i,j] B[j,k] C[k,i] D[k,p] x[p]; index p : 5",
        "index a, b, c, d : 12; y[a] = A[a,b] B[a,c] C[a,d] E[b,c] F[b,d] H[c,d]",
        /* A result that is read again. */
        "index i, j, k, l : 16; M[i,l] = exp(A[i,j] B[j,k] C[k,l] / 9); Y[i,l] = M[i,l] / M[l,i]",
    };
    for (int i = 0; i < TL_COUNT(programs); i++) {
        tl_optimizer_options options = {0};
        outcome tight = squeeze(programs[i], i == TL_COUNT(programs) - 1 ? 0.7 : 0.3, &options);
        if (tight.members == 0 || tight.cost.peak_bytes > options.memory_limit)
            FAIL("%d members hold %g of %g bytes: %s", tight.members, tight.cost.peak_bytes,
                 options.memory_limit, programs[i]);
        check_values(programs[i], options);
    }
}

#define CLIQUE "index a : 70; index i, j, k, l, m : 12;"

/* Each needs so many slices that their results would not fit side by side. */
static void many_partial_results_are_folded(void)
{
    static const char *const programs[] = {
        CLIQUE "Y[a] = U[a,i] V[a,j] W[a,k] A[i,j] B[i,k] C[i,l] E[j,k] F[j,l] H[k,l] J[i,m] "
               "K[j,m] L[k,m] N[l,m]",
        CLIQUE "Y[a] = tanh(MIN i, j, k, l, m. U[a,i] + V[a,j] + W[a,k] + A[i,j] + B[i,k] + C[i,l] "
               "+ E[j,k] + F[j,l]"
               " + H[k,l] + J[i,m] + K[j,m] + L[k,m] + N[l,m])",
        CLIQUE "input A[i,j] ~ complex normal(0, 1);"
               "Y[a] = U[a,i] V[a,j] W[a,k] A[i,j] B[i,k] C[i,l] E[j,k] F[j,l] H[k,l] J[i,m] "
               "K[j,m] L[k,m] N[l,m]",
    };
    for (int i = 0; i < TL_COUNT(programs); i++) {
        tl_optimizer_options options = {.memory_limit = 36000};
        outcome tight = optimize(programs[i], "flatten,order", &options);
        if (tight.carries != 1 || tight.cost.peak_bytes > options.memory_limit)
            FAIL("%d carries, and %g of %g bytes: %s", tight.carries, tight.cost.peak_bytes,
                 options.memory_limit, programs[i]);
        check_values(programs[i], options);
    }
}

static void sliced_random_products_fit_and_keep_their_values(void)
{
    int sliced = 0;
    for (int seed = 0; seed < 60; seed++) {
        char *text = random_product((uint64_t)seed, 8 + seed / 4, 6 + seed % 2);
        tl_optimizer_options options = {.objective = (tl_objective)(seed / 3 % 3)};
        outcome tight = squeeze(text, 0.5, &options);
        CHECK(tight.members == 0 || tight.cost.peak_bytes <= options.memory_limit);
        sliced += tight.members > 0;
        check_agrees(text, (run_settings){.pipeline = ordering, .optimizer = options});
        free(text);
    }
    CHECK(sliced >= 10);
}

static void what_cannot_fit_keeps_its_best_order(void)
{
    const char *text = "index i, j, k, l : 100; y[i] = A[i,j] B[j,k] C[k,l] x[l]";
    outcome hopeless = optimize(text, ordering, &(tl_optimizer_options){.memory_limit = 1000});
    CHECK(hopeless.members == 0 && hopeless.cost.work.flops == 6 * 100 * 100);
}

static void a_second_run_changes_nothing(void)
{
    const char *text = "index i, j, k : 24; t = A[i,j] B[j,k] C[k,i]";
    tl_optimizer_options options = {0};
    outcome once = squeeze(text, 0.3, &options),
            twice = optimize(text, "flatten,fuse,order,order", &options);
    CHECK(once.members > 0 && twice.members == once.members && twice.steps == once.steps);
}

/* One matrix of 64 x 64 would spare the intermediates, at five times the arithmetic. */
static void intermediates_of_a_batch_count_as_cached(void)
{
    CHECK(optimize("index e : 32000; index a, b, c, i, j, k : 4\n"
                   "V[e,a,b,c] = D[a,i] D[b,j] D[c,k] U[e,i,j,k]",
                   "flatten,order", NULL)
              .cost.log2_multiply_adds < log2(32000 * 64 * 21));
}

TEST_MAIN(TEST(picks_the_textbook_orders), TEST(a_power_of_a_matrix_is_taken_by_squaring),
          TEST(takes_an_outer_product_where_it_pays),
          TEST(reduces_a_private_index_first_only_if_it_pays), TEST(objectives_differ),
          TEST(odd_products_keep_their_values),
          TEST(random_products_keep_their_values_and_cost_no_more),
          TEST(an_order_that_fits_comes_before_slicing), TEST(slicing_meets_the_limit),
          TEST(many_partial_results_are_folded),
          TEST(sliced_random_products_fit_and_keep_their_values),
          TEST(what_cannot_fit_keeps_its_best_order), TEST(a_second_run_changes_nothing),
          TEST(intermediates_of_a_batch_count_as_cached))
