/* NVIDIA's assembler must accept every module, and spill no register. Skipped where it is not
 * installed. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "backends/staged/staged.h"
#include "tests/harness/programs.h"

static int count_of(const char *text, const char *part)
{
    int count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static void check_kernel_count(const tl_graph *graph, const char *ptx)
{
    tl_diag diag;
    tl_listing listing;
    REQUIRE_OK(
        tl_staged_explain(&tl_backend_cuda, &(tl_context_options){0}, graph, &listing, &diag),
        &diag);
    int kernels = 0;
    for (int i = 0; i < listing.count; i++)
        if (strcmp(listing.steps[i].kernel, "gemm") != 0 &&
            strcmp(listing.steps[i].detail, "in the same kernel") != 0)
            kernels += strcmp(listing.steps[i].kernel, "scatter") == 0 ? 2 : 1;
    CHECK(count_of(ptx, ".entry ") == kernels && count_of(ptx, ".version ") == 1);
    tl_graph_destroy(listing.graph);
}

static void check_assembles(const char *text)
{
    tl_diag diag;
    char *ptx;
    size_t length;
    tl_optimizer_options options = {.machine = tl_backend_cuda.machine(&(tl_context_options){0})};
    options.machine.cache_bytes = 50 << 20;
    tl_module *module = compile_program(text);
    tl_graph *graph = optimize_copy(module->graph, "standard", &options);
    FILE *out = open_memstream(&ptx, &length);
    REQUIRE(out);
    REQUIRE_OK(
        tl_staged_emit(&tl_backend_cuda, &(tl_context_options){0}, graph, TL_EMIT_PTX, out, &diag),
        &diag);
    fclose(out);
    check_kernel_count(graph, ptx);

    FILE *assembler = popen(
        "f=$(mktemp) && cat >\"$f\" && ptxas -arch=sm_90 -Werror --warn-on-spills -o /dev/null "
        "\"$f\"; s=$?; rm -f \"$f\"; exit $s",
        "w");
    REQUIRE(assembler);
    fputs(ptx, assembler);
    if (pclose(assembler) != 0)
        FAIL("ptxas refuses the module of\n%s", text);
    free(ptx);
    tl_graph_destroy(graph);
    tl_module_destroy(module);
}

static void examples_assemble(void)
{
    glob_t files;
    REQUIRE(glob("examples/*.tl", 0, NULL, &files) == 0);
    REQUIRE(glob("examples/layers/*.tl", GLOB_APPEND, NULL, &files) == 0);
    REQUIRE(glob("examples/models/*.tl", GLOB_APPEND, NULL, &files) == 0);
    REQUIRE(glob("examples/relations/graph_layer.tl", GLOB_APPEND, NULL, &files) == 0);
    CHECK(files.gl_pathc >= 42);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        char *text = read_program(files.gl_pathv[i]);
        if (!strchr(text, '"')) /* a data file is found only from the program's own folder */
            check_assembles(text);
        free(text);
    }
    globfree(&files);
}

static void every_operation_assembles_without_a_library(void)
{
    for (int dtype = 0; dtype < TL_DTYPE_COUNT; dtype++) {
        char text[512];
        snprintf(text, sizeof text,
                 "dtype %s; index i, j, k : 32; C[i, k] = A[i, j] B[j, k]\n"
                 "y[i] = exp(x[i]) + log(x[i]) + tanh(x[i]) + gelu(x[i]) + sin(x[i]) + "
                 "sqrt(x[i]) / x[i]^x[i / 3]",
                 tl_dtype_describe(dtype)->name);
        check_assembles(text);
    }
}

static void attention_assembles_in_each_shape(void)
{
    static const struct {
        const char *dtype;
        int depth;
    } cases[] = {{"f32", 128}, {"f64", 64}, {"f16", 64}, {"bf16", 128}};
    for (int i = 0; i < TL_COUNT(cases); i++) {
        char text[512];
        snprintf(text, sizeof text,
                 "dtype %s; index h : 32; index q, p : 1000; index d : %d\n"
                 "P[h, q, p] = SOFTMAX p. IF p <= q THEN Q[h, q, d] K[h, p, d] ELSE -inf\n"
                 "O[h, q, d] = P[h, q, p] V[h, p, d]",
                 cases[i].dtype, cases[i].depth);
        check_assembles(text);
    }
}

static void sizes_past_32_bits_assemble(void)
{
    check_assembles("index i, j : 70000; Y[i, j] = A[j, i]; s = SUM i, j. abs(A[i, j])");
}

int main(int argc, char **argv)
{
    enum { SKIPPED = 77 };
    if (system("command -v ptxas") != 0)
        return SKIPPED;
    const test_case tests[] = {
        TEST(examples_assemble), TEST(every_operation_assembles_without_a_library),
        TEST(attention_assembles_in_each_shape), TEST(sizes_past_32_bits_assemble)};
    return run_tests(tests, TL_COUNT(tests), argc, argv);
}
