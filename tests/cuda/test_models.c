/* Recurrences, positions, scatters, gradients, complex numbers, rules and sparse inputs on a GPU.
 */
#include <string.h>

#include "driver/executable.h"
#include "tests/cuda/double/double.h"
#include "tests/cuda/on_gpu.h"
#include "tests/harness/random_programs.h"

static void positions_agree(void)
{
    check_kernel("64 to a row", "index i : 9; index j : 200; input A[i, j] ~ bernoulli(0.01)\n"
                                "y[i] = ARGMAX j. A[i, j]");
    check_kernel("512 to a row", "dtype f64; index j : 3000; y = ARGMIN j. x[j]");
    check_kernel("rows", "index i : 70; index j : 100; y[j] = ARGMIN i. A[i, j]");
    check_kernel("rows", "index i : 70; index j : 100; y[j] = ARGMIN i. floor(log(A[i, j] - 0.9))");
    check_kernel("rows", "index i : 7; index j : 40\n"
                         "y[i] = ARGMAX j. IF j < i^2 THEN log(-1 - A[i, j]^2) ELSE -inf");
    check_kernel("rows", "index t : 5; index v : 700; index d : 3; input E[v, d] ~ normal(0, 1)\n"
                         "best[t] = ARGMAX v. X[t, v]; Y[t, d] = E[best[t], d]");
    check_kernel("256 to a cell",
                 "index i : 3; index j : 40000; p[i] = ARGMIN j. A[i, j]; Q[i, j] = p[i]");
}

static void chains_agree(void)
{
    check_kernel("chain: 2x128 threads\n",
                 "index t : 75; index c : 130; H[t, c] = A[t, c] H[t - 1, c] + B[t, c]");
    check_kernel("to a chain", "index t : 5; index b : 3; index i, j : 20\n"
                               "H[t, b, i] = tanh(W[i, j] H[t + 1, b, j] + U[t, b, i])");
    check_kernel("chain", "dtype f64; index t : 40; F[t] = F[t - 1] / 2 + F[t - 3] / 3 + x[t]\n"
                          "Last = F[38]; output Last");
    check_kernel("chain",
                 "index t : 6; index r, s : 12\n"
                 "B[t, s] = E[t, s] + MAX r. B[t - 1, r] + M[r, s]\n"
                 "From[t, s] = ARGMAX r. B[t, r] + M[r, s]; Path[t] = From[t, Path[t + 1]]\n"
                 "output Path");
}

static void large_steps_are_launched(void)
{
    check_no_kernel("chain",
                    "index t : 4; index i : 9000; H[t, i] = H[t - 2, i + 1] / 2 + U[t, i]");
    check_kernel("gemm", "index t : 3; index b, i, j : 70\n"
                         "H[t, b, i] = W[i, j] H[t + 1, j, b] / 8 + U[t, b, i]");
    check_kernel("gemm", "dtype bf16; index t : 3; index b : 70; index i, j : 64\n"
                         "H[t, b, i] = W[i, j] H[t - 1, b - 1, j] / 8 + U[t, b, i]");
}

static void slices_are_folded(void)
{
    const char *text =
        "index a : 200; index i, j, k, l : 7\n"
        "Y[a] = U[a,i] V[a,j] W[a,k] X[a,l] A[i,j] B[i,k] C[i,l] E[j,k] F[j,l] H[k,l]";
    gpu.memory_limit = 30000;
    check_kernel("chain", text);
    gpu.memory_limit = 0;
}

static void scatters_agree(void)
{
    gpu.is_gpu_machine = true;
    check_kernel("scatter",
                 "index n : 600; index e : 900; index d : 8; input E[e, d] ~ normal(0, 1)\n"
                 "Loss = E[key[n], d] X[n, d]; dE[e, d] = GRAD(Loss, E[e, d]); output dE");
    check_kernel("scatter",
                 "index n, e : 2100; p[n] = floor(900 x[n]^3); C[p[n]] += 1; y[e] = C[e]");
    check_kernel("scatter", "index b : 3; index n : 70; index e : 4100; index f : 5\n"
                            "Y[b, e] = MAX n, f. IF e = k[b, n] THEN X[n, f] W[e, f] ELSE -inf\n"
                            "z[b, n] = W[k[b, n], 0]; output Y, z");
    check_kernel("scatter", "dtype f64; index n : 1100; index x, y : 64\n"
                            "Y[row[n], column[n]] += v[n]; Z[x, y] = Y[x, y]");
    check_no_kernel("scatter", "index n : 60; index e : 9; Y[key[n]] += v[n]; z[e] = Y[e]");
    gpu.is_gpu_machine = false;
}

static void sparse_products_agree(void)
{
    gpu.is_gpu_machine = gpu.prefers_lists = true;
    check_kernel("sparse", "index x, y : 300; index f, g : 8; input Edge[x, y] DENSITY 0.01\n"
                           "H[x, g] = relu(Edge[x, y] X[y, f] W[f, g])");
    check_kernel("sparse", "dtype f64; index x : 900; index y : 70\n"
                           "input A[x, y] ~ normal(0, 1) DENSITY 0.03; z[y] = A[x, y] v[x]");
    check_kernel("sparse", "index x, y : 200; input D[x, y] ~ uniform(1, 9) DENSITY 0.01 ELSE inf\n"
                           "z[x] = MIN y. D[x, y] + v[y]");
    check_kernel("sparse", "index x, y : 200; input Edge[x, y] DENSITY 0.0000001\n"
                           "z[x] = Edge[x, y] v[y]");
    check_no_kernel("sparse", "index x, y : 90; input Edge[x, y] DENSITY 0.01\n"
                              "z[x] = Edge[x, y] v[y]; T[x, y] = Edge[y, x] v[x]; output z, T");
    check_random(random_join_program, gpu.is_real ? 60 : 8);
    check_random(random_sparse_program, gpu.is_real ? 40 : 4);
    gpu.is_gpu_machine = gpu.prefers_lists = false;
}

/* Row x has the cells up to x. */
static void list_triangle(tl_tensor *list, const tl_node *input, int rows)
{
    tl_diag diag;
    REQUIRE_OK(tl_tensor_reserve(list, input, rows * (rows + 1) / 2, false, &diag), &diag);
    for (int x = 0, cell = 0; x < rows; x++)
        for (int y = 0; y <= x; y++, cell++) {
            tl_tensor_axis(list, 0)[cell] = x;
            tl_tensor_axis(list, 1)[cell] = y;
        }
}

static void a_sparse_input_may_grow_between_runs(void)
{
    tl_diag diag;
    tl_tensors inputs, outputs;
    tl_executable executable;
    tl_engine engine = {.target.backend = &tl_backend_cuda};
    tl_optimizer_options options = {.machine = tl_backend_cuda.machine(&engine.options)};
    tl_module *module =
        compile_program("index x : 900; index y : 90000000\n"
                        "input Edge[x, y] DENSITY 1e-9; z[x] = SUM y. Edge[x, y] y");
    tl_graph *graph = optimize_copy(module->graph, "standard", &options);
    REQUIRE_OK(tl_tensors_alloc(&inputs, &graph->inputs, &diag), &diag);
    REQUIRE_OK(tl_tensors_alloc(&outputs, &graph->outputs, &diag), &diag);
    REQUIRE_OK(tl_executable_create(&executable, &engine, graph, &diag), &diag);
    static const int sizes[] = {3, 50, 7};
    for (int i = 0; i < TL_COUNT(sizes); i++) {
        list_triangle(inputs.items, graph->inputs.items[0], sizes[i]);
        REQUIRE_OK(tl_executable_call(&executable, &inputs, &outputs, NULL, &diag), &diag);
        for (int x = 0; x < 60; x++)
            CHECK(tl_tensor_get(outputs.items, x) == (x < sizes[i] ? x * (x + 1) / 2.0 : 0));
    }
    tl_executable_destroy(&executable);
    tl_engine_close(&engine);
    CHECK(double_inspect().held == 0 && !double_inspect().violation[0]);
    tl_tensors_free(&inputs);
    tl_tensors_free(&outputs);
    tl_graph_destroy(graph);
    tl_module_destroy(module);
}

static void complex_products_go_to_cublas(void)
{
    check_kernel("gemm", "index i, j, k : 64; input A[i, j] ~ complex normal(0, 1)\n"
                         "input B[j, k] ~ complex normal(0, 1); C[i, k] = A[i, j] conj(B[j, k])");
}

static void rules_and_fixpoints_agree(void)
{
    gpu.is_gpu_machine = true;
    check_kernel("update", "index x, y, z : 40; input Edge[x, y] DENSITY 0.03\n"
                           "Path(x, y) <- Edge(x, y)\nPath(x, z) <- Path(x, y), Edge(y, z)");
    check_random(random_rule_program, gpu.is_real ? 40 : 2);
    check_random(random_fixpoint_program, gpu.is_real ? 40 : 4);
    gpu.is_gpu_machine = false;
}

static void random_recurrences_agree(void)
{
    check_random(random_recurrence_program, gpu.is_real ? 100 : 8);
}

/* Long chains, more launches than a CUDA graph takes, and one list with most of a million terms. */
static void large_models_agree(void)
{
    check_kernel("chain", "index t : 1000000; S[t] = S[t - 1] / 2 + x[t]");
    check_no_kernel("chain",
                    "index t : 8300; index i : 4200\n"
                    "H[t, i] = H[t - 1, i + 1] / 2 + a[t] b[i]; y[i] = H[8299, i]; output y");
    check_kernel("gemm", "index t : 9; index b : 1024; index i, j : 256\n"
                         "H[t, b, i] = tanh(W[i, j] H[t - 1, b, j] / 16 + U[t, b, i])");
    check_kernel("reduce", "index j : 20000001; y = ARGMAX j. x[j] + j / 1000");
    gpu.is_gpu_machine = true;
    check_kernel("scatter", "index n : 1000000; index e : 50; p[n] = floor(49 x[n]^40)\n"
                            "Y[p[n]] += v[n]; z[e] = Y[e]");
    gpu.is_gpu_machine = false;
}

int main(int argc, char **argv)
{
    const test_case tests[] = {TEST(positions_agree),
                               TEST(chains_agree),
                               TEST(large_steps_are_launched),
                               TEST(slices_are_folded),
                               TEST(scatters_agree),
                               TEST(sparse_products_agree),
                               TEST(a_sparse_input_may_grow_between_runs),
                               TEST(complex_products_go_to_cublas),
                               TEST(rules_and_fixpoints_agree),
                               TEST(random_recurrences_agree),
                               TEST(large_models_agree)};
    return run_gpu_tests(tests, TL_COUNT(tests), argc, argv);
}
