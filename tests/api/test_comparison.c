/* Comparisons of a caller's functions. */
#include <pthread.h>
#include <stdatomic.h>

#include "support/clock.h"
#include "tests/api/helpers.h"

/* A library whose thread spins for a while after the call has returned. */
static struct {
    pthread_t thread;
    bool has_thread;
    atomic_bool is_spinning;
    _Atomic double end;
    int64_t calls, disturbed;
} library;

static void *spin(void *unused)
{
    while (tl_now() < library.end)
        continue;
    library.is_spinning = false;
    return unused;
}

static tl_status leave_spinning(const tl_invocation *call, void *argument)
{
    (void)argument;
    CHECK(call->iteration == library.calls++);
    library.end = 0;
    if (library.has_thread)
        pthread_join(library.thread, NULL);
    library.end = tl_now() + 0.03;
    library.is_spinning = true;
    library.has_thread = pthread_create(&library.thread, NULL, spin, NULL) == 0;
    return TL_OK;
}

static tl_status look_for_spinning(const tl_invocation *call, void *argument)
{
    (void)call, (void)argument;
    library.disturbed += library.is_spinning;
    return TL_OK;
}

static void no_function_runs_while_anothers_threads_spin(void)
{
    tl_error error;
    tl_bench *bench;
    const tl_times *times;
    tl_config *config = CONFIG("iterations", "4", "batch", "1", "warmup", "0");
    MUST(tl_bench_create_comparison("pair", config, &bench, &error));
    MUST(tl_bench_add_function(bench, "spins", leave_spinning, NULL, 0, 0, &error));
    CHECK(tl_bench_execution(bench, NULL, &error) == TL_ERR_INPUT);
    CHECK(tl_bench_add_function(bench, "spins", leave_spinning, NULL, 0, 0, &error) != TL_OK);
    MUST(tl_bench_add_function(bench, "looks", look_for_spinning, NULL, 0.5, 0.1, &error));
    MUST(tl_bench_execution(bench, &times, &error));
    CHECK(times->count == 4 && library.calls > 4 && library.disturbed == 0);
    char *text = render(bench, TL_RENDER_TEXT);
    CHECK_CONTAINS(text, "4 interleaved rounds; the results do not agree");
    free(text);
    pthread_join(library.thread, NULL);
    tl_bench_destroy(bench);
    tl_config_destroy(config);
}

TEST_MAIN(TEST(no_function_runs_while_anothers_threads_spin))
