/* Threads for kernels. The caller is thread 0 and never waits for a worker to wake: whoever is
 * running takes the tasks that are left. If a worker loses its CPU in the middle of a task, it
 * finishes on the caller's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "support/diag.h"

typedef struct tl_pool tl_pool;

/* With `cpus`, worker i stays on cpus[i]. Without, everyone who asks for that many threads shares
 * one pool, which also works in a child after a fork. */
tl_status tl_pool_open(int threads, const int *cpus, tl_pool **pool, tl_diag *diag);
void tl_pool_close(tl_pool *pool); /* accepts NULL */

/* Where one thread gets its tasks: its own run of neighbours first, then the others'. */
typedef struct {
    tl_pool *pool; /* NULL if this thread does them all */
    int thread, emptied;
    int64_t next, end; /* those that it holds */
    int64_t taken;
} tl_tasks;

bool tl_tasks_take(tl_tasks *tasks, int64_t *task);

/* The task as far from the end of its run as this one is from the start. */
int64_t tl_tasks_mirror(const tl_tasks *tasks, int64_t task_count, int64_t task);

typedef void tl_pool_fn(const void *job, tl_tasks *tasks);

/* Calls `work` on up to that many threads, and returns when all the tasks are done. While
 * another caller has the workers, this one does its tasks alone. */
void tl_pool_run(tl_pool *pool, int threads, int64_t task_count, tl_pool_fn *work, const void *job);
