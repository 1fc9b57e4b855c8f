/* Times a caller's own function, on one context or on several at once. */
#pragma once

#include "bench/statistics.h"
#include "results/result.h"

typedef struct {
    tl_context *context; /* a GPU's has the stream to put work on */
    int device;
    int number, count; /* this context among those that run together */
    int threads;       /* CPUs for it; among several contexts, the thread is kept on its own */
    int64_t iteration; /* counts this context's calls from 0, warm-up included */
} tl_call;

typedef tl_status tl_timed_fn(const tl_call *call, void *argument, tl_diag *diag);

typedef struct {
    const char *name, *input_id; /* the id is `name/input_id:X`, or the name alone */
    tl_timed_fn *run;
    void *argument;
    double elements, bytes, flops; /* of one call on one context; 0 if not known */
} tl_timed_function;

/* Times a batch of calls by the engine's clock. The engine gives `first` its context, device and
 * threads. */
tl_status tl_time_calls(tl_engine *engine, const tl_timed_function *function, tl_call first,
                        int batch, double *seconds, tl_diag *diag);

/* From complete settings, under the arena's guard. `input_id` may be NULL. */
tl_heading tl_describe_function(tl_arena *arena, const char *name, const char *input_id,
                                const tl_settings *settings, const tl_host *host);

/* Reads the settings' back ends (default: cpu alone), contexts, threads, timing and monitor. The
 * result is like tl_benchmark's, with nothing but execution. `samples`, unless it is NULL, gets
 * those of the first back end, for the caller to free. */
tl_status tl_benchmark_function(const tl_settings *settings, const tl_timed_function *function,
                                tl_arena *arena, tl_result **result, tl_samples *samples,
                                tl_diag *diag);
