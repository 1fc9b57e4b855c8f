/* fuse, layout and block on small programs: what each makes of them, and where it must not fire. */
#include "tests/optimizer/formulas.h"

static void fuse_merges(void)
{
    becomes("fuse", "Y[i] = exp(A[i] + B[i]) * 2", "Y[i] = exp(A[i] + B[i]) * 2");
    becomes("fuse", "Y[i,k] = relu(A[i,j] B[j,k] + b[k])",
            "Y[i, k] = relu((SUM j. A[i, j] * B[j, k]) + b[k])");
    becomes("fuse", "E[i,j] = exp(A[i,j]); y[i] = E[i,j] x[j]",
            "y[i] = SUM j. exp(A[i, j]) * x[j]");
    becomes("fuse", "index p, q : 600; index d : 2; y[p] = exp(SUM d. X[p,d] Z[q,d]) w[q]",
            "y[p] = SUM q. exp(X[p, 0] * Z[q, 0] + X[p, 1] * Z[q, 1]) * w[q]");
}

static void fuse_does_not_repeat_costly_work(void)
{
    stays("fuse", "index p, q, r : 150; Y[p,r] = exp(A[p,q]) B[q,r]");
    stays("fuse", "index p, q : 200; Y[p,q] = tanh(a[p]) + B[p,q]");
    stays("fuse", "S[i] = A[i,j] x[j]; Y[i,k] = S[i] + B[i,k]");
    stays("fuse", "S[i] = A[i,j] x[j]; Y[i] = exp(S[i]); Z[i] = sin(S[i])");
    stays("fuse", "P[i] = exp(x[i]); Q[i] = P[i] + 1; output P, Q");
}

static void layout_follows_memory(void)
{
    becomes("layout", "S[j,i] = exp(A[i,j]); y[i] = MAX j. S[j,i]",
            "S[i, j] = exp(A[i, j]); y[i] = MAX j. S[i, j]");
    becomes("layout", "S[j,i] = X[i,k] Z[j,k]; Y[i,j] = S[j,i] + G[i,j]",
            "S[i, j] = SUM k. X[i, k] * Z[j, k]; Y[i, j] = S[i, j] + G[i, j]");
    stays("layout", "S[i,j] = exp(A[i,j]); y[i] = MAX j. S[i,j]");
    stays("layout", "Y[j,i] = exp(A[i,j])");
    stays("layout", "S[i,j] = exp(A[i,j]); Y[j,i] = S[i,j] + 1");
}

static void a_mask_keeps_the_order_of_what_it_hides(void)
{
    becomes(
        "none", "y[h,t] = MAX s. IF s <= t THEN S[h,t,s] ELSE 0",
        "%[s, t] = s <= t; %[h, t, s] = if(%[s, t], S[h, t, s], 0); y[h, t] = MAX s. %[h, t, s]");
}

static void layout_needs_a_clear_gain(void)
{
    /* Either order has whole rows of c. */
    stays("layout", "index c : 64; S[j,i,c] = exp(A[i,j,c]); y[c] = MAX i, j. S[j,i,c]");
    /* A's order would leave the exponentials two lanes. */
    stays("layout",
          "index c : 2; S[c,j] = exp(A[j,c]); y[c] = MAX j. S[c,j]; z[j] = MAX c. S[c,j]");
    /* Orders that do not meet are judged apart. */
    becomes("layout",
            "index c : 64; S[j,i,c] = exp(A[i,j,c]); y[c] = MAX i, j. S[j,i,c]\n"
            "T[j,i] = exp(B[i,j]); z[i] = MAX j. T[j,i]",
            "S[j, i, c] = exp(A[i, j, c]); y[c] = MAX i, j. S[j, i, c]; "
            "T[i, j] = exp(B[i, j]); z[i] = MAX j. T[i, j]");
}

/* With c last, as in A, the product would have rows of five cells. */
static void layout_moves_a_long_axis_last(void)
{
    becomes("layout",
            "index c : 5; index f : 16; S[b,f,c] = W[a,f] A[b,a,c]; y[f] = MAX b, c. S[b,f,c]",
            "S[b, c, f] = SUM a. W[a, f] * A[b, a, c]; y[f] = MAX b, c. S[b, c, f]");
}

static void layout_puts_the_steps_of_a_recurrence_first(void)
{
    becomes("simplify,fuse,layout", "index b, t : 40; H[b,t] = H[b,t - 1] + X[b,t]",
            "%[t, b] = X[b, t]; %[t, b] = %[t - 1, b] + %[t, b]; H[b, t] = %[t, b]");
    becomes("layout",
            "index b, t, d : 64; P[d,b,t] = W[d,i] X[b,t,i]; H[b,t,d] = H[b,t - 1,d] + P[d,b,t]",
            "P[b, t, d] = SUM i. W[d, i] * X[b, t, i]; %[b, t, d] = H[b, t - 1, d] + P[b, t, d]; "
            "H[b, t, d] = %[b, t, d]");
    stays("layout", "index b : 3; index t : 40; H[b,t] = H[b,t - 1] + X[b,t]");
    becomes("simplify,fuse,layout", "index b, t : 4000; H[b,t] = H[b,t - 1] + X[b,t]",
            "H[b, t] = H[b, t - 1] + X[b, t]");
}

static void a_state_is_computed_once(void)
{
    becomes("simplify,fuse",
            "index t, d : 900; H[t,d] = a[d] H[t - 1,d] + X[t,d]; y[t] = H[t,d] c[d]",
            "H[t, d] = a[d] * H[t - 1, d] + X[t, d]; y[t] = SUM d. H[t, d] * c[d]");
}

/* A cache this small makes tensors of a few thousand cells large, and those over 64 KiB huge. */
static tl_optimizer_options with_small_cache(void)
{
    tl_optimizer_options options = {.machine = tl_nominal_core, .threads = 1};
    options.machine.cache_bytes = 1 << 10;
    return options;
}

/* `members` names the nodes that run in blocks, in order, with a bare % for a made-up name. */
static void blocks(const char *text, const char *members)
{
    tl_optimizer_options small_cache = with_small_cache();
    tl_module *module = compile_program(text);
    tl_graph *graph = optimize_copy(module->graph, "block", &small_cache);
    char found[64] = "";
    for (int i = 0, count = 0; i < graph->nodes.count; i++)
        if (graph->nodes.items[i]->region)
            found[count++] = graph->nodes.items[i]->name[0];
    if (strcmp(found, members) != 0)
        FAIL("block of %s\n     takes \"%s\", not \"%s\"", text, found, members);
    tl_graph_destroy(graph);
    tl_module_destroy(module);
    check_agrees(text, (run_settings){.pipeline = "block", .optimizer = small_cache});
}

static void block_keeps_large_intermediates_local(void)
{
    blocks("index p, q : 200; index d : 2; S[p,q] = Q[p,d] K[q,d]; Y[p,d] = S[p,q] V[q,d]", "SY");
    blocks("index p, q : 200; index d : 2; S[p,q] = Q[p,d] K[q,d]; t = MAX p, q. S[p,q]", "S%");
}

static void block_stops_where_it_must(void)
{
    blocks("index p, q : 8; index d : 2; S[p,q] = Q[p,d] K[q,d]; Y[p,d] = S[p,q] V[q,d]", "");
    blocks("index p, q : 200; index d : 2; S[p,q] = Q[p,d] K[q,d]; y[p] = S[p,q] S[q,p]", "");
    blocks("index p, q : 200; index d : 2\n"
           "S[p,q] = Q[p,d] K[q,d]; Y[p,d] = S[p,q] V[q,d]; output S, Y",
           "");
}

static int region_members(const char *text)
{
    tl_optimizer_options options = {.machine = tl_nominal_core, .threads = 2};
    tl_module *module = compile_program(text);
    tl_graph *graph = optimize_copy(module->graph, "standard", &options);
    int count = 0;
    for (int i = 0; i < graph->nodes.count; i++)
        count += graph->nodes.items[i]->region != NULL;
    tl_graph_destroy(graph);
    tl_module_destroy(module);
    return count;
}

static int64_t first_block(const char *text)
{
    tl_optimizer_options options = {.machine = tl_nominal_core, .threads = 2};
    tl_module *module = compile_program(text);
    tl_graph *graph = optimize_copy(module->graph, "standard", &options);
    int64_t block = graph->outputs.items[0]->region->loops[0].block;
    tl_graph_destroy(graph);
    tl_module_destroy(module);
    return block;
}

static void a_chain_walks_few_rows_at_once(void)
{
    CHECK(first_block("index b, d : 64; index t : 999; H[b,t,d] = H[b,t - 1,d] + X[b,t,d]") == 4);
    CHECK(first_block("index b, d : 64; index t : 999; H[t,b,d] = H[t - 1,b,d] + X[t,b,d]") == 32);
    CHECK(first_block("index b : 1024; index t : 4096; H[b,t] = H[b,t - 1] + X[b,t]") == 8);
    CHECK(first_block("index b : 1024; index t : 4001; H[b,t] = H[b,t - 1] + X[b,t]") == 64);
    /* Such weights are not in the cache, and must serve many rows. */
    CHECK(first_block("index b, t : 64; index d, e : 512\n"
                      "H[b,t,d] = tanh(W[d,e] H[b,t - 1,e] + X[b,t,d])") == 16);
}

#define NORM "Y[t,d] = X[t,d] / sqrt(SUM d. X[t,d]^2)"

static void light_steps_take_a_few_rows_at_a_time(void)
{
    CHECK(first_block("index t : 1000; index d : 1024;" NORM) == 1);
    CHECK(first_block("index t : 50000; index d : 130;" NORM) == 8);
    CHECK(first_block("index t : 2000; index d : 4200;" NORM) > 1);
    CHECK(first_block("index t : 50000; index i, j, k : 64\n"
                      "Y[t,k] = relu(X[t,i] V[i,j]) W[j,k]") > 256);
}

#define READ_TWICE "index q : 1024; s[p] = MAX q. X[p,q]; y[p] = SUM q. exp(X[p,q] - s[p])"
#define READ_BOTH_WAYS                                                                             \
    "S[p,q] = A[p,d] B[d,q]; u[p] = MAX q. S[p,q]; v[q] = MAX p. "                                 \
    "S[p,q]"
#define TIMES_TRANSPOSED "index d : 16; S[b,p,q] = A[b,p,d] B[b,d,q]; Y[b,p,q] = S[b,p,q] S[b,q,p]"

/* It holds 16 MiB. */
static void the_shared_cache_makes_regions_needless(void)
{
    CHECK(region_members("index p : 1024;" READ_TWICE) == 0);
    CHECK(region_members("index p : 8192;" READ_TWICE) == 2);
    CHECK(region_members("index n : 100000; index d : 32\n"
                         "c[n] = (SUM d. A[n,d] B[n,d]) / (SUM d. A[n,d]^2) / (SUM d. B[n,d]^2)") ==
          3);
    CHECK(region_members("index p : 2048; index q : 640; index d : 64;" READ_BOTH_WAYS) == 0);
    CHECK(region_members("index p, q : 3000; index d : 32;" READ_BOTH_WAYS) == 4);
    /* Three blocks would not fit a core's cache, nor go round two threads. */
    CHECK(region_members("index b : 3; index p, q : 800;" TIMES_TRANSPOSED) == 0);
    CHECK(region_members("index b : 6; index p, q : 600;" TIMES_TRANSPOSED) == 2);
}

/* Every block of r would read all of G, which is as large as the tensor saved. */
static void block_does_not_reread_a_huge_operand(void)
{
    blocks("index a, b, c, p, r : 12; index d : 16\n"
           "S[a,b,r,d] = G[a,b,c,d] C[c,r]; Y[p,r,d] = S[a,b,r,d] W[a,b,p]",
           "");
}

/* Blocks of r would jump through G and Y, and leave Y, which is as large as the tensor saved. */
static void block_does_not_cut_rows_short_for_little(void)
{
    blocks("index a, p : 8; index r, d, s : 64\n"
           "S[a,r,s] = G[a,r,d] C[d,s]; Y[p,r,s] = W[a,p] S[a,r,s]",
           "");
}

TEST_MAIN(TEST(block_does_not_cut_rows_short_for_little), TEST(fuse_merges),
          TEST(fuse_does_not_repeat_costly_work), TEST(layout_follows_memory),
          TEST(a_mask_keeps_the_order_of_what_it_hides), TEST(layout_needs_a_clear_gain),
          TEST(layout_moves_a_long_axis_last), TEST(layout_puts_the_steps_of_a_recurrence_first),
          TEST(a_state_is_computed_once), TEST(light_steps_take_a_few_rows_at_a_time),
          TEST(a_chain_walks_few_rows_at_once), TEST(block_keeps_large_intermediates_local),
          TEST(block_stops_where_it_must), TEST(the_shared_cache_makes_regions_needless),
          TEST(block_does_not_reread_a_huge_operand))
