/* tlbench as a library: compile a program, run it on your own buffers, and time it.
 *
 * A call that can fail returns a tl_status and, unless `error` is NULL, says why there. The library
 * never prints or exits, and reads and writes numbers the same way in every locale. Threads may use
 * it at once, each with its own objects. Each `destroy` accepts NULL.
 *
 * Later versions may add functions and settings, and add fields at the end of the structs that the
 * library hands out by pointer. Nothing that is here will change. */
#ifndef TLBENCH_TLBENCH_H
#define TLBENCH_TLBENCH_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "tlbench/status.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The library's version, as "MAJOR.MINOR.PATCH". */
const char *tl_version(void);

typedef struct {
    char message[2048];
    int line, column; /* in the program's text, from 1; 0 if the error is not there */
} tl_error;

typedef enum { TL_RENDER_TEXT = 0, TL_RENDER_JSON = 1 } tl_render_style;

/* Settings. Whatever takes a tl_config copies it, and takes NULL for the defaults. */

typedef struct tl_config tl_config;

tl_status tl_config_create(tl_config **config, tl_error *error);
void tl_config_destroy(tl_config *config);

/* Names and values are those of the command's flags, as in ("iterations", "20"). A switch takes
 * "true" or "false". A setting that is refused changes nothing.
 *
 *   the program  name, domains, input, shapes, strategy, dtype, seed
 *   its tables   header, delimiter, decimal, skip-lines, columns, layout, numbers
 *   running it   level, passes, search-time, objective, backend, threads, cpu, memory-limit,
 *                max-rounds
 *   timing it    iterations, warmup, batch, max-time, contexts, cold, profile, no-verify,
 *                require-verified, no-roofline (true unless it is set), verbose, quiet
 */
tl_status tl_config_set(tl_config *config, const char *name, const char *value, tl_error *error);

/* Gets notes, and under `verbose` each sample, as lines with no newline. `quiet` silences it. */
typedef void tl_log_fn(const char *line, void *argument);
void tl_config_set_log(tl_config *config, tl_log_fn *log, void *argument);

/* Programs */

typedef struct tl_compiled tl_compiled;

/* An input or an output: dense and row-major. It lasts as long as its program. The library has no
 * array of its own for an input that lists its cells, or for a result too large to be dense. */
typedef struct {
    const char *name;
    int rank;
    const int64_t *shape;
    int64_t cells;    /* INT64_MAX if there are more than 2^53 */
    size_t cell_size; /* sizeof(double) under the type f64, else sizeof(float); unless is_whole */
    void *data;       /* the bound buffer, or after a run the library's own; else NULL */
    int is_look_up;   /* an input whose values are positions, as `token` in `E[token[p], d]` */
    int is_whole;     /* `data` holds signed integers: it was bound so, or floats cannot hold it */
} tl_array;

/* The text is in the .tl language, or in NumPy's einsum notation if `shapes` is set. */
tl_status tl_compile(const char *text, const tl_config *config, tl_compiled **program,
                     tl_error *error);
void tl_compiled_destroy(tl_compiled *program);

/* Number them from 0; past the last one they give NULL. */
const tl_array *tl_compiled_input(const tl_compiled *program, int number);
const tl_array *tl_compiled_output(const tl_compiled *program, int number);

/* Uses the caller's buffer for the input or output of that name, from the next run on. It must have
 * exactly the array's size. An input that is not bound has the values that the program gives it. */
tl_status tl_compiled_bind(tl_compiled *program, const char *name, void *data, size_t bytes,
                           tl_error *error);

/* Likewise for a look-up, with int64_t or int32_t cells; `bytes` says which. The first are used in
 * place. The second, like reals, are converted in each run. A position outside its axis reads 0. */
tl_status tl_compiled_bind_whole(tl_compiled *program, const char *name, void *data, size_t bytes,
                                 tl_error *error);

/* Computes the outputs from what the inputs hold now. The first run optimizes and generates code.
 */
tl_status tl_compiled_run(tl_compiled *program, tl_error *error);

/* Gets a cell's position on each axis, and its value. It returns 0 to go on, or else to stop. */
typedef int tl_cell_fn(const int64_t *positions, double value, void *argument);

/* After a run, shows `visit` each cell of an output that differs from the background, in row-major
 * order. The background is 0, unless another value fills a result too large to be dense. Either
 * pointer may be NULL. */
tl_status tl_compiled_list_output(const tl_compiled *program, int number, double *background,
                                  tl_cell_fn *visit, void *argument, tl_error *error);

/* The name of a position on an output's axis, or NULL if it has none. */
const char *tl_compiled_member(const tl_compiled *program, int output, int axis, int64_t position);

/* The Benchmarker */

typedef struct tl_bench tl_bench;

/* One phase's samples, in seconds. They last until that phase is timed again. */
typedef struct {
    int count;
    const double *seconds; /* in the order they were taken */
    double median, mean, std_dev, min, max;
    double median_low, median_high; /* its 95% interval; NaN for fewer than six samples */
    int outliers;
} tl_times;

/* Times a program with its settings, on the inputs that are bound now. The program and those
 * buffers must outlast the Benchmarker. */
tl_status tl_bench_create(tl_compiled *program, tl_bench **bench, tl_error *error);
void tl_bench_destroy(tl_bench *bench);

/* Each samples one phase, in any order. `times` may be NULL. */
tl_status tl_bench_compilation(tl_bench *bench, const tl_times **times, tl_error *error);
tl_status tl_bench_optimization(tl_bench *bench, const tl_times **times, tl_error *error);
tl_status tl_bench_codegen(tl_bench *bench, const tl_times **times, tl_error *error);

/* A program's result is then verified: TL_ERR_VERIFY if it is wrong, or under `require-verified`
 * if it could not be checked. */
tl_status tl_bench_execution(tl_bench *bench, const tl_times **times, tl_error *error);

/* What has been timed so far, as the command prints it. */
tl_status tl_bench_render(const tl_bench *bench, tl_render_style style, FILE *out, tl_error *error);

/* Timing your own function */

typedef struct {
    const char *backend; /* "cpu", "cuda", ... */
    int device;
    void *stream; /* on a GPU, the CUstream to put the work on; its CUcontext is current */
    int context, context_count; /* this one, among those that run together */
    int threads;                /* the CPUs that this context has to itself */
    int64_t iteration;          /* counts this context's calls from 0, warm-up included */
} tl_invocation;

/* With several contexts it is called from a thread for each, at once. Any other status than TL_OK
 * ends the benchmark with that status. */
typedef tl_status tl_bench_fn(const tl_invocation *invocation, void *argument);

/* A Benchmarker whose only phase is execution. Its id is `NAME/input_id:INPUT_ID`, or the name
 * alone if `input_id` is NULL. */
tl_status tl_bench_create_function(const char *name, const char *input_id, tl_bench_fn *function,
                                   void *argument, const tl_config *config, tl_bench **bench,
                                   tl_error *error);

/* What one call of the function does on one context, for its rates; 0 if not known. */
void tl_bench_set_throughput(tl_bench *bench, double elements, double bytes, double operations);

/* Speed against error, for products of an m x k and a k x n matrix */

typedef struct tl_precision_report tl_precision_report;

tl_status tl_precision_report_create(tl_precision_report **report, tl_error *error);
void tl_precision_report_destroy(tl_precision_report *report);

/* Adds a result of your own. `relative_error` is the largest difference from the product in f64,
 * over that product's largest value. */
tl_status tl_precision_report_add(tl_precision_report *report, int64_t m, int64_t n, int64_t k,
                                  const char *device, const char *dtype, double seconds,
                                  double relative_error, tl_error *error);

/* Times and verifies that product in every type of the configured back end, and adds the results.
 */
tl_status tl_precision_report_measure(tl_precision_report *report, int64_t m, int64_t n, int64_t k,
                                      const tl_config *config, tl_error *error);

/* The name of the fastest type for that size whose error is at most `max_error`, or NULL. */
const char *tl_precision_report_best(const tl_precision_report *report, int64_t m, int64_t n,
                                     int64_t k, double max_error);

tl_status tl_precision_report_render(const tl_precision_report *report, double max_error,
                                     tl_render_style style, FILE *out, tl_error *error);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
