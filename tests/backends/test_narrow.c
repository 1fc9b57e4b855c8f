/* Tensors that the CPU stores in two bytes a cell. */
#include <math.h>
#include <stdlib.h>

#include "ir/cost.h"
#include "tests/harness/programs.h"

static void stored_cells_are_decoded(void)
{
    static const struct {
        tl_dtype dtype;
        uint16_t stored;
        double value;
    } cases[] = {{TL_F16, 0x3c00, 1},           {TL_F16, 0xc100, -2.5},
                 {TL_F16, 0x0001, 0x1p-24},     {TL_F16, 0x7bff, 65504},
                 {TL_F16, 0xfc00, -INFINITY},   {TL_BF16, 0x3f80, 1},
                 {TL_BF16, 0xc020, -2.5},       {TL_BF16, 0x0001, 0x1p-133},
                 {TL_BF16, 0x7f7f, 0x1.fep127}, {TL_BF16, 0x7f80, INFINITY}};
    for (int i = 0; i < TL_COUNT(cases); i++)
        CHECK(tl_dtype_decode(cases[i].dtype, cases[i].stored) == cases[i].value);
    CHECK(isnan(tl_dtype_decode(TL_F16, 0x7e00)) && isnan(tl_dtype_decode(TL_BF16, 0x7f81)));
}

/* Of the tensors that the conversions make. */
static double converted_bytes(const char *text, const tl_backend *backend, const char *cpu_name)
{
    tl_module *module = compile_program(text);
    tl_graph *graph = optimize_copy(module->graph, "standard", NULL);
    tl_context_options options = fixed_host((tl_context_options){.cpu_name = cpu_name});
    tl_listing listing;
    tl_diag diag;
    REQUIRE_OK(backend->explain(&options, graph, &listing, &diag), &diag);
    double bytes = 0;
    for (int i = 0; i < listing.count; i++)
        if (tl_expr_is_rounding(listing.steps[i].node->body))
            bytes += tl_node_bytes(listing.steps[i].node);
    tl_graph_destroy(listing.graph);
    tl_graph_destroy(graph);
    tl_module_destroy(module);
    return bytes;
}

static void only_large_tensors_that_are_little_used_are_halved(void)
{
#define SIZES "; index i, j, k : 1024; "
    enum { MATRIX = 4 << 20, VECTOR = 4 << 10 };
    static const struct {
        const char *text, *cpu_name;
        int bytes;
    } cases[] = {
        {"dtype f16" SIZES "y[i] = A[i, j] x[j]", "haswell", MATRIX / 2 + VECTOR},
        {"dtype bf16" SIZES "y[i] = A[i, j] x[j]", "znver4", MATRIX / 2 + VECTOR},
        {"dtype bf16" SIZES "y[i] = A[i, j] x[j]", "x86-64", MATRIX / 2 + VECTOR},
        {"dtype f16" SIZES "y[i] = A[i, j] x[j]", "x86-64", MATRIX + VECTOR},
        {"dtype f16" SIZES "C[i, k] = A[i, j] B[j, k]", "haswell", 2 * MATRIX},
        {"dtype f16" SIZES "input A[i, j]; y[i] = A[i, j - 1] x[j]", "haswell", MATRIX + VECTOR}};
    if (!is_x86())
        return;
    for (int i = 0; i < TL_COUNT(cases); i++)
        CHECK_NEAR(converted_bytes(cases[i].text, &tl_backend_cpu, cases[i].cpu_name),
                   cases[i].bytes, 0);
    CHECK_NEAR(converted_bytes(cases[0].text, &tl_backend_blas, "haswell"), MATRIX + VECTOR, 0);
}

static void they_are_read_in_every_way(void)
{
    static const char *const programs[] = {
        "index i : 67; index j : 131; y[i] = A[i, j] x[j]",
        "index i : 67; index j : 131; y[j] = A[i, j] x[i]",
        "index b : 14; index i : 67; index j : 21; Y[b, i] = X[b, j] A[i, j]",
        "index i : 999; index j : 3; y[i] = A[i, j] x[j]",
        "index i : 3; index j : 999; y[i] = A[j, i] x[j]",
        "index i, j : 45; s = A[i, j] B[j, i]",
        "index i, j : 45; input A[i, j]; y[i] = A[j, j] B[i, j]",
        "index t : 5; index e : 4; index i, j : 27; input W[e, i, j]\n"
        "input route[t] = [3, 0, 2, 1, 3]; Y[t, i] = W[route[t], i, j] X[t, j]",
        "index h : 6; index g : 2; index s : 77; index e : 12; input K[g, s, e]; input V[g, s, e]\n"
        "P[h, s] = SOFTMAX s. Q[h, e] K[h / 3, s, e]; O[h, e] = P[h, s] V[h / 3, s, e]"};
    for (int i = 0; i < 2 * TL_COUNT(programs); i++) {
        char *text;
        REQUIRE(asprintf(&text, "dtype %s; %s", i % 2 ? "f16" : "bf16", programs[i / 2]) > 0);
        coverage seen = {0};
        check_agrees(text, (run_settings){.pipeline = "standard",
                                          .backend = &tl_backend_cpu,
                                          .context.l2_bytes = 4096,
                                          .seen = &seen});
        /* Whether f16 is stored narrow depends on the host. */
        if (seen.verified != 1 || (i % 2 == 0 && seen.narrow_stores == 0))
            FAIL("not stored narrow, or not verified: %s", text);
        free(text);
    }
}

TEST_MAIN(TEST(stored_cells_are_decoded), TEST(only_large_tensors_that_are_little_used_are_halved),
          TEST(they_are_read_in_every_way))
