/* The CPU back end's code for named CPUs, its narrow types and its tuning. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "backends/cpu/peaks.h"
#include "backends/cpu/schedule/core_model.h"
#include "tests/harness/programs.h"

static char *assembly_of(const char *text, const char *cpu_name)
{
    tl_module *module = compile_program(text);
    tl_graph *graph = optimize_copy(module->graph, "standard", NULL);
    char *assembly = NULL;
    size_t size;
    tl_diag diag;
    FILE *out = open_memstream(&assembly, &size);
    tl_context_options options =
        fixed_host((tl_context_options){.threads = 1, .cpu_name = cpu_name});
    tl_status status = tl_backend_cpu.emit(&options, graph, TL_EMIT_ASM, out, &diag);
    fclose(out);
    tl_graph_destroy(graph);
    tl_module_destroy(module);
    REQUIRE_OK(status, &diag);
    return assembly;
}

static void code_follows_the_named_cpu(void)
{
    static const struct {
        const char *dtype, *cpu_name, *has, *lacks;
    } cases[] = {{"f32", "haswell", "vfmadd231ps\t%ymm", "zmm"},
                 {"f64", "haswell", "vfmadd231pd\t%ymm", "zmm"},
                 {"f32", "x86-64-v4", "vfmadd231ps\t%zmm", "vdpbf16ps"},
                 {"bf16", "znver4", "vdpbf16ps", "vfmadd"}};
    for (int i = 0; is_x86() && i < TL_COUNT(cases); i++) {
        char text[128];
        snprintf(text, sizeof text, "dtype %s; index i, j, k : 192\nC[i,k] = A[i,j] B[j,k]",
                 cases[i].dtype);
        char *assembly = assembly_of(text, cases[i].cpu_name);
        CHECK_CONTAINS(assembly, cases[i].has);
        CHECK(!strstr(assembly, cases[i].lacks));
        free(assembly);
    }
}

static void tropical_products_use_all_units(void)
{
    static const struct {
        const char *product, *only_on_zen;
    } cases[] = {{"MIN j. A[i,j] + B[j,k]", "vfmadd"}, {"MAX j. min(A[i,j], B[j,k])", "vpmaxsd"}};
    for (int i = 0; is_x86() && i < TL_COUNT(cases); i++) {
        char text[128];
        snprintf(text, sizeof text, "index i, j, k : 192\nC[i,k] = %s", cases[i].product);
        char *zen = assembly_of(text, "znver3"), *other = assembly_of(text, "haswell");
        CHECK_CONTAINS(zen, cases[i].only_on_zen);
        CHECK(!strstr(other, cases[i].only_on_zen));
        free(zen);
        free(other);
    }
}

static void results_that_fit_are_not_streamed(void)
{
    char *assembly = assembly_of("index i : 10000\ny[i] = a[i] + 2 b[i]", NULL);
    CHECK(!strstr(assembly, "movnt"));
    free(assembly);
}

static void streamed_results_may_start_anywhere(void)
{
    enum { CELLS = 4096, LINE_CELLS = 16 };
    static float x[CELLS], room[CELLS + LINE_CELLS];
    for (int i = 0; i < CELLS; i++)
        x[i] = (float)i;
    tl_module *module = compile_program("index i : 4096\ny[i] = x[i] + 1");
    tl_diag diag;
    tl_context *context;
    tl_exec *exec;
    REQUIRE_OK(tl_backend_cpu.open(&(tl_context_options){.l3_bytes = 1024}, &context, &diag),
               &diag);
    REQUIRE_OK(tl_backend_cpu.compile(context, module->graph, &exec, &diag), &diag);
    for (int start = 0; start < LINE_CELLS; start++) {
        tl_tensor input = {.data = x, .cells = CELLS},
                  output = {.data = room + start, .cells = CELLS};
        double seconds;
        REQUIRE_OK(
            tl_backend_cpu.bind(exec, &(tl_tensors){&input, 1}, &(tl_tensors){&output, 1}, &diag),
            &diag);
        REQUIRE_OK(tl_backend_cpu.run(exec, 1, &seconds, &diag), &diag);
        int wrong = 0;
        for (int i = 0; i < CELLS; i++)
            wrong += room[start + i] != x[i] + 1;
        CHECK(wrong == 0);
    }
    tl_backend_cpu.destroy(exec);
    tl_backend_cpu.close(context);
    tl_module_destroy(module);
}

static void an_unknown_cpu_is_refused(void)
{
    tl_context *context;
    tl_diag diag;
    CHECK(tl_backend_cpu.open(&(tl_context_options){.cpu_name = "haswel"}, &context, &diag) ==
          TL_ERR_INPUT);
    CHECK_CONTAINS(diag.text, "haswel");
}

static void narrow_operands_are_rounded(void)
{
    const tl_backend *const backends[] = {&tl_backend_cpu, &tl_backend_blas};
    for (int i = 0; i < 4; i++) {
        tl_dtype dtype = i % 2 ? TL_F16 : TL_BF16;
        char text[128];
        snprintf(text, sizeof text, "dtype %s; index i, j, k : 75\nC[i,k] = A[i,j] B[j,k]",
                 tl_dtype_describe(dtype)->name);
        check_agrees(text, (run_settings){.pipeline = "standard", .backend = backends[i / 2]});

        subject program = subject_of(compile_program(text));
        tl_tensors outputs =
            run_graph(backends[i / 2], NULL, program.module->graph, &program.inputs);
        double exact = 0, rounded = 0;
        for (int64_t j = 0; j < 75; j++) {
            double a = tl_tensor_get(&program.inputs.items[0], j),
                   b = tl_tensor_get(&program.inputs.items[1], 75 * j);
            exact += a * b;
            rounded += tl_dtype_round(dtype, a) * tl_dtype_round(dtype, b);
        }
        CHECK(fabs(exact - rounded) > 1e-4);
        CHECK_NEAR(tl_tensor_get(&outputs.items[0], 0), rounded, 1e-5);
        tl_tensors_free(&outputs);
        subject_free(&program);
    }
}

static void note_trials(tl_exec *exec, const tl_tensors *outputs, void *trials)
{
    (void)outputs;
    *(int *)trials = exec->timed_candidates;
}

static void tuning_keeps_the_values(void)
{
    int trials = -1;
    run_settings way = {.pipeline = "standard",
                        .backend = &tl_backend_cpu,
                        .tamper = note_trials,
                        .tamper_argument = &trials};
    const char *text =
        "index i, j, k, l : 200\nH[i,k] = A[i,j] B[j,k]\nY[l,i] = relu(H[i,k]) C[k,l]";
    check_agrees(text, way);
    CHECK(trials == 0);
    way.context.tune = true;
    check_agrees(text, way);
    CHECK(trials > 1);
}

static int count_steps(const char *text, tl_context_options options, const char *detail)
{
    tl_module *module = compile_program(text);
    tl_listing listing;
    tl_diag diag;
    options = fixed_host(options);
    REQUIRE_OK(tl_backend_cpu.explain(&options, module->graph, &listing, &diag), &diag);
    int count = 0;
    for (int i = 0; i < listing.count; i++)
        count += strstr(listing.steps[i].detail, detail) != NULL;
    tl_graph_destroy(listing.graph);
    tl_module_destroy(module);
    return count;
}

static void check_one_step(const char *text, tl_context_options options, const char *detail)
{
    int count = count_steps(text, options, detail);
    CHECK(count == 1);
    if (count != 1)
        FAIL("%d steps have \"%s\" on %s for %s", count, detail, options.cpu_name, text);
}

static void inputs_of_products_are_converted_when_bound(void)
{
    static const struct {
        const char *text;
        int conversions;
    } cases[] = {{"dtype bf16; index i, j, k : 65; C[i, k] = A[i, j] B[j, k]", 2},
                 {"dtype f16; index i, j, k : 65; C[i, k] = A[i, j] B[k, j] + A[i, k]", 1},
                 {"dtype bf16; index i, j, k : 65; C[i, k] = relu(A[i, j]) B[j, k]", 1},
                 {"index i, j, k : 65; C[i, k] = A[i, j] B[j, k]", 0}};
    for (int i = 0; i < TL_COUNT(cases); i++) {
        for (int has_pairs = 0; is_x86() && has_pairs < 2; has_pairs++)
            CHECK(
                count_steps(cases[i].text,
                            (tl_context_options){.cpu_name = has_pairs ? "znver4" : "sandybridge"},
                            "when inputs are bound") == cases[i].conversions);
        check_agrees(cases[i].text, (run_settings){.backend = &tl_backend_cpu});
        check_agrees(cases[i].text, (run_settings){.backend = &tl_backend_blas});
    }
}

static void narrow_blas_kernels_are_not_preferred(void)
{
    const char *product = "index i, j, k : 256; C[i, k] = A[i, j] B[j, k]";
    tl_core_model core = tl_x86_core;
    core.blas_efficiency = 100;
    static const struct {
        const char *cpu_name, *blas_kernel;
        int calls;
    } cases[] = {{"haswell", "Zen", 1},
                 {"haswell", "Prescott", 0},
                 {"znver4", "Zen", 0},
                 {"znver4", "COOPERLAKE", 1}};
    for (int i = 0; is_x86() && i < TL_COUNT(cases); i++)
        CHECK(count_steps(product,
                          (tl_context_options){.cpu_name = cases[i].cpu_name,
                                               .core = &core,
                                               .blas_kernel = cases[i].blas_kernel},
                          "OpenBLAS") == cases[i].calls);
}

static void plans_suit_the_shapes(void)
{
    static const struct {
        const char *text, *detail;
    } cases[] = {
        /* Three vectors by four rows take all of 16 registers, and fit these extents. */
        {"index i : 44; index j : 100; index k : 72; C[i, k] = A[i, j] B[j, k]", "i:4 x k:24"},
        /* Each scalar of A would come from a cache line of its own. */
        {"index a, d, j : 24; index b, c, k : 20; Y[d, c, j, b, a] = A[c, a, b, k, d] B[k, j]",
         "1 packed"},
        /* Tiles of a overlap, so threads that took one each would write the same lines. */
        {"index a : 11; index b : 460800; Y[a, b] = X[b, a]", "blocks b:"},
        /* Parts of l would cut B's rows short, so k is split, and one of its 20 is a block. */
        {"index i, l : 168; index j, k : 160; Y[j, i] = A[l, k, i] B[k, j, l]", "part:1 x k:1,"},
        /* Both factors lie along a, so only rows of both b and c share any loads. */
        {"index a : 40; index b : 512; index c : 33; index d : 24\n"
         "Y[b, c, a] = A[b, d, a] B[c, d, a]",
         "b:4 x c:3 x a:8"},
        /* A narrow tile would go a long way down the columns. */
        {"index b : 103; index j : 64; index k : 333; y[k] = MAX b, j. A[b, j, k]", "b.j:8"},
    };
    tl_context_options haswell = {.cpu_name = "haswell", .l2_bytes = 512 << 10};
    for (int i = 0; is_x86() && i < TL_COUNT(cases); i++)
        check_one_step(cases[i].text, haswell, cases[i].detail);
}

static void plans_suit_wide_vectors(void)
{
    static const struct {
        const char *text, *detail;
    } cases[] = {
        /* Lanes along d would fetch both factors from L2 for each few terms. */
        {"index t : 32; index d, o : 2048; Y[t, o] = X[t, d] W[o, d]", "t:32 x o:4, 16 lanes"},
        /* A very wide tile goes down whole columns in the shared cache, but not beyond it. */
        {"index j : 200; index k : 17001; y[k] = x[j] A[j, k]", "k:128, 16 lanes, blocks k:2176"},
        {"index j : 200; index k : 170001; y[k] = x[j] A[j, k]", "blocks k:2048 x j:8"},
        /* Three tiles of 112 would not go round two threads. */
        {"index j : 6000; index k : 333; y[k] = ARGMAX j. A[j, k]", "k:96,"},
        /* Threads take whole rows of A, rather than a short piece of each. */
        {"index j : 1024; index k : 333; y[k] = x[j] A[j, k]", "blocks part:"},
        /* Eleven vectors do not make whole tiles. */
        {"index i, k : 512; index j : 168; Y[i, j] = A[i, k] B[k, j]", "narrower last tile"},
        /* Rows of a page or so would each start a stream of their own. */
        {"index i : 5000; index j : 1100; y[i] = A[i, j] x[j]", "rows apart"},
        /* X is transposed once, rather than Y in each tile. */
        {"index b : 24; index d : 256; index g : 64; Y[g, b, d] = X[d, g] w[b]", "1 packed"},
    };
    for (int i = 0; is_x86() && i < TL_COUNT(cases); i++)
        check_one_step(cases[i].text, (tl_context_options){.cpu_name = "znver4"}, cases[i].detail);
}

static void a_batch_that_goes_round_the_threads_is_not_split(void)
{
    const char *text = "index b : 691; index k : 3; index j : 1000; Y[b, k] = X[b, j] A[b, k, j]";
    CHECK(!is_x86() || count_steps(text, (tl_context_options){.cpu_name = "znver4"}, "lanes") == 1);
}

static void a_program_that_fits_the_cache_is_not_prefetched(void)
{
    if (!is_x86())
        return;
    char *small = assembly_of("index i : 2003; index j : 48; y[i] = A[i, j] x[j]", "znver4"),
         *large = assembly_of("index i : 200003; index j : 48; y[i] = A[i, j] x[j]", "znver4");
    CHECK(!strstr(small, "prefetch"));
    CHECK_CONTAINS(large, "prefetch");
    free(small);
    free(large);
}

static void two_filters_share_a_padded_copy(void)
{
    const char *text =
        "index c, o : 96; index t : 3000; index k : 3; input X[c, t]\n"
        "A[o, t] = W[o, c, k] X[c, t - k]; B[o, t] = V[o, c, k] X[c, t - k]; output A, B";
    CHECK(!is_x86() || count_steps(text, (tl_context_options){.cpu_name = "znver4"}, "lanes") == 3);
}

static void a_tile_does_not_store_many_rows_into_one_set(void)
{
    const char *text = "index l : 24; index k : 128; index i : 5; index m : 16\n"
                       "Y[l, k, m] = X[k, i, l] A[i, m]";
    tl_context_options options = {.cpu_name = "znver4", .l1_bytes = 48 << 10};
    CHECK(!is_x86() || count_steps(text, options, "l:24") == 0);
}

static void ragged_rows_are_not_streamed(void)
{
    tl_context_options options = {.cpu_name = "znver4", .l3_bytes = 1 << 16};
    CHECK(!is_x86() || count_steps("index i, j : 60; index k : 128; Y[i, j, k] = X[j, i, k]",
                                   options, "streamed") == 1);
    CHECK(!is_x86() || count_steps("index i, j : 60; index k : 100; Y[i, j, k] = X[j, i, k]",
                                   options, "streamed") == 0);
}

static void the_peak_counts_no_term_twice(void)
{
    tl_graph *graph = tl_graph_create(TL_F32);
    tl_add_peak_products(graph, 2);
    const tl_node *products = graph->outputs.items[0];
    CHECK(products->body->indices == tl_first_indices(products->index_count));
    tl_graph_destroy(graph);
}

TEST_MAIN(TEST(plans_suit_the_shapes), TEST(plans_suit_wide_vectors),
          TEST(a_batch_that_goes_round_the_threads_is_not_split),
          TEST(a_program_that_fits_the_cache_is_not_prefetched),
          TEST(two_filters_share_a_padded_copy), TEST(a_tile_does_not_store_many_rows_into_one_set),
          TEST(the_peak_counts_no_term_twice), TEST(ragged_rows_are_not_streamed),
          TEST(inputs_of_products_are_converted_when_bound),
          TEST(narrow_blas_kernels_are_not_preferred), TEST(code_follows_the_named_cpu),
          TEST(tropical_products_use_all_units), TEST(results_that_fit_are_not_streamed),
          TEST(streamed_results_may_start_anywhere), TEST(an_unknown_cpu_is_refused),
          TEST(narrow_operands_are_rounded), TEST(tuning_keeps_the_values))
