/* Nothing leaks or grows, and a failed allocation is an error. The linker sends the library's own
 * allocations through the functions here. */
#include <malloc.h>
#include <string.h>

#include "tests/api/helpers.h"

#define PROGRAM                                                                                    \
    "index i, j, k : 5\nH[i, k] = relu(A[i, j] B[j, k])\nFORALL i. EXISTS k. H[i, k] > 0.5"

/* Only the test's own thread fails, so that the count is the same every time. */
static _Thread_local long allocations_left = -1;

static _Atomic long allocations; /* on any thread */

static bool is_refused(void)
{
    allocations++;
    if (allocations_left < 0)
        return false;
    return allocations_left-- == 0;
}

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): the linker's names
#define WRAP(name, parameters, arguments)                                                          \
    void *__real_##name parameters, *__wrap_##name parameters;                                     \
    void *__wrap_##name parameters                                                                 \
    {                                                                                              \
        return is_refused() ? NULL : __real_##name arguments;                                      \
    }

WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *old, size_t size), (old, size))
WRAP(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)

typedef struct {
    tl_config *config;
    tl_compiled *program;
    tl_bench *bench;
} objects;

static tl_status use_everything(objects *made, const char *backend, tl_error *error)
{
    TL_TRY(tl_config_create(&made->config, error));
    TL_TRY(tl_config_set(made->config, "backend", backend, error));
    TL_TRY(tl_config_set(made->config, "iterations", "1", error));
    TL_TRY(tl_config_set(made->config, "warmup", "0", error));
    TL_TRY(tl_config_set(made->config, "batch", "1", error));
    TL_TRY(tl_compile(MATVEC, made->config, &made->program, error));
    if (strcmp(backend, "cpu") == 0) /* generating code for each failure is slow enough */
        return tl_compiled_run(made->program, error);
    TL_TRY(tl_bench_create(made->program, &made->bench, error));
    return tl_bench_execution(made->bench, NULL, error);
}

static void fail_each_allocation(const char *backend)
{
    long failures = 0;
    for (bool has_failed = true; has_failed; failures++) {
        tl_error error;
        objects made = {0};
        allocations_left = failures;
        tl_status status = use_everything(&made, backend, &error);
        has_failed = allocations_left < 0;
        allocations_left = -1;
        CHECK(has_failed || status == TL_OK);
        if (status != TL_OK)
            CHECK_CONTAINS(error.message, "memory");
        tl_bench_destroy(made.bench);
        tl_compiled_destroy(made.program);
        tl_config_destroy(made.config);
    }
    CHECK(failures > 20);
}

static void a_failed_allocation_is_an_error(void)
{
    fail_each_allocation("cpu");
    fail_each_allocation("reference");
}

/* Under AddressSanitizer this is always 0, and the leak check does the work. */
static size_t bytes_in_use(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static void compiling_does_not_grow(void)
{
    size_t before = 0;
    for (int i = 0; i < 10100; i++) {
        before = i == 100 ? bytes_in_use() : before;
        tl_compiled *program;
        bool is_valid = i % 10 != 0;
        tl_status status = tl_compile(is_valid ? PROGRAM : PROGRAM " +", NULL, &program, NULL);
        CHECK((status == TL_OK) == is_valid);
        tl_compiled_destroy(program);
    }
    CHECK(bytes_in_use() < before + 10000);
}

static void a_run_with_new_buffers_allocates_nothing(void)
{
    tl_error error;
    float x[2][2] = {{1, 3}, {6, 2}}, y[2][2];
    tl_compiled *program = compile_with("index i, j : 2\ny[i] = x[i] / SUM j. x[j]", NULL);
    long before = 0;
    for (int i = 0; i < 10; i++) {
        before = i == 1 ? allocations : before;
        MUST(tl_compiled_bind(program, "x", x[i % 2], sizeof *x, &error));
        MUST(tl_compiled_bind(program, "y", y[i % 2], sizeof *y, &error));
        MUST(tl_compiled_run(program, &error));
    }
    CHECK(before > 0 && allocations == before);
    CHECK(y[0][0] == 0.25F && y[1][0] == 0.75F);
    tl_compiled_destroy(program);
}

TEST_MAIN(TEST(a_run_with_new_buffers_allocates_nothing), TEST(a_failed_allocation_is_an_error),
          TEST(compiling_does_not_grow))
