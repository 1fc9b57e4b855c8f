/* cc embed.c $(pkg-config --cflags --libs tlbench) */
#include <stdio.h>
#include <tlbench/tlbench.h>

int main(void)
{
    float a[2][2] = {{1, 2}, {3, 4}}, x[2] = {10, 1}, y[2];
    tl_compiled *program = NULL;
    tl_bench *bench = NULL;
    const tl_times *times;
    tl_error error;

    int failed = tl_compile("index i, j : 2\n y[i] = A[i, j] x[j]", NULL, &program, &error) ||
                 tl_compiled_bind(program, "A", a, sizeof a, &error) ||
                 tl_compiled_bind(program, "x", x, sizeof x, &error) ||
                 tl_compiled_bind(program, "y", y, sizeof y, &error) ||
                 tl_compiled_run(program, &error) || tl_bench_create(program, &bench, &error) ||
                 tl_bench_execution(bench, &times, &error);
    if (failed)
        fprintf(stderr, "error: %s\n", error.message);
    else
        printf("y = [%g, %g] in %.0f ns\n", y[0], y[1], times->median * 1e9);

    tl_bench_destroy(bench);
    tl_compiled_destroy(program);
    return failed;
}
