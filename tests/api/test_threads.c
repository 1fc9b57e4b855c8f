/* Two threads use the library at once. It is meant to be run under ThreadSanitizer too. */
#include <pthread.h>

#include "tests/api/helpers.h"

enum { N = 96, ROUNDS = 2 };

typedef struct {
    const tl_config *config;
    float value, a[N][N], c[N][N];
    tl_status status;
    tl_error error;
    int right_results;
} worker;

static tl_status use_program(worker *w, tl_compiled *program, tl_bench **bench)
{
    TL_TRY(tl_compiled_bind(program, "A", w->a, sizeof w->a, &w->error));
    TL_TRY(tl_compiled_bind(program, "C", w->c, sizeof w->c, &w->error));
    TL_TRY(tl_compiled_run(program, &w->error));
    w->right_results += w->c[N - 1][N - 1] == N * w->value * w->value;
    TL_TRY(tl_bench_create(program, bench, &w->error));
    return tl_bench_execution(*bench, NULL, &w->error);
}

static void *work(void *argument)
{
    worker *w = argument;
    for (int i = 0; i < N * N; i++)
        w->a[i / N][i % N] = w->value;
    for (int round = 0; round < ROUNDS && w->status == TL_OK; round++) {
        tl_compiled *program;
        tl_bench *bench = NULL;
        w->status = tl_compile("C[i, k] = relu(A[i, j] A[j, k])", w->config, &program, &w->error);
        if (w->status == TL_OK)
            w->status = use_program(w, program, &bench);
        tl_bench_destroy(bench);
        tl_compiled_destroy(program);
    }
    return NULL;
}

static void run_side_by_side(const char *first_backend, const char *second_backend)
{
    static worker workers[2];
    tl_config *configs[2];
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) {
        configs[i] = CONFIG("backend", i ? second_backend : first_backend, "domains",
                            "i:96,j:96,k:96", "threads", "2", "iterations", "2");
        workers[i] = (worker){.config = configs[i], .value = (float)(i + 2)};
    }
    for (int i = 0; i < 2; i++)
        REQUIRE(pthread_create(&threads[i], NULL, work, &workers[i]) == 0);
    for (int i = 0; i < 2; i++) {
        pthread_join(threads[i], NULL);
        if (workers[i].status != TL_OK)
            FAIL("%s", workers[i].error.message);
        CHECK(workers[i].right_results == ROUNDS);
        tl_config_destroy(configs[i]);
    }
}

static void two_threads_generate_code(void)
{
    run_side_by_side("cpu", "cpu");
}

static void two_threads_use_different_back_ends(void)
{
    run_side_by_side("cpu", "blas");
}

TEST_MAIN(TEST(two_threads_generate_code), TEST(two_threads_use_different_back_ends))
