/* What plans for a GPU launch and move, at sizes that no test could run. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "backends/cuda/program.h"
#include "bench/roofline.h"
#include "tests/harness/programs.h"

enum { MIB = 1 << 20 };

typedef struct {
    double launches, mebibytes;
} plan_size;

static tl_graph *optimize_for_gpu(const tl_module *module)
{
    tl_optimizer_options options = {.machine = {.operations_per_second = 50e12,
                                                .bytes_per_second = 2e12,
                                                .cache_bytes = 50 * MIB,
                                                .cache_speedup = 2,
                                                .step_seconds = 2e-6,
                                                .min_row_cells = 64}};
    return optimize_copy(module->graph, "standard", &options);
}

static plan_size size_of_plan(const char *text)
{
    tl_diag diag;
    tl_cuda_program program;
    double bytes;
    tl_module *module = compile_program(text);
    tl_graph *graph = optimize_for_gpu(module);
    tl_cuda_model h100 = {.capability = 90, .cache_bytes = 50 * MIB, .shared_bytes = 227 << 10};
    REQUIRE_OK(tl_cuda_program_build(graph, h100, &(tl_pass_watch){0}, &program, &diag), &diag);
    REQUIRE_OK(tl_backend_cuda.traffic(&(tl_context_options){0}, graph, &bytes, NULL, &diag),
               &diag);
    tl_graph_destroy(program.listing.graph);
    tl_graph_destroy(graph);
    tl_module_destroy(module);
    return (plan_size){program.launch_count, bytes / MIB};
}

static void check_plan(double launches, double mebibytes, const char *text)
{
    plan_size size = size_of_plan(text);
    if (size.launches != launches || fabs(size.mebibytes - mebibytes) > 0.1)
        FAIL("%g launches move %g MiB, not %g and %g:\n%s", size.launches, size.mebibytes, launches,
             mebibytes, text);
    CHECK(size.launches > 0);
}

static void row_wise_steps_are_one_kernel(void)
{
    char *layer_norm = read_program("examples/layer_norm.tl");
    check_plan(1, 3 * 16, layer_norm);
    free(layer_norm);
    check_plan(1, 2 * 1024, "index t : 32768; index v : 8192; P[t, v] = SOFTMAX v. X[t, v]");
    check_plan(1, 2 * 64, "index t : 1024; index v : 16384; P[t, v] = SOFTMAX t. X[t, v]");
}

static void attention_moves_only_its_operands(void)
{
    static const char *const scores[] = {
        "IF s <= t THEN S[h, t, s] ELSE -inf",
        "S[h, t, s] + (IF s <= t AND s > t - 128 THEN 0 ELSE -inf)"};
    for (int i = 0; i < TL_COUNT(scores); i++) {
        char text[512];
        snprintf(text, sizeof text,
                 "index h : 16; index t, s : 8192; index e : 64\n"
                 "S[h, t, s] = Q[h, t, e] K[h / 4, s, e] / 8; P[h, t, s] = SOFTMAX s. %s\n"
                 "O[h, t, e] = P[h, t, s] V[h / 4, s, e]",
                 scores[i]);
        check_plan(1, 32 + 8 + 8 + 32, text);
    }
}

/* The 4 GiB between the two products are written and read, though only a block of them exists. */
static void local_tensors_of_other_regions_count(void)
{
    plan_size size = size_of_plan("index q, p : 32768; index d : 64; S[q, p] = Q[q, d] K[p, d]\n"
                                  "O[q, d] = tanh(S[q, p]) V[p, d]");
    CHECK(size.launches > 2 && size.mebibytes > 2 * 4096);
}

static void epilogues_save_their_launches(void)
{
    check_plan(1, 4 * 4, "index i, j, k : 1024; Y[i, k] = R[i, k] + A[i, j] B[j, k] + c[k]");
    check_plan(2, 2 + 2 + 2 + 2 + 2 + 4,
               "dtype bf16; index i, j, k, l : 1024; Y[i, l] = gelu(A[i, j] B[j, k]) C[k, l]");
}

static void an_epilogue_does_not_break_up_its_product(void)
{
    char *convolution = read_program("examples/layers/padded_conv.tl");
    CHECK(size_of_plan(convolution).launches == 3);
    free(convolution);
}

static void check_loads_are_wide(const char *text)
{
    tl_diag diag;
    char *ptx;
    size_t length;
    tl_module *module = compile_program(text);
    tl_graph *graph = optimize_for_gpu(module);
    FILE *out = open_memstream(&ptx, &length);
    REQUIRE(out);
    REQUIRE_OK(tl_backend_cuda.emit(&(tl_context_options){0}, graph, TL_EMIT_PTX, out, &diag),
               &diag);
    fclose(out);
    CHECK(strstr(ptx, "ld.global.nc.v4.f32") || strstr(ptx, "ld.global.nc.v2.f64"));
    if (strstr(ptx, "ld.global.nc.f") || strstr(ptx, "ld.global.f"))
        FAIL("it has a narrow load:\n%s", text);
    free(ptx);
    tl_graph_destroy(graph);
    tl_module_destroy(module);
}

static void aligned_loads_are_128_bits_wide(void)
{
    check_loads_are_wide("index i : 1000000; y[i] = a[i] + 3 b[i]");
    check_loads_are_wide("dtype f64; index i, j : 2000; y[i] = A[i, j] x[j]");
    check_loads_are_wide("index i : 64; index j : 100000; y[j] = MAX i. A[i, j]");
    check_loads_are_wide("index i, j : 2000; P[i, j] = SOFTMAX j. A[i, j]");
    check_loads_are_wide("index i, j, k : 2000; Y[i, k] = MIN j. A[i, j] + B[j, k]");
}

static void a_run_that_fits_in_l2_is_bound_by_it(void)
{
    tl_device_info gpu = {.cache_bytes = 1000,
                          .peak_flops[TL_F32] = 100,
                          .peak_bytes_per_second = 10,
                          .peak_cache_bytes_per_second = 40};
    tl_roofline small = tl_roofline_on_gpu(&gpu, &(tl_workload){1, 40, .working_bytes = 900}, 2);
    tl_roofline large = tl_roofline_on_gpu(&gpu, &(tl_workload){1, 40, .working_bytes = 9000}, 8);
    CHECK(strcmp(small.bound, "cache") == 0 && small.fraction == 0.5);
    CHECK(strcmp(large.bound, "memory") == 0 && large.fraction == 0.5);
}

TEST_MAIN(TEST(row_wise_steps_are_one_kernel), TEST(attention_moves_only_its_operands),
          TEST(local_tensors_of_other_regions_count), TEST(epilogues_save_their_launches),
          TEST(an_epilogue_does_not_break_up_its_product), TEST(aligned_loads_are_128_bits_wide),
          TEST(a_run_that_fits_in_l2_is_bound_by_it))
