/* What every kind of result is made of.
 *
 * A result is plain data in an arena, and its members have the names and the units of its JSON
 * (docs/schema.json). What is unknown, or missing from a file, is NaN, TL_UNKNOWN, an empty text or
 * list, or a NULL pointer. A text is never NULL. */
#pragma once

#include <math.h>

#include "driver/optimized.h"
#include "driver/rounds.h"
#include "support/text.h"
#include "verify/verify.h"

enum { TL_UNKNOWN = -1 }; /* of a whole number */

typedef enum { TL_UNANSWERED, TL_NO, TL_YES } tl_answer;

typedef TL_LIST(double) tl_numbers;
typedef TL_LIST(int64_t) tl_wholes;

typedef struct {
    double low, high;
} tl_interval;

#define TL_NO_INTERVAL ((tl_interval){NAN, NAN})

static inline bool tl_interval_is_known(tl_interval interval)
{
    return !isnan(interval.low) && !isnan(interval.high);
}

/* Samples of a time, and their statistics. */
typedef struct {
    int64_t iterations;
    double mean_ms, std_dev_ms, min_ms, max_ms;
    tl_numbers times_ms;
    double median_ms;
    tl_interval ci95_ms; /* of the median */
    int64_t outliers;
} tl_summary;

static inline double tl_median_ms(const tl_summary *summary)
{
    return summary ? summary->median_ms : NAN;
}

typedef struct {
    const char *name;
    double median_ms;
    bool changed;
    int64_t nodes_before, nodes_after;
    double flops_before, flops_after;
} tl_pass_effect;

typedef struct {
    tl_summary times;
    TL_LIST(tl_pass_effect) passes;
} tl_optimization;

static inline double tl_optimization_ms(const tl_optimization *optimization)
{
    return optimization ? optimization->times.median_ms : NAN;
}

typedef struct {
    tl_summary times;
    const char *name;
    const char *host, *device; /* of a rank */
    int64_t threads;           /* likewise */
} tl_context_times;

/* Other work on the machine, during the samples. */
typedef struct {
    bool busy;
    int64_t involuntary_switches;
    double switches_per_s;
    double stolen_fraction; /* of the CPUs' time, by a hypervisor */
} tl_machine_load;

/* For one run, over all threads. */
typedef struct {
    double cycles, instructions, cache_misses;
} tl_counters;

typedef struct {
    tl_summary times;
    int64_t batch;
    int64_t setups; /* fresh executables and buffers that the samples are spread over */
    const tl_machine_load *load;
    const tl_counters *counters;
    double gflops, gbytes_per_s, elements_per_s, roofline_fraction;
    TL_LIST(tl_context_times) contexts;
} tl_execution;

/* The execution, or one whose every member is unknown if it is NULL. */
const tl_execution *tl_execution_or_blank(const tl_execution *execution);

typedef TL_LIST(tl_fixpoint_rounds) tl_fixpoints;

tl_fixpoints tl_describe_rounds(tl_arena *arena, const tl_rounds *rounds);

/* A tl_verification, as it is reported. */
typedef struct {
    tl_answer ok;
    const char *method;
    int64_t cells, second_run_cells, step_cells;
    double max_error, tolerance;
    const char *mismatch; /* the wrong cell */
    const char *reason;   /* why a check that was made could not tell */
} tl_check_result;

tl_check_result tl_describe_verification(tl_arena *arena, const tl_verification *verification);

/* The check passed, and it compared something. */
bool tl_is_verified(const tl_check_result *check);

typedef struct {
    const char *tlbench, *build, *llvm, *blas, *blas_kernel, *cpu;
    int64_t threads, cpus; /* those used, and the machine's */
    const char *cpu_target, *host, *os;
} tl_environment;

/* From complete settings. */
const tl_environment *tl_describe_environment(tl_arena *arena, const tl_settings *settings,
                                              const tl_host *host);

/* What every document about a program starts with. */
typedef struct {
    const char *id, *name;
    tl_sizes sizes;
    const char *dtype, *strategy;
    int64_t seed;
    const char *equations; /* of a short program only */
    tl_texts notes;
    const tl_environment *environment;
} tl_heading;

/* Of an open program. */
tl_status tl_describe_program(tl_arena *arena, const tl_program *program, tl_heading *heading,
                              tl_diag *diag);

/* NAME/input_id:i=64,j=64 */
tl_status tl_program_id(tl_arena *arena, const tl_program *program, const char **id, tl_diag *diag);

typedef struct {
    double flops, bytes, peak_bytes;
    double log2_multiply_adds, log2_largest_tensor; /* only an explanation reports these */
    bool estimated; /* the work depends on the values, and sparse results are not in the peak */
} tl_cost_summary;

const tl_cost_summary *tl_describe_cost(tl_arena *arena, const tl_cost *cost);

/* A pipeline, and the cost of the graph that it made. */
typedef struct {
    const char *level;
    tl_texts passes;
    const tl_cost_summary *cost;
} tl_plan_summary;

tl_plan_summary tl_describe_plan(tl_arena *arena, const tl_optimized *optimized);

/* A back end that could not be used. */
typedef struct {
    const char *name, *reason;
} tl_skip;

typedef TL_LIST(tl_skip) tl_skips;
