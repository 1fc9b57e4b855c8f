/* Engines that run together: one on the caller's thread, or several with a worker thread each. */
#pragma once

#include <semaphore.h>

#include "driver/engine.h"

/* `number` is the engine's place in its group. */
typedef tl_status tl_group_task(tl_engine *engine, int number, void *argument, tl_diag *diag);

/* It must not move while it is open. */
typedef struct {
    char name[128];
    tl_engine *engines;
    int count;
    bool has_threads;
    bool pins_whole_set; /* a worker may use all its engine's CPUs, not just the first */

    /* For context_group.c alone. */
    struct tl_group_worker *workers;
    bool is_open;
    int started;
    tl_group_task *task;
    void *argument;
    atomic_int arrived;
    sem_t finished;
} tl_context_group;

/* Probes the devices. With `has_threads`, CPU engines get disjoint sets of the host's cores, so the
 * host must outlast the group. Call tl_group_free even if this fails. */
tl_status tl_group_plan(tl_context_group *group, const tl_target *targets, int count,
                        bool has_threads, const tl_settings *settings, const tl_host *host,
                        tl_diag *diag);

tl_status tl_group_open(tl_context_group *group, tl_diag *diag); /* unless it is open */
void tl_group_close(tl_context_group *group);
void tl_group_free(tl_context_group *group);

/* Runs the task for every engine, all released together, and waits. Gives the first failure. */
tl_status tl_group_run(tl_context_group *group, tl_group_task *task, void *argument, tl_diag *diag);

/* CPU threads, over all engines. */
int tl_group_threads(const tl_context_group *group);
