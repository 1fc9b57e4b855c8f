/* Moves a worker between the CPUs that it may use. Linux would too, but milliseconds later. After a
 * move the worker may use all those CPUs again. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef struct {
    pthread_t thread;
    atomic_bool is_moving;
    struct timespec cpu_time, watchers_time; /* at the last look */
} tl_migrant;

int tl_allowed_cpu_count(void); /* that the calling thread may use */

/* Whether it has not run since this was last asked. For one thread at a time. */
bool tl_migrant_is_stalled(tl_migrant *place);

void tl_migrant_enter(tl_migrant *place, int cpu);

/* Does nothing if it has fewer CPUs than there are `threads` that want one. */
void tl_migrant_leave(tl_migrant *place, int cpu, int threads);
