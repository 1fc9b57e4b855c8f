/* Several benchmarks in a row, as a sweep or a suite has them. One that fails loses no other. */
#pragma once

#include "results/batch.h"

enum { TL_MAX_JOBS = 10000 };

typedef struct {
    tl_settings settings;
    const tl_swept *swept; /* NULL outside a sweep */

    /* How its last run ended. */
    bool has_run;
    tl_result *result;
    tl_arena arena; /* the result's own, so that repeating a job holds no more memory */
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
    tl_ranks *ranks;                  /* that divide the jobs; may be NULL */
};

void tl_batch_release(tl_batch *batch);

/* Runs each job that has not failed before. Only an interruption stops it early. */
tl_status tl_batch_run(tl_batch *batch, tl_diag *diag);

/* The job that decides the exit status, or NULL if none failed. */
const tl_job *tl_batch_worst(const tl_batch *batch);

/* Its results, failures and growth, until it is released. */
tl_batch_result *tl_describe_batch(const tl_batch *batch);

/* The program's name and the sizes that were given: "matmul i=64,j=64". */
const char *tl_job_title(tl_arena *arena, const tl_job *job);

/* "i=64,j=64" */
const char *tl_sizes_text(tl_arena *arena, const tl_size *sizes, int count);
