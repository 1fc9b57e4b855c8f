/* Whole programs against the reference: through the double, or with TL_REAL_GPU on a real one. */
#include <glob.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "driver/executable.h"
#include "ir/cost.h"
#include "tests/cuda/double/double.h"
#include "tests/cuda/on_gpu.h"
#include "tests/cuda/random_layers.h"
#include "tests/harness/random_programs.h"

static void examples_agree_at_reduced_sizes(void)
{
    glob_t files;
    REQUIRE(glob("examples/*.tl", 0, NULL, &files) == 0);
    REQUIRE(glob("examples/layers/*.tl", GLOB_APPEND, NULL, &files) == 0);
    REQUIRE(glob("examples/models/*.tl", GLOB_APPEND, NULL, &files) == 0);
    CHECK(files.gl_pathc >= 41);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        char *text = read_reduced_program(files.gl_pathv[i], 45, 4e5);
        if (!strchr(text, '"')) /* a data file has its own sizes */
            check_on_gpu(text, "standard", (int)i);
        free(text);
    }
    globfree(&files);
}

static void random_programs_agree(void)
{
    check_random(random_program, gpu.is_real ? 100 : 16);
}

static void random_layers_agree(void)
{
    check_random(random_layers, gpu.is_real ? 100 : 16);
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
}

static void fp8_is_padded(void)
{
    check_kernel("cuBLAS 17x32x32", "dtype fp8; index i, j, k : 17; C[i, k] = A[i, j] B[j, k]");
    check_kernel("cuBLAS 20x16x112, batch of 2",
                 "dtype fp8; index b : 2; index i : 20; index k : 16; index j : 6; index l : 7\n"
                 "C[b, i, k] = exp(A[b, l, i, j]) B[b, j, k, l]");
    check_kernel("cuBLAS 21x48x16",
                 "dtype fp8; index i : 21; index j : 16; index k : 3; index l : 11\n"
                 "C[i, k, l] = relu(A[i, j] B[k, j, l] + c[l])");
}

static void epilogues_go_to_cublas(void)
{
    static const char *const fused[] = {
        "dtype f16; index i, j, k : 24; Y[i, k] = A[i, j] B[j, k] / 4 + c[k + 1]",
        "dtype bf16; index b : 2; index i, j, k : 20; Y[b, k, i] = R[b, k, i] + A[b, i, j] B[b, j, "
        "k] + c[i]"};
    for (int i = 0; i < TL_COUNT(fused); i++) {
        step_lines lines = list_steps(fused[i]);
        const char *product = strstr(lines.text, "gemm");
        CHECK(product && !strstr(product, "map"));
        check_on_gpu(fused[i], "standard", 0);
    }
    check_kernel("to bf16",
                 "dtype bf16; index i, j, k, l : 24; Y[i, l] = gelu(A[i, j] B[j, k]) C[k, l]");
    check_kernel("to f16", "dtype f16; index i, j, k, l : 19; Y[i, l] = A[i, j] B[j, k] C[k, l]");
    check_no_kernel(
        ", to ",
        "dtype bf16; index i, j, k, l : 24; Y[i, l] = gelu(A[i, j] B[j, k] + c[i]) C[k, l]");
}

static void wide_loads_agree(void)
{
    check_kernel("64x64 tiles", "index b : 128; index i, k : 36; index j : 20\n"
                                "Y[b, i, k] = (MIN j. A[b, i, j] + B[b, j, k]) + C[i, k]");
    check_kernel(
        "map",
        "index i : 260; index j : 128; Y[i, j] = A[i, j] b[i] + A[i - 1, j] + c[j + 2] + c[j + 4]");
    check_kernel("map", "index p : 520; index v : 9; index d : 64; input E[v, d] ~ normal(0, 1); "
                        "Y[p, d] = E[token[p], d]");
    check_kernel(
        "reduce",
        "dtype f64; index i : 5; index j : 3; index k : 102; y[i] = MAX j, k. A[i, j, k] + b[k]");
    check_kernel("reduce", "index i : 1100; index j : 244; y[j] = SUM i. A[i, j] x[i]");
    check_kernel("reduce", "index b : 513; index i, j, k : 8; C[b, i, k] = A[b, i, j] B[b, j, k]");
}

static void check_one_row_kernel(const char *text)
{
    check_kernel("rows: in the same kernel", text);
    CHECK(!strstr(list_steps(text).text, "reduce"));
}

static void rows_agree(void)
{
    check_one_row_kernel(
        "index t : 5; index d : 1024; S[t, d] = X[t, d] + R[t, d]; mu[t] = MEAN d. S[t, d]\n"
        "var[t] = MEAN d. (S[t, d] - mu[t])^2; Y[t, d] = (S[t, d] - mu[t]) / sqrt(var[t] + 1e-5) * "
        "G[d] + B[d]");
    check_one_row_kernel(
        "index b : 3; index t : 47; index v : 10; P[b, t, v] = SOFTMAX v. X[t, b, v]");
    check_one_row_kernel("dtype f64; index t : 2; index v : 9001; P[t, v] = SOFTMAX v. X[t, v]");
    check_one_row_kernel("index t : 300; index v : 37; P[t, v] = SOFTMAX t. X[t, v]");
    check_one_row_kernel("index t : 520; index v : 32; P[t, v] = SOFTMAX t. X[t, v]");
    check_one_row_kernel(
        "index t : 7; index v : 300; m[t] = MAX v. X[t, v]; Y[t, v] = X[t, v] - m[t]; output m, Y");
    check_one_row_kernel(
        "index i : 9; index j : 700; index d : 3; u[i] = exp(-(X[i, d] - Y[j, d])^2) v[j]");
    check_one_row_kernel(
        "index a, b, i, j : 5; Out[a, b] = R[a, i] tanh(R[b, j] C[i, j]) / (SUM i. R[i, i]^2)");
    check_one_row_kernel(
        "index t : 3; index i : 24; index j : 200; m[t, i] = LOGSUMEXP j. X[t, i, j]\n"
        "y[t] = MAX i. m[t, i] m[t, 23 - i]");
    check_no_kernel("rows", "index v : 40000; P[v] = SOFTMAX v. X[v]");
}

/* Runs `P = SOFTMAX p. SCORE; RESULT`, where S stands for the product of queries and keys. */
static void check_attention(const char *expected, const char *declarations, const char *score,
                            const char *result)
{
    char text[1024];
    snprintf(text, sizeof text,
             "%s\nS[h, q, p] = Q[h, q, d] K[h / 2, p, d]\nP[h, q, p] = SOFTMAX p. %s\n%s",
             declarations, score, result ? result : "O[h, q, e] = P[h, q, p] V[h / 2, p, e]");
    (expected ? check_kernel : check_no_kernel)(expected ? expected : "attention", text);
}

static void attention_agrees(void)
{
    static const char odd[] = "index h : 3; index q : 21; index p : 70; index d : 6; index e : 11";
    static const char tall[] = "index h : 1; index q : 16; index p : 200; index d, e : 8";
    check_attention("attention", odd, "S[h, q, p] / 8 + B[h, q, p]", NULL);
    check_attention("attention", odd, "tanh(S[h, q, p])",
                    "O[q, e, h] = relu(P[h, q, p] V[e, h, p] + R[q, e])");
    check_attention("attention",
                    "dtype f64; index h : 2; index q : 16; index p : 64; index d, e : 4",
                    "30 S[h, q, p]", NULL);
    check_attention("attention",
                    "dtype fp8; index h : 2; index q : 16; index p : 40; index d, e : 8",
                    "S[h, q, p]", NULL);
    check_attention("32x64 tiles", "index h : 256; index q, p : 32; index d, e : 4", "S[h, q, p]",
                    NULL);
    check_attention(NULL, odd, "S[h, q, p]", "O[h, q, e] = P[h, q, p] V[h, p, e]; output P, O");
    check_attention(NULL, odd, "S[h, q, p]", "O[h, q, e] = P[h, q, p] V[q, p, e]");
    check_kernel("attention",
                 "index q, p : 32; index d : 16; input K[p, d] ~ normal(0, 1)\n"
                 "R[p, d] = K[p, d] Cos[p, d] + (K[p, d - 8] - K[p, d + 8]) Sin[p, d]\n"
                 "P[q, p] = SOFTMAX p. Q[d, q] R[p, d]; O[q, d] = P[q, p] V[p, d]");

    static const char *const masked[] = {
        "IF p <= q THEN S[h, q, p] ELSE -inf", "IF p > q + 70 THEN -1e30 ELSE S[h, q, p]",
        "S[h, q, p] + (IF p > q + 130 AND p < q + 140 THEN 0 ELSE -inf)"};
    for (int i = 0; i < TL_COUNT(masked); i++) {
        char declarations[] =
            "dtype bf16; index h : 1; index q : 16; index p : 200; index d, e : 8";
        int before = gpu.skipped_tiles;
        check_attention("skipped if masked", i == 1 ? declarations : tall, masked[i], NULL);
        CHECK(gpu.is_real || gpu.skipped_tiles > before);
    }
    /* Rows that are masked all along weigh every key alike. */
    check_attention("skipped if masked", tall, "IF p < q - 3 THEN S[h, q, p] ELSE -1e30", NULL);
}

static void attention_agrees_on_tensor_cores(void)
{
    check_attention(
        "on tensor cores",
        "dtype f16; index h : 2; index q : 70; index p : 75; index d : 40; index e : 35",
        "S[h, q, p] / 8", NULL);
    check_attention(
        "on tensor cores",
        "dtype bf16; index h : 1; index q : 64; index p : 128; index d : 64; index e : 32",
        "IF p <= q + 40 THEN S[h, q, p] ELSE -inf", NULL);
}

/* The double's cache is so small that its regions keep several blocks, the last one overlapping. */
static void regions_agree(void)
{
    gpu.cache_bytes = 8192;
    int before = gpu.launches;
    check_on_gpu("index h : 2; index q : 75; index p : 48; index d : 16\n"
                 "P[h, q, p] = sigmoid(Q[h, q, d] K[h, p, d]) (p <= q)\n"
                 "O[h, q, d] = P[h, q, p] V[h, p, d]",
                 "standard", 0);
    CHECK(gpu.is_real || gpu.launches > before + 8);
    check_on_gpu("dtype f16; index b : 150; index i, j, k : 32\n"
                 "Y[b, k] = tanh(X[b, i] U[i, j]) V[j, k]",
                 "standard", 1);
    check_on_gpu(
        "index q : 75; index p : 48; index d, e : 16; P[q, p] = SOFTMAX p. Q[q, d] K[p, d]\n"
        "Y[q, e] = tanh(P[q, p] V[p, d]) W[d, e]",
        "standard", 0);
    gpu.cache_bytes = 0;
}

/* Long sums, 64-bit counters, wide regions and long batches: only a real GPU has time for these. */
static void large_programs_agree(void)
{
    check_on_gpu("index i, j : 40000; s = SUM i, j. abs(a[i] - b[j])", "standard", 0);
    check_on_gpu("index i, j : 50000; s = MAX i, j. abs(a[i] - b[j])", "standard", 0);
    check_on_gpu("index q, p : 12001; index d : 32\n"
                 "P[q, p] = tanh(Q[q, d] K[p, d]); O[q, d] = P[q, p] V[p, d]",
                 "standard", 0);
    static const char *const types[] = {"f32", "f64", "f16", "bf16"};
    for (int i = 0; i < TL_COUNT(types); i++) {
        char sizes[128];
        snprintf(sizes, sizeof sizes, "dtype %s; index h : 16; index q, p : 1101; index d, e : %d",
                 types[i], i % 3 ? 80 : 128);
        check_attention("attention", sizes, "IF p <= q THEN S[h, q, p] / 4 ELSE -inf", NULL);
    }
    check_kernel("rows", "index t : 300; index v : 50257; P[t, v] = SOFTMAX v. 10 X[t, v]");
    check_kernel("gemm",
                 "index i : 500; index j, k : 600; Y[i, k] = R[i, k] + A[i, j] B[j, k] + c[k]");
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
            (tl_engine){.target.backend = &tl_backend_cuda, .options.device = i % gpu.device_count};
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
    const test_case tests[] = {TEST(folds_agree),
                               TEST(tiles_agree),
                               TEST(products_agree_in_every_type),
                               TEST(fp8_is_padded),
                               TEST(epilogues_go_to_cublas),
                               TEST(wide_loads_agree),
                               TEST(rows_agree),
                               TEST(attention_agrees),
                               TEST(attention_agrees_on_tensor_cores),
                               TEST(examples_agree_at_reduced_sizes),
                               TEST(regions_agree),
                               TEST(random_programs_agree),
                               TEST(random_layers_agree),

                               TEST(two_contexts_run_at_once),
                               TEST(large_programs_agree)};
    return run_gpu_tests(tests, TL_COUNT(tests), argc, argv);
}
