/* Measures those constants of ir/machine.c and backends/cpu/schedule/core_model.c that can be timed
 * one by one, on one core: by small loops, and by programs on the CPU's own back ends. */
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "backends/cpu/schedule/target.h"
#include "driver/runner.h"
#include "driver/tensors.h"
#include "support/clock.h"

#define SECONDS_EACH 0.3 /* of trials, of which the fastest counts */

enum {
    TURNS = 1 << 14, /* of a small loop, each of 16 operations */
    PEAK_TRIALS = 5,
    GATHER_STRIDE = 9, /* cells: too far for shuffles, and no power of two */
    SMALL_STEPS = 64,
    PRODUCT_SIDE = 768,
};

#define FOUR_TIMES(work) work work work work
#define SIXTEEN_TIMES(work) FOUR_TIMES(FOUR_TIMES(work))

static void require(tl_status status, const tl_diag *diag)
{
    if (status == TL_OK)
        return;
    fprintf(stderr, "error: %s\n", diag->text);
    exit(EXIT_FAILURE);
}

/* Small loops */

typedef struct {
    const volatile float *cells;
    size_t count; /* a power of two */
} walk;

/* Each addition waits for the one before, and takes one cycle on any CPU. */
static void add_integers(const walk *w)
{
    size_t sum = 0, term = w->count;
    for (int turn = 0; turn < TURNS; turn++) {
        SIXTEEN_TIMES(sum += term; __asm__ volatile("" : "+r"(sum), "+r"(term));)
    }
}

static void multiply_and_add(const walk *w)
{
    float value = w->cells[0], factor = w->cells[1];
    for (int turn = 0; turn < TURNS; turn++) {
        SIXTEEN_TIMES(value = value * factor + factor;)
    }
    volatile float kept = value;
    (void)kept;
}

static inline void load_scalars(const walk *w, size_t stride)
{
    const volatile float *cells = w->cells;
    for (size_t turn = 0, last = w->count - 1; turn < TURNS; turn++) {
        const volatile float *cell = cells + (turn * 16 * stride & last);
        SIXTEEN_TIMES((void)*cell; cell += stride;)
    }
}

static void load_neighbours(const walk *w)
{
    load_scalars(w, 1);
}

static void load_one_of_each_line(const walk *w)
{
    load_scalars(w, TL_CACHE_LINE / sizeof(float));
}

/* For one operation, with that many bytes to load from. */
static double time_loop(void (*loop)(const walk *), int64_t bytes)
{
    size_t count = (size_t)exp2(floor(log2((double)bytes / sizeof(float))));
    float *cells = malloc(count * sizeof *cells);
    if (!cells)
        abort();
    for (size_t i = 0; i < count; i++)
        cells[i] = 0.5F;
    double best = INFINITY;
    for (double end = tl_now() + SECONDS_EACH; tl_now() < end;) {
        double start = tl_now();
        loop(&(walk){cells, count});
        best = fmin(best, tl_now() - start);
    }
    free(cells);
    return best / (16 * TURNS);
}

/* Programs */

static double time_runs(const tl_executable *executable)
{
    tl_diag diag;
    double best = INFINITY, seconds;
    for (double end = tl_now() + SECONDS_EACH; tl_now() < end;) {
        int repeats = (int)fmax(1, 1e-4 / best); /* so that the clock's own cost does not matter */
        require(tl_executable_run(executable, repeats, &seconds, &diag), &diag);
        best = fmin(best, seconds / repeats);
    }
    return best;
}

/* For one run of it as it is written, on one thread. */
__attribute__((format(printf, 2, 3))) static double time_program(const char *backend,
                                                                 const char *format, ...)
{
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    tl_settings settings = {.source = {.name = "core", .text = text, .length = strlen(text)},
                            .passes = "none",
                            .threads = 1};
    tl_runner r;
    tl_diag diag;
    require(tl_targets_add(&settings.backends, backend, &diag), &diag);
    require(tl_runner_open(&r, &settings, &diag), &diag);
    require(tl_runner_build(&r, &diag), &diag);
    require(tl_program_load_inputs(&r.program, &diag), &diag);
    require(tl_tensors_alloc(&r.outputs, &r.optimized.graph->outputs, &diag), &diag);
    require(tl_executable_bind(&r.executable, &r.program.inputs.tensors, &r.outputs, &diag), &diag);
    double seconds = time_runs(&r.executable);
    tl_runner_close(&r);
    return seconds;
}

static double time_small_step(void)
{
    char steps[SMALL_STEPS * 32] = "";
    for (int i = 0; i < SMALL_STEPS; i++)
        snprintf(strchr(steps, '\0'), 32, "x%d[i] = -x%d[i]\n", i + 1, i);
    return time_program("cpu", "index i : 16\n%s", steps) / SMALL_STEPS;
}

static tl_cpu_peaks measure_peaks(void)
{
    tl_cpu_peaks best = {0}, peaks;
    tl_diag diag;
    for (int i = 0; i < PEAK_TRIALS; i++) {
        require(tl_cpu_measure_peaks(&(tl_context_options){.threads = 1}, &peaks, &diag), &diag);
        best.f32_flops = fmax(best.f32_flops, peaks.f32_flops);
        best.bytes_per_second = fmax(best.bytes_per_second, peaks.bytes_per_second);
        best.cache_bytes_per_second =
            fmax(best.cache_bytes_per_second, peaks.cache_bytes_per_second);
    }
    return best;
}

/* The tables */

typedef struct {
    tl_host host;
    tl_cpu_target target;
    tl_cpu_peaks peaks;
    double cycle; /* in seconds */
} cpu;

#define SHOW(table, member, value) show(#member, value, (table)->member)

static void show(const char *member, double value, double present)
{
    char line[80];
    snprintf(line, sizeof line, ".%s = %.3g,", member, value);
    printf("    %-40s /* now %.3g */\n", line, present);
}

static void show_machine(const cpu *c)
{
    const tl_machine *now = &tl_nominal_core;
    printf("\n/* tl_nominal_core, in ir/machine.c */\n");
    SHOW(now, operations_per_second, c->peaks.f32_flops);
    SHOW(now, bytes_per_second, c->peaks.bytes_per_second);
    SHOW(now, cache_speedup, c->peaks.cache_bytes_per_second / c->peaks.bytes_per_second);
    SHOW(now, step_seconds, time_small_step());
}

/* A pack is an elementwise step. Both ends of these copies take half of L2 together. */
static void show_packing(const cpu *c, double lanes)
{
    const tl_core_model *now = c->target.core;
    int cells = (int)(c->host.l2_bytes / 2 / (int)sizeof(float));
    int side = (int)sqrt(cells / 2.0) / 32 * 32 + 16; /* rows of whole lines, that do not collide */
    int rows = cells / (GATHER_STRIDE + 1);
    double plain = time_program("cpu", "index i, j : %d\nY[i, j] = X[i, j]", side);
    double transposed = time_program("cpu", "index i, j : %d\nY[i, j] = X[j, i]", side);
    double gathered = time_program(
        "cpu", "index i : %d; index j : %d\ninput X[i, j]\ny[i] = X[i, 0]", rows, GATHER_STRIDE);
    SHOW(now, gathered_lane, gathered / c->cycle / rows);
    SHOW(now, packed_plain, plain / c->cycle / (side * side) * lanes);
    SHOW(now, packed_transposed, transposed / c->cycle / (side * side) * lanes);
    SHOW(now, packed_gathered, gathered / c->cycle / rows * lanes);
}

static void show_other_ways(const cpu *c, double peak_flops)
{
    const tl_core_model *now = c->target.core;
    int side = (int)pow((double)c->host.l3_bytes / sizeof(float), 0.25) | 1;
    double product =
        time_program("blas", "index i, j, k : %d\nC[i, k] = A[i, j] B[j, k]", PRODUCT_SIDE);
    double copy = time_program("cpu", "index a, b, c, d : %d\nY[a, b, c, d] = X[c, a, d, b]", side);
    SHOW(now, blas_efficiency, 2 * pow(PRODUCT_SIDE, 3) / product / peak_flops);
    SHOW(now, copy_cycles, copy / c->cycle / pow(side, 4));
}

static void show_core(const cpu *c)
{
    const tl_core_model *now = c->target.core;
    const tl_cpu_peaks *peaks = &c->peaks;
    double lanes = c->target.vector_bytes / (double)sizeof(float);
    double unit_flops = lanes * (c->target.has_fma ? 2 : 1) / c->cycle;
    double units = round(peaks->f32_flops / unit_flops);
    printf("\n/* tl_x86_core, in backends/cpu/schedule/core_model.c */\n");
    SHOW(now, vector_operations_per_cycle, units);
    SHOW(now, result_cycles, time_loop(multiply_and_add, TL_PAGE) / c->cycle);
    SHOW(now, scalar_load, time_loop(load_neighbours, TL_PAGE) / c->cycle);
    SHOW(now, far_scalar_load, time_loop(load_one_of_each_line, c->host.l2_bytes / 2) / c->cycle);
    SHOW(now, vector_load, c->target.vector_bytes / (peaks->cache_bytes_per_second * c->cycle));
    show_packing(c, lanes);
    SHOW(now, memory_bytes_per_cycle, peaks->bytes_per_second * c->cycle);
    SHOW(now, cache_speedup, peaks->cache_bytes_per_second / peaks->bytes_per_second);
    show_other_ways(c, units * unit_flops);
}

int main(void)
{
    static cpu c;
    tl_diag diag;
    tl_host_describe(&c.host);
    require(tl_cpu_target_find(NULL, &c.target, &diag), &diag);
    c.peaks = measure_peaks();
    c.cycle = time_loop(add_integers, TL_PAGE);
    printf("/* One core of %s (%s), at %.2f GHz, with vectors of %d bytes */\n", c.host.model,
           c.target.name, 1e-9 / c.cycle, c.target.vector_bytes);
    show_machine(&c);
    show_core(&c);
    return EXIT_SUCCESS;
}
