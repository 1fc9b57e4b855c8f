/* What this process may use of the machine it runs on. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { TL_MAX_THREADS = 1024 };

typedef struct {
    char model[128];
    int online_cpus; /* of the whole machine */
    int cpu_count;
    int cpus[TL_MAX_THREADS]; /* the system's numbers; those of one core are neighbours */
    int threads;              /* cpu_count, or fewer under a cgroup's CPU quota */
    int64_t l1_bytes, l2_bytes, l3_bytes;
    double memory_bytes; /* the least of physical memory, the cgroup's limit and ulimit's */
} tl_host;

/* Takes a few milliseconds. */
void tl_host_describe(tl_host *host);

/* Keeps the calling thread on these CPUs. */
bool tl_host_pin(const int *cpus, int count);
