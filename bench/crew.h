/* Contexts that run together: one on the caller's thread, or several with a thread each. */
#pragma once

#include <semaphore.h>

#include "bench/settings.h"

typedef struct tl_crew tl_crew;

typedef struct {
    int number;
    tl_target target;
    tl_device_info device;
    tl_context_options options;
    tl_context *context; /* while the crew is open */

    /* For crew.c alone. */
    tl_crew *crew;
    pthread_t thread;
    sem_t has_duty;
    tl_status status;
    tl_diag diag;
} tl_member;

typedef tl_status tl_duty_fn(tl_member *member, void *argument, tl_diag *diag);

/* It must not move while it is open. */
struct tl_crew {
    char name[128];
    tl_member *members;
    int count;
    bool has_threads;
    bool pins_whole_set; /* a thread may use all its context's CPUs, not just the first */

    /* For crew.c alone. */
    bool is_open;
    int started;
    tl_duty_fn *duty;
    void *argument;
    atomic_int arrived;
    sem_t finished;
};

/* Probes the devices. With `has_threads`, CPU contexts get disjoint sets of the host's cores, so
 * the host must outlast the crew. Call tl_crew_free even if this fails. */
tl_status tl_crew_plan(tl_crew *crew, const tl_target *targets, int count, bool has_threads,
                       const tl_settings *settings, const tl_host *host, tl_diag *diag);

tl_status tl_crew_open(tl_crew *crew, tl_diag *diag); /* unless it is open */
void tl_crew_close(tl_crew *crew);
void tl_crew_free(tl_crew *crew);

/* Has every member do the duty, all released together, and waits. Gives the first failure. */
tl_status tl_crew_run(tl_crew *crew, tl_duty_fn *duty, void *argument, tl_diag *diag);

/* CPU threads, over all members. */
int tl_crew_threads(const tl_crew *crew);
