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

/* The end of its message that says what to do about it; empty if there is none. */
const char *tl_error_advice(const tl_error *error);

typedef enum { TL_RENDER_TEXT = 0, TL_RENDER_JSON = 1 } tl_render_style;

/* Settings. Whatever takes a tl_config copies it, and takes NULL for the defaults. */

typedef struct tl_config tl_config;

tl_status tl_config_create(tl_config **config, tl_error *error);
void tl_config_destroy(tl_config *config);

/* Names and values are those of the command's flags, as in ("iterations", "20"). A switch takes
 * "true" or "false". A setting that is refused changes nothing.
 *
 *   the program  name, domains, input, shapes, strategy, dtype, seed, grad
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

/* The file that the program's text came from. Data files that it names are looked for beside it. */
tl_status tl_config_set_path(tl_config *config, const char *path, tl_error *error);

/* Promises to bind an array of that shape to an input. The program takes its sizes from the shape,
 * even in place of those that it declares. */
tl_status tl_config_set_input(tl_config *config, const char *name, int rank, const int64_t *shape,
                              tl_error *error);

/* Likewise for complex cells. */
tl_status tl_config_set_complex_input(tl_config *config, const char *name, int rank,
                                      const int64_t *shape, tl_error *error);

/* Likewise for tl_compiled_bind_sparse. The plan is made for about `listed` cells, and is right for
 * any number. Unless it has values, every listed cell must be 1. */
tl_status tl_config_set_sparse_input(tl_config *config, const char *name, int rank,
                                     const int64_t *shape, int64_t listed, int has_values,
                                     tl_error *error);

/* Programs */

typedef struct tl_compiled tl_compiled;

/* A complex cell is its real part and then its imaginary part. */
typedef enum { TL_FLOAT32, TL_FLOAT64, TL_INT64, TL_COMPLEX64, TL_COMPLEX128 } tl_element_type;

/* An input or an output: dense and row-major. It lasts as long as its program. The library has no
 * array of its own for an input that lists its cells, or for a result too large to be dense. */
typedef struct {
    const char *name;
    int rank;
    const int64_t *shape;
    int64_t cells;    /* INT64_MAX if there are more than 2^53 */
    size_t cell_size; /* sizeof(double) under the type f64, else sizeof(float); unless is_whole or
                         complex */
    void *data;       /* the bound buffer, or after a run the library's own; else NULL */
    int is_look_up;   /* an input whose values are positions, as `token` in `E[token[p], d]` */
    int is_whole;     /* `data` holds signed integers: it was bound so, or floats cannot hold it */

    tl_element_type type; /* that kernels take */
    int is_stated;   /* an input whose values the program or a file gives: they are not random */
    int is_relation; /* an input whose cells must be 0 or 1 */
    int is_sparse;   /* an input stored as a list, or an output that is 0 where such have no cell */
    double background;      /* of a list: what the cells that are not listed hold */
    int64_t position_limit; /* of a look-up: a position from here on is outside an axis */

    /* After a run, of an output that has no `data`: as in tl_compiled_bind_sparse. */
    int64_t listed;
    const int32_t *positions;
    const void *values;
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

/* Likewise for an array of the program's, with cells of its `type` that lie any number of bytes
 * apart along each axis. NULL strides are row-major. An aligned row-major buffer is used in place,
 * and any other is copied in each run. */
tl_status tl_compiled_bind_strided(tl_compiled *program, const tl_array *array, void *data,
                                   const int64_t *strides, tl_error *error);

/* Gives a sparse input a list of the cells that differ from its background, in row-major order.
 * `positions` has those of all the cells on the first axis, then on the second, and so on. `values`
 * are of the input's type, or NULL if each is 1. Every run reads and checks the list afresh. */
tl_status tl_compiled_bind_sparse(tl_compiled *program, const tl_array *input, int64_t count,
                                  const int32_t *positions, const void *values, tl_error *error);

/* From the next run on, gives a sparse output as such a list, in place of a buffer. */
tl_status tl_compiled_keep_sparse(tl_compiled *program, const tl_array *output, tl_error *error);

/* Optimizes and generates code, as the first run otherwise does. Outputs that are too large to be
 * dense get lists, and their `positions` are no longer NULL. `working_bytes`, which may be NULL,
 * gets about how much memory the program will hold besides its inputs and outputs. */
tl_status tl_compiled_prepare(tl_compiled *program, double *working_bytes, tl_error *error);

/* Computes the outputs from what the inputs hold now. */
tl_status tl_compiled_run(tl_compiled *program, tl_error *error);

/* Makes the program's current call, or else its next, end soon with TL_INTERRUPTED. It can be run
 * again afterwards. Another thread or a signal handler may call this. */
void tl_compiled_interrupt(tl_compiled *program);

/* Gets a cell's position on each axis, and its value. It returns 0 to go on, or else to stop. */
typedef int tl_cell_fn(const int64_t *positions, double value, void *argument);

/* After a run, shows `visit` each cell of an output that differs from the background, in row-major
 * order. The background is 0, unless another value fills a result too large to be dense. Either
 * pointer may be NULL. A complex cell is shown as two, with one more position: 0 for its real part.
 */
tl_status tl_compiled_list_output(const tl_compiled *program, int number, double *background,
                                  tl_cell_fn *visit, void *argument, tl_error *error);

/* The name of a position on an output's axis, or NULL if it has none. */
const char *tl_compiled_member(const tl_compiled *program, int output, int axis, int64_t position);

/* The cache of machine code, which all programs share. The Benchmarker never uses it. */

/* Its folder, and the most that it keeps there; with 0 it is in memory alone. NULL and -1 stand for
 * what TLBENCH_CACHE_DIR and TLBENCH_CACHE_SIZE say. */
tl_status tl_code_cache_set(const char *folder, int64_t max_bytes, tl_error *error);
void tl_code_cache_clear(int on_disk_too);

/* Where this process's pieces of code have come from. A program has one piece or a few. */
void tl_code_cache_count(int64_t *from_memory, int64_t *from_disk, int64_t *generated);

/* The contraction order, for those who contract by other means */

typedef struct {
    int factor_count, index_count;
    const int *ranks;       /* of each factor, and then of the result */
    const int *indices;     /* the numbers of the indices of each of those, one after another */
    const int64_t *extents; /* of each index */
    double max_cells;       /* an intermediate larger than this is avoided at any cost; or 0 */
} tl_contraction;

/* Writes factor_count - 1 pairs of numbers. Factors are numbered from 0, and the result of pair i
 * is number factor_count + i. It reads level, search-time, objective, threads, backend and dtype.
 */
tl_status tl_find_order(const tl_contraction *product, tl_config *config, int *steps,
                        tl_error *error);

/* As tl_compiled_interrupt, for tl_find_order. */
void tl_config_interrupt(tl_config *config);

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

void tl_bench_interrupt(tl_bench *bench); /* as tl_compiled_interrupt */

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

/* A Benchmarker whose execution ranks functions as `tlbench compare` ranks variants, against the
 * first, whose times it gives. `iterations` counts rounds, and is `auto` unless it is set. */
tl_status tl_bench_create_comparison(const char *name, const tl_config *config, tl_bench **bench,
                                     tl_error *error);

/* `difference` is that of its result from the first function's, over the largest value; NaN if it
 * is not known. It is reported as agreeing if that is at most `tolerance`. */
tl_status tl_bench_add_function(tl_bench *bench, const char *name, tl_bench_fn *function,
                                void *argument, double difference, double tolerance,
                                tl_error *error);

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
