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
} tl_placement;

int tl_placement_cpu_count(void); /* that the calling thread may use */

/* Whether it has not run since this was last asked. For one thread at a time. */
bool tl_placement_is_stalled(tl_placement *place);

void tl_placement_enter(tl_placement *place, int cpu);

/* Does nothing if it has fewer CPUs than there are `threads` that want one. */
void tl_placement_leave(tl_placement *place, int cpu, int threads);
