/* Regions and the pool on many threads. CI also runs these under ThreadSanitizer. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backends/cpu/runtime/pool.h"
#include "backends/plan/plan.h"
#include "tests/harness/programs.h"

/* A small cache makes regions, with uneven last blocks, out of small tensors. */
static void regions_are_right_on_any_number_of_threads(void)
{
    const char *text = "index h : 3; index q, p : 101; index d : 20\n"
                       "P[h,q,p] = SOFTMAX p. IF p <= q THEN Q[h,q,d] K[h,p,d] ELSE -inf\n"
                       "O[h,q,d] = P[h,q,p] V[h,p,d]";
    for (int threads = 1; threads <= 64; threads *= 8)
        for (int is_blas = 0; is_blas < 2; is_blas++) {
            coverage seen = {0};
            run_settings way = {.pipeline = "standard",
                                .backend = is_blas ? &tl_backend_blas : &tl_backend_cpu,
                                .context.threads = threads,
                                .optimizer.machine = tl_nominal_core,
                                .seen = &seen};
            way.optimizer.machine.cache_bytes = 1 << 15;
            check_agrees(text, way);
            CHECK(seen.blocks == 1 && seen.verified == 1 && (seen.blas_calls > 0) == is_blas);
        }
}

/* Several blocks make a task, and the last task is short. */
static void many_small_blocks_are_all_run(void)
{
    for (int threads = 1; threads <= 3; threads++) {
        coverage seen = {0};
        run_settings way = {.pipeline = "standard",
                            .backend = &tl_backend_cpu,
                            .context = {.threads = threads, .l3_bytes = 1 << 16},
                            .optimizer.machine = tl_nominal_core,
                            .seen = &seen};
        way.optimizer.machine.cache_bytes = 1 << 12;
        check_agrees("index t : 2003; index d : 128\nY[t,d] = SOFTMAX d. X[t,d]", way);
        check_agrees("index t : 2048; index d : 128\nY[t,d] = SOFTMAX d. X[t,d]", way);
        /* The blocks of two loops are uneven. */
        check_agrees("index b : 37; index t : 203; index d : 64; index e : 9\n"
                     "Y[b,t,e] = (SOFTMAX d. X[b,t,d] + Z[t,d]) W[b,d,e]",
                     way);
        CHECK(seen.blocks == 3 && seen.verified == 3);
    }
}

static bool overlap(const tl_stage *stage, int64_t a, int64_t b)
{
    int64_t first[2], second[2];
    tl_stage_origins(stage, a, first);
    tl_stage_origins(stage, b, second);
    for (int i = 0; i < 2; i++)
        if (llabs(first[i] - second[i]) >= stage->region->loops[i].block)
            return false;
    return true;
}

/* OpenBLAS clears its result and then adds to it, so two threads must never write one cell. */
static void blocks_that_overlap_share_a_group(void)
{
    enum { BLOCKS = 4 * 3, GROUPS = 3 * 2 };
    tl_region region = {.loop_count = 2, .loops = (tl_loop[]){{10, 3}, {11, 4}}};
    tl_stage stage = {.region = &region, .block_count = BLOCKS, .group_count = GROUPS};
    int64_t group_of[BLOCKS], found = 0;
    memset(group_of, -1, sizeof group_of);
    for (int64_t group = 0; group < GROUPS; group++)
        for (int64_t i = 0, block; (block = tl_stage_group_block(&stage, group, i)) >= 0;
             i++, found++) {
            REQUIRE(block < BLOCKS && group_of[block] < 0);
            group_of[block] = group;
        }
    REQUIRE(found == BLOCKS);
    for (int64_t a = 0; a < BLOCKS; a++)
        for (int64_t b = 0; b < BLOCKS; b++)
            CHECK(overlap(&stage, a, b) == (group_of[a] == group_of[b]));
}

enum { TASKS = 97, ROUNDS = 300, POOL_THREADS = 64 };

static void count_tasks(const void *job, tl_tasks *tasks)
{
    int *counts = *(int *const *)job;
    for (int64_t task; tl_tasks_take(tasks, &task);)
        counts[task]++;
}

static void *use_pool(void *counts)
{
    tl_pool *pool;
    tl_diag diag;
    if (tl_pool_open(POOL_THREADS, NULL, &pool, &diag) != TL_OK)
        return NULL;
    for (int round = 0; round < ROUNDS; round++)
        tl_pool_run(pool, 1 + round % POOL_THREADS, TASKS, count_tasks, (const void *)&counts);
    tl_pool_close(pool);
    return pool;
}

static void callers_share_a_pool_and_each_task_runs_once(void)
{
    int counts[3][TASKS] = {0};
    pthread_t callers[3];
    tl_pool *shared;
    tl_diag diag;
    REQUIRE_OK(tl_pool_open(POOL_THREADS, NULL, &shared, &diag), &diag);
    for (int i = 0; i < 3; i++)
        REQUIRE(pthread_create(&callers[i], NULL, use_pool, counts[i]) == 0);
    for (int i = 0; i < 3; i++) {
        void *used;
        pthread_join(callers[i], &used);
        CHECK(used == shared);
        for (int task = 0; task < TASKS; task++)
            CHECK(counts[i][task] == ROUNDS);
    }
    tl_pool_close(shared);
}

typedef struct {
    atomic_int done, done_by_held_thread;
    atomic_bool is_held;
} hold_up;

/* The first worker to start a task stays in it until all the other tasks are done. */
static void hold_one_worker(const void *job, tl_tasks *tasks)
{
    hold_up *h = *(hold_up *const *)job;
    bool holds = tasks->thread > 0 && !atomic_exchange(&h->is_held, true);
    for (int64_t task; tl_tasks_take(tasks, &task); h->done++) {
        while (holds ? h->done < TASKS - 1 : !h->is_held)
            usleep(100);
        h->done_by_held_thread += holds;
    }
}

static void others_take_the_tasks_of_a_thread_that_is_held_up(void)
{
    for (int threads = 2; threads <= POOL_THREADS; threads *= 2) {
        hold_up h = {0}, *job = &h;
        tl_pool *pool;
        tl_diag diag;
        REQUIRE_OK(tl_pool_open(threads, NULL, &pool, &diag), &diag);
        tl_pool_run(pool, threads, TASKS, hold_one_worker, (const void *)&job);
        CHECK(h.done == TASKS && h.done_by_held_thread == 1);
        tl_pool_close(pool);
    }
}

static void take_no_task(const void *job, tl_tasks *tasks)
{
    (void)job, (void)tasks;
}

static void work_that_gives_up_leaves_no_task_for_the_next(void)
{
    int counts[TASKS] = {0}, *job = counts;
    tl_pool *pool;
    tl_diag diag;
    REQUIRE_OK(tl_pool_open(POOL_THREADS, NULL, &pool, &diag), &diag);
    for (int few = 1; few <= TASKS; few++) {
        tl_pool_run(pool, POOL_THREADS, TASKS, take_no_task, NULL);
        tl_pool_run(pool, POOL_THREADS, few, count_tasks, (const void *)&job);
    }
    for (int task = 0; task < TASKS; task++)
        CHECK(counts[task] == TASKS - task);
    tl_pool_close(pool);
}

static void results_do_not_depend_on_who_takes_a_task(void)
{
    subject program = subject_of(compile_program("index i, j, k : 203\n"
                                                 "C[i,k] = A[i,j] B[j,k]\n"
                                                 "s = C[i,k] A[i,k]"));
    tl_graph *graph = optimize_copy(program.module->graph, "standard", NULL);
    tl_context_options options = fixed_host((tl_context_options){.threads = POOL_THREADS});
    tl_tensors first = run_graph(&tl_backend_cpu, &options, graph, &program.inputs);
    for (int round = 0; round < 3; round++) {
        tl_tensors again = run_graph(&tl_backend_cpu, &options, graph, &program.inputs);
        CHECK(tl_tensor_get(&again.items[0], 0) == tl_tensor_get(&first.items[0], 0));
        tl_tensors_free(&again);
    }
    tl_tensors_free(&first);
    tl_graph_destroy(graph);
    subject_free(&program);
}

TEST_MAIN(TEST(many_small_blocks_are_all_run), TEST(regions_are_right_on_any_number_of_threads),
          TEST(blocks_that_overlap_share_a_group),
          TEST(callers_share_a_pool_and_each_task_runs_once),
          TEST(others_take_the_tasks_of_a_thread_that_is_held_up),
          TEST(work_that_gives_up_leaves_no_task_for_the_next),
          TEST(results_do_not_depend_on_who_takes_a_task))
