/* Several benchmarks in a row, as a sweep or a suite has them. One that fails loses no other. */
#pragma once

#include "bench/document.h"
#include "bench/settings.h"

enum { TL_MAX_JOBS = 10000 };

typedef struct {
    tl_settings settings;

    /* Its place in a sweep: a size for each axis, and the other sizes that were given. */
    const tl_size *point;
    int axis_count;
    const char *fixed;

    /* How its last run ended. */
    bool has_run;
    json_t *result;
    tl_status status;
    tl_diag *diag;
} tl_job;

typedef struct tl_batch tl_batch;
typedef void tl_job_fn(const tl_batch *batch, const tl_job *job);

/* Start from {.arena = ...}. Use it under that arena's guard, and release it. */
struct tl_batch {
    tl_arena *arena;
    TL_LIST(tl_job) jobs;
    tl_job_fn *on_start, *on_failure; /* may be NULL */
};

void tl_batch_release(tl_batch *batch);

/* Runs each job that has not failed before. Only an interruption stops it early. */
void tl_batch_run(tl_batch *batch);

/* The job that decides the exit status, or NULL if none failed. */
const tl_job *tl_batch_worst(const tl_batch *batch);

/* {"schema", "results", "failed"}, and "partial" after an interruption. NULL if memory ran out. */
json_t *tl_batch_json(const tl_batch *batch);

/* The gate's tl_remeasure_fn, for a result of the batch given as `context`. */
tl_status tl_batch_remeasure(const json_t *result, void *context, json_t **again, tl_diag *diag);

/* The program's name and the sizes that were given: "matmul i=64,j=64". */
const char *tl_job_title(tl_arena *arena, const tl_job *job);

/* "i=64,j=64" */
const char *tl_sizes_text(tl_arena *arena, const tl_size *sizes, int count);
