#include "backends/cpu/runtime/migration.h"

#include <sched.h>
#include <time.h>

int tl_allowed_cpu_count(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

static bool has_run(pthread_t thread, struct timespec *cpu_time)
{
    struct timespec before = *cpu_time;
    clockid_t clock;
    if (pthread_getcpuclockid(thread, &clock) == 0)
        clock_gettime(clock, cpu_time);
    return cpu_time->tv_sec != before.tv_sec || cpu_time->tv_nsec != before.tv_nsec;
}

/* Where these clocks move only in ticks, the watcher's stands still too. */
bool tl_migrant_is_stalled(tl_migrant *place)
{
    bool has_time_passed = has_run(pthread_self(), &place->watchers_time);
    return !has_run(place->thread, &place->cpu_time) && has_time_passed;
}

/* A move that fails costs only time. */
static void move(tl_migrant *place, int cpu, bool enters, int least_cpus)
{
    if (cpu < 0 || atomic_exchange(&place->is_moving, true))
        return;
    cpu_set_t allowed, wanted;
    if (pthread_getaffinity_np(place->thread, sizeof allowed, &allowed) == 0 &&
        CPU_ISSET(cpu, &allowed) && CPU_COUNT(&allowed) >= least_cpus) {
        CPU_ZERO(&wanted);
        CPU_SET(cpu, &wanted);
        if (!enters)
            CPU_XOR(&wanted, &wanted, &allowed);
        pthread_setaffinity_np(place->thread, sizeof wanted, &wanted);
        pthread_setaffinity_np(place->thread, sizeof allowed, &allowed);
    }
    atomic_store(&place->is_moving, false);
}

void tl_migrant_enter(tl_migrant *place, int cpu)
{
    move(place, cpu, true, 2);
}

void tl_migrant_leave(tl_migrant *place, int cpu, int threads)
{
    move(place, cpu, false, threads);
}
