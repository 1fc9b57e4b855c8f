/* Keeps the libraries from doing at start-up what the command has no use for. */
#include <malloc.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>

static cpu_set_t allowed;

/* While it loads, OpenBLAS starts a spinning thread with 128 MiB for each CPU that it may use, and
 * under `ulimit -v` those can hang. Its variable cannot be set this early, so it sees one CPU. */
static void before_libraries(void)
{
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        sched_setaffinity(0, sizeof here, &here);
}

__attribute__((section(".preinit_array"),
               used)) static void (*const first)(void) = before_libraries;

__attribute__((constructor)) static void after_libraries(void)
{
    sched_setaffinity(0, sizeof allowed, &allowed);
    /* hwloc's plugins find devices, which takes longer than many a whole run. */
    setenv("HWLOC_PLUGINS_PATH", "", 1);
    /* A heap for each thread would take 64 MiB of a limited address space. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        mallopt(M_ARENA_MAX, 1);
}
