/* Programs that lead the CPU back end down each of its schedules, checked against the reference. */
#include <stdlib.h>
#include <string.h>

#include "tests/harness/programs.h"

/* Checks the values on three threads, and that the listing says the schedule was taken. */
static void check_schedule(tl_context_options context, const char *text, const char *kind,
                           const char *detail)
{
    context.threads = 3;
    run_settings settings = {.pipeline = "standard",
                             .backend = &tl_backend_cpu,
                             .context = context,
                             .optimizer = {.threads = 3}};
    check_agrees(text, settings);
    tl_module *module = compile_program(text);
    tl_graph *graph = optimize_copy(module->graph, "standard", &settings.optimizer);
    tl_listing listing;
    tl_diag diag;
    REQUIRE_OK(tl_backend_cpu.explain(&settings.context, graph, &listing, &diag), &diag);
    bool found = false;
    for (int i = 0; i < listing.count; i++)
        found |= !strcmp(listing.steps[i].kernel, kind) && strstr(listing.steps[i].detail, detail);
    if (!found)
        FAIL("no %s step with \"%s\" for %s", kind, detail, text);
    tl_graph_destroy(listing.graph);
    tl_graph_destroy(graph);
    tl_module_destroy(module);
}

static const struct {
    const char *text, *kind, *detail;
} schedules[] = {
    {"index i : 131; index j : 77; index k : 203\nC[i,k] = relu(A[i,j] B[j,k] + b[k])", "tile", ""},
    {"index i : 167; index j : 50; index k : 101\nC[i,k] = tanh(A[i,j] B[k,j])", "tile", "packed"},
    {"index i : 29; index j : 9001; index k : 70\nC[i,k] = A[i,j] B[j,k] + 1", "tile", ""},
    {"index i : 150; index j : 60; index k : 80\nC[i,k] = MIN j. A[i,j] + B[j,k]", "tile", ""},
    {"index a, b, c, d, e, f, g, h, i, j, k, l, m, n : 3\n"
     "T[a,f,b,g,c,h,d,i,e] = A[j,a,k,b,l,c,m,d,n,e] B[f,n,g,m,h,l,i,k,j]",
     "tile", "."},
    {"index i : 203; index j : 1001\ny[i] = A[i,j] x[j]", "dot", ""},
    {"index i : 1200007\ns = x[i] y[i]", "dot", ""},
    {"index i : 133; index j : 259\nT[j,i] = A[i,j] + B[j,i]", "map", " x "},
    {"index n : 1001; index c : 2\ny[n] = A[n,c] B[n,c]", "tile", "n:"},
    {"index n : 1001; index c : 7\ny[n] = A[n,c] w[c]", "tile", "n:"},
    {"index n : 1001; index c : 3\nY[n,c] = 2 A[c,n]", "map", "c:3"},
    {"index b : 301; index i, j, k : 3\nC[b,i,k] = A[b,i,j] B[b,k,j]", "tile", ""},
    {"index o : 9; index c : 5; index y, x : 37; index p, q : 3\ninput X[c,y,x] ~ normal(0, 1)\n"
     "Y[o,y,x] = W[o,c,p,q] X[c, y + p - 1, x + q - 1]",
     "tile", ""},
    {"index p : 70; index d : 19; index v : 50\ninput E[v,d] ~ normal(0, 1)\n"
     "Y[d,p] = E[token[p], d] + R[p / 4, (d + p) % 7]",
     "map", "lanes"},
    {"index q, p : 150; index d : 24\nS[q,p] = IF p <= q THEN Q[q,d] K[p,d] ELSE -1", "tile", ""},
    {"strategy hard_boolean\nindex x, y, z : 150\ninput e[x,y] ~ bernoulli(0.05)\n"
     "R[x,z] = EXISTS y. e(x,y) AND e(y,z)",
     "tile", ""},
};

static void check_schedules(const char *cpu_name, const char *dtype)
{
    for (int i = 0; i < TL_COUNT(schedules); i++) {
        char text[512];
        snprintf(text, sizeof text, "dtype %s\n%s", dtype, schedules[i].text);
        check_schedule((tl_context_options){.cpu_name = cpu_name}, text, schedules[i].kind,
                       schedules[i].detail);
    }
}

static void schedules_are_right_on_this_cpu(void)
{
    check_schedules(NULL, "f32");
    check_schedules(NULL, "f64");
}

static bool runs_here(const char *cpu_name)
{
    tl_device_info info;
    tl_diag diag;
    return tl_backend_cpu.probe(&(tl_context_options){.cpu_name = cpu_name}, &info, &diag) == TL_OK;
}

static void schedules_are_right_on_avx2(void)
{
    if (runs_here("haswell"))
        check_schedules("haswell", "f32");
}

static char *assembly_of(const char *text, const char *cpu_name)
{
    tl_module *module = compile_program(text);
    tl_graph *graph = optimize_copy(module->graph, "standard", NULL);
    char *assembly = NULL;
    size_t size;
    tl_diag diag;
    FILE *out = open_memstream(&assembly, &size);
    tl_context_options options = {.threads = 1, .cpu_name = cpu_name};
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
    for (int i = 0; runs_here("x86-64") && i < TL_COUNT(cases); i++) {
        char text[128];
        snprintf(text, sizeof text, "dtype %s; index i, j, k : 192\nC[i,k] = A[i,j] B[j,k]",
                 cases[i].dtype);
        char *assembly = assembly_of(text, cases[i].cpu_name);
        CHECK_CONTAINS(assembly, cases[i].has);
        CHECK(!strstr(assembly, cases[i].lacks));
        free(assembly);
    }
}

static void results_that_outgrow_the_caches_are_streamed(void)
{
    static const struct {
        const char *text, *kind;
    } cases[] = {
        {"dtype f64; index i : 300; index j : 256\nY[i,j] = SOFTMAX j. A[i,j]", "map"},
        {"index i : 100016\ny[i] = a[i] + 2 b[i]", "map"},
        {"index i, k : 384; index j : 9\nC[i,k] = relu(A[i,j] B[j,k])", "tile"},
    };
    const char *const cpu_names[] = {"x86-64", "haswell", "x86-64-v4"};
    /* Most SSE tiles are narrower than a cache line, so SSE takes only the first case. */
    for (int c = 0; c < TL_COUNT(cpu_names) && runs_here(cpu_names[c]); c++)
        for (int i = 0; i < (c == 0 ? 1 : TL_COUNT(cases)); i++)
            check_schedule((tl_context_options){.cpu_name = cpu_names[c], .l3_bytes = 1 << 16},
                           cases[i].text, cases[i].kind, "streamed");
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
        tl_tensor input = {x, CELLS, false}, output = {room + start, CELLS, false};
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
    const char *texts[] = {"dtype bf16; index i, j, k : 75\nC[i,k] = A[i,j] B[j,k]",
                           "dtype f16; index i, j, k : 75\nC[i,k] = A[i,j] B[k,j]"};
    for (int i = 0; i < TL_COUNT(texts); i++) {
        check_agrees(texts[i], (run_settings){.pipeline = "standard", .backend = &tl_backend_cpu});
        check_agrees(texts[i], (run_settings){.pipeline = "standard", .backend = &tl_backend_blas});
    }
}

static void tuning_keeps_the_values(void)
{
    check_agrees("index i, j, k, l : 200\nH[i,k] = A[i,j] B[j,k]\nY[l,i] = relu(H[i,k]) C[k,l]",
                 (run_settings){.pipeline = "standard",
                                .backend = &tl_backend_cpu,
                                .context = {.tune = true}});
}

/* A small cache makes regions, with uneven last blocks, out of small tensors. */
static void regions_are_right_on_any_number_of_threads(void)
{
    const char *text = "index h : 3; index q, p : 101; index d : 20\n"
                       "P[h,q,p] = SOFTMAX p. IF p <= q THEN Q[h,q,d] K[h,p,d] ELSE -inf\n"
                       "O[h,q,d] = P[h,q,p] V[h,p,d]";
    for (int threads = 1; threads <= 64; threads *= 8) {
        run_settings settings = {.pipeline = "standard",
                                 .backend = &tl_backend_cpu,
                                 .context = {.threads = threads},
                                 .optimizer = {.cache_bytes = 1 << 15}};
        check_agrees(text, settings);
        settings.backend = &tl_backend_blas;
        check_agrees(text, settings);
    }
}

TEST_MAIN(TEST(schedules_are_right_on_this_cpu), TEST(schedules_are_right_on_avx2),
          TEST(code_follows_the_named_cpu), TEST(results_that_outgrow_the_caches_are_streamed),
          TEST(results_that_fit_are_not_streamed), TEST(streamed_results_may_start_anywhere),
          TEST(an_unknown_cpu_is_refused), TEST(narrow_operands_are_rounded),
          TEST(tuning_keeps_the_values), TEST(regions_are_right_on_any_number_of_threads))
