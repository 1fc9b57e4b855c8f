/* Whole programs against the reference: through the double, or with TL_REAL_GPU on a real one. */
#include <glob.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "driver/executable.h"
#include "ir/cost.h"
#include "tests/cuda/double/double.h"
#include "tests/harness/programs.h"
#include "tests/harness/random_programs.h"

static bool is_real;
static int device_count, launches;
static int64_t cache_bytes;      /* that the optimizer blocks for */
static coverage *seen;           /* set while programs are random */
static tl_context *kept_open[2]; /* a real device is slow to start again */

static void check_on_gpu(const char *text, const char *pipeline, int number)
{
    run_settings settings = {.pipeline = pipeline,
                             .backend = &tl_backend_cuda,
                             .context.device = number % device_count,
                             .optimizer.machine = tl_nominal_core,
                             .seen = seen};
    if (cache_bytes)
        settings.optimizer.machine.cache_bytes = (double)cache_bytes;
    check_agrees(text, settings);
    double_report report = double_inspect();
    launches += report.launches;
    if (report.violation[0] || report.held)
        FAIL("%d handles held; %s\n%s", report.held, report.violation, text);
    double_reset((double_settings){.is_off = is_real});
}

/* The text with each declared size past `most` brought just under it. The caller frees it. */
static char *with_sizes_under(const char *text, long most)
{
    char *reduced;
    size_t length;
    FILE *out = open_memstream(&reduced, &length);
    REQUIRE(out);
    for (char *end; *text; text++) {
        fputc(*text, out);
        long size = strtol(text + 1, &end, 10);
        if (*text == ':' && size > most) {
            fprintf(out, " %ld", most - size % 3);
            text = end - 1;
        }
    }
    fclose(out);
    return reduced;
}

static double flops_of(const char *text)
{
    tl_diag diag;
    tl_cost cost;
    tl_module *module = compile_program(text);
    REQUIRE_OK(tl_graph_cost(module->graph, &cost, &diag), &diag);
    tl_module_destroy(module);
    return cost.work.flops;
}

static void examples_agree_at_reduced_sizes(void)
{
    glob_t files;
    REQUIRE(glob("examples/*.tl", 0, NULL, &files) == 0);
    CHECK(files.gl_pathc >= 24);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        char *whole = read_program(files.gl_pathv[i]), *text = NULL;
        for (long most = 45; !text || (most > 2 && flops_of(text) > 4e5); most = most * 3 / 4) {
            free(text);
            text = with_sizes_under(whole, most);
        }
        if (!strchr(text, '"')) /* a data file has its own sizes */
            check_on_gpu(text, "standard", (int)i);
        free(text);
        free(whole);
    }
    globfree(&files);
}

static void random_programs_agree(void)
{
    coverage counts = {0};
    seen = &counts;
    seed_range seeds = random_seeds(is_real ? 100 : 16);
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
        char *text = random_program(seed);
        check_on_gpu(text, seed % 4 ? "standard" : "none", (int)(seed / 4));
        free(text);
    }
    seen = NULL;
    check_coverage(&counts);
}

static bool has_parts(const tl_node *node)
{
    return node->rank > 0 && strcmp(node->indices[0].name, "part") == 0;
}

/* Checks a program whose listing has a step like `kind: detail`. */
static void check_kernel(const char *expected, const char *text)
{
    tl_diag diag;
    tl_listing listing;
    char steps[4096] = "";
    tl_module *module = compile_program(text);
    tl_graph *graph = optimize_copy(module->graph, "standard", NULL);
    REQUIRE_OK(tl_backend_cuda.explain(&(tl_context_options){0}, graph, &listing, &diag), &diag);
    for (int i = 0; i < listing.count; i++)
        snprintf(steps + strlen(steps), sizeof steps - strlen(steps), "%s: %s%s\n",
                 listing.steps[i].kernel, listing.steps[i].detail,
                 has_parts(listing.steps[i].node) ? ", two stages" : "");
    CHECK_CONTAINS(steps, expected);
    tl_graph_destroy(listing.graph);
    tl_graph_destroy(graph);
    tl_module_destroy(module);
    check_on_gpu(text, "standard", 0);
}

static void folds_agree(void)
{
    check_kernel("32 to a cell", "index i : 9; index j : 200; y[i] = relu(A[i, j] x[j])");
    check_kernel("256 to a cell", "dtype f64; index i : 3; index j : 3000; y[i] = MAX j. A[i, j]");
    check_kernel("8 to a cell", "index i : 70; index j : 100; y[j] = SUM i. exp(A[i, j])");
    check_kernel("two stages", "index i : 3; index j : 7001; y[i] = sqrt(SUM j. A[j, i]^2)");
    check_kernel("two stages", "index i, j : 150; s = SUM i, j. A[i, j] A[j, i]");
    check_kernel("map", "index i : 530; index j : 503; Y[i, j] = a[i] - b[j + 1] (i < j)");
    check_kernel("map", "index p : 9; index v, d : 7; input E[v, d] ~ normal(0, 1)\n"
                        "Y[p, d] = E[token[p], d] + E[p - 1, d]");
    check_kernel("once",
                 "index i, j : 9; C[i, j] = SUM k IN 20. cos(i k + j); y[i] = C[i, j] x[j]");
}

static void tiles_agree(void)
{
    check_kernel("tile",
                 "index i : 35; index j : 21; index k : 50; Y[i, k] = MIN j. A[i, j] + B[j, k]");
    check_kernel("64x64 tiles", "index b : 128; index i, k : 33; index j : 8\n"
                                "Y[b, i, k] = MAX j. min(A[b, j, i], B[b, k, j])");
    check_kernel("tiles, two stages", "dtype f64; index i, k : 13; index j : 300\n"
                                      "Y[i, k] = SUM j. abs(A[i, j] - B[k, j] + C[i, k]) (j > i)");
    check_kernel("tile", "index o : 13; index c : 3; index y, x : 5; index dy, dx : 3\n"
                         "Y[o, y, x] = relu(W[o, c, dy, dx] X[c, y + dy - 1, x + dx - 1])");
    check_kernel("tile", "strategy hard_boolean; index x, z : 40; index y : 300\n"
                         "input r[x, y] ~ bernoulli(0.05); input s[y, z] ~ bernoulli(0.05)\n"
                         "T[x, z] = EXISTS y. r(x, y) AND s(y, z)");
    check_kernel("transpose", "index i : 45; index j : 70; Y[i, j] = A[j, i] + B[i, j] C[j, i]");
    check_kernel("transpose", "index a, b, c, d, e : 5; Y[a, b, c, d, e] = A[e, d, c, b, a]");
}

static void products_agree_in_every_type(void)
{
    static const char *const products[] = {
        "index i : 18; index j, k : 32; C[i, k] = A[i, j] B[j, k] / 4",
        "index b : 3; index i, k : 16; index j : 32; C[b, k, i] = A[j, b, i] B[b, k, j]",
    };
    for (int dtype = 0; dtype < TL_DTYPE_COUNT; dtype++)
        for (int i = 0; i < TL_COUNT(products); i++) {
            char text[256];
            snprintf(text, sizeof text, "dtype %s; %s", tl_dtype_describe(dtype)->name,
                     products[i]);
            check_kernel("gemm", text);
        }
    check_kernel("gemm",
                 "dtype bf16; index i, j, k, l : 17; Y[l, i] = tanh(A[i, j] B[j, k]) C[k, l]");
    check_kernel("tile", "dtype fp8; index i, j, k : 17; C[i, k] = A[i, j] B[j, k]");
}

/* The double's cache is so small that its regions keep several blocks, the last one overlapping. */
static void regions_agree(void)
{
    cache_bytes = 8192;
    int before = launches;
    check_on_gpu("index h : 2; index q : 75; index p : 48; index d : 16\n"
                 "P[h, q, p] = SOFTMAX p. IF p <= q THEN Q[h, q, d] K[h, p, d] ELSE -1e30\n"
                 "O[h, q, d] = P[h, q, p] V[h, p, d]",
                 "standard", 0);
    CHECK(is_real || launches > before + 16);
    check_on_gpu("dtype f16; index b : 150; index i, j, k : 32\n"
                 "Y[b, k] = tanh(X[b, i] U[i, j]) V[j, k]",
                 "standard", 1);
    cache_bytes = 0;
}

/* Long sums, 64-bit counters, wide regions and long batches: only a real GPU has time for these. */
static void large_programs_agree(void)
{
    check_on_gpu("index i, j : 40000; s = SUM i, j. abs(a[i] - b[j])", "standard", 0);
    check_on_gpu("index i, j : 50000; s = MAX i, j. abs(a[i] - b[j])", "standard", 0);
    check_on_gpu("index q, p : 12001; index d : 32\n"
                 "P[q, p] = SOFTMAX p. Q[q, d] K[p, d]; O[q, d] = P[q, p] V[p, d]",
                 "standard", 0);
    check_on_gpu(
        "dtype f16; index b : 70000; index i, j, k : 16; C[b, i, k] = A[b, i, j] B[b, j, k]",
        "standard", 0);
}

typedef struct {
    const tl_graph *graph;
    const tl_tensors *inputs;
    tl_engine engine;
    tl_tensors outputs;
    tl_status status;
    tl_diag diag;
} job;

static void *run_job(void *argument)
{
    job *j = argument;
    j->status = tl_engine_compute(&j->engine, j->graph, j->inputs, &j->outputs, &j->diag);
    return NULL;
}

/* Each context is opened on one thread and used on another. */
static void two_contexts_run_at_once(void)
{
    tl_diag diag;
    tl_tensors inputs;
    tl_module *module = compile_program("index i, j, k : 20; Y[i, k] = SOFTMAX k. A[i, j] B[j, k]");
    REQUIRE_OK(tl_module_load_inputs(module, &inputs, &diag), &diag);
    tl_tensors expected = run_graph(&tl_backend_reference, NULL, module->graph, &inputs);
    job jobs[2];
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) {
        jobs[i] = (job){.graph = module->graph, .inputs = &inputs};
        jobs[i].engine =
            (tl_engine){.target.backend = &tl_backend_cuda, .options.device = i % device_count};
        REQUIRE_OK(tl_engine_open(&jobs[i].engine, &diag), &diag);
    }
    for (int i = 0; i < 2; i++)
        REQUIRE(pthread_create(&threads[i], NULL, run_job, &jobs[i]) == 0);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < 2; i++) {
        REQUIRE_OK(jobs[i].status, &jobs[i].diag);
        for (int64_t cell = 0; cell < expected.items[0].cells; cell++)
            CHECK_NEAR(tl_tensor_get(jobs[i].outputs.items, cell),
                       tl_tensor_get(expected.items, cell), 1e-5);
        tl_tensors_free(&jobs[i].outputs);
        tl_engine_close(&jobs[i].engine);
    }
    CHECK(double_inspect().held == 0 && !double_inspect().violation[0]);
    tl_tensors_free(&expected);
    tl_tensors_free(&inputs);
    tl_module_destroy(module);
}

int main(int argc, char **argv)
{
    enum { SKIPPED = 77 };
    is_real = getenv("TL_REAL_GPU");
    double_reset((double_settings){.is_off = is_real});
    tl_diag why_not;
    for (tl_device_info info; device_count < TL_COUNT(kept_open); device_count++) {
        tl_context_options options = {.device = device_count};
        if (tl_backend_cuda.probe(&options, &info, &why_not) != TL_OK)
            break;
        if (is_real)
            tl_backend_cuda.open(&options, &kept_open[device_count], &why_not);
    }
    if (device_count == 0) {
        printf("no GPU: %s\n", why_not.text);
        return is_real ? SKIPPED : EXIT_FAILURE;
    }
    const test_case tests[] = {TEST(folds_agree),
                               TEST(tiles_agree),
                               TEST(products_agree_in_every_type),
                               TEST(examples_agree_at_reduced_sizes),
                               TEST(regions_agree),
                               TEST(random_programs_agree),
                               TEST(two_contexts_run_at_once),
                               TEST(large_programs_agree)};
    int status = run_tests(tests, TL_COUNT(tests) - !is_real, argc, argv);
    for (int i = 0; i < device_count; i++)
        tl_backend_cuda.close(kept_open[i]);
    return status;
}
