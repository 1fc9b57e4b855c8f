#include "support/host.h"

#include <hwloc.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "support/cgroup.h"

static void read_cache(hwloc_topology_t topology, hwloc_obj_type_t level, int64_t *bytes)
{
    hwloc_obj_t cache = hwloc_get_obj_by_type(topology, level, 0);
    if (cache && cache->attr->cache.size > 0)
        *bytes = (int64_t)cache->attr->cache.size;
}

static void read_topology(hwloc_topology_t topology, tl_host *host)
{
    cpu_set_t allowed;
    if (sched_getaffinity(getpid(), sizeof allowed, &allowed) != 0)
        return;
    host->cpu_count = 0;
    for (hwloc_obj_t cpu = NULL; (cpu = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, cpu));)
        if (host->cpu_count < TL_MAX_THREADS && CPU_ISSET(cpu->os_index, &allowed))
            host->cpus[host->cpu_count++] = (int)cpu->os_index;
    read_cache(topology, HWLOC_OBJ_L1CACHE, &host->l1_bytes);
    read_cache(topology, HWLOC_OBJ_L2CACHE, &host->l2_bytes);
    read_cache(topology, HWLOC_OBJ_L3CACHE, &host->l3_bytes);
    hwloc_obj_t package = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE, 0);
    const char *model = package ? hwloc_obj_get_info_by_name(package, "CPUModel") : NULL;
    if (model)
        snprintf(host->model, sizeof host->model, "%s", model);
}

/* What ulimit leaves beyond the pages in use, which are that field of /proc/self/statm. */
static double ulimit_spare(int resource, int field)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return INFINITY;
    char line[256] = "", *next = line;
    FILE *file = fopen("/proc/self/statm", "r");
    if (file) {
        if (!fgets(line, sizeof line, file))
            line[0] = '\0';
        fclose(file);
    }
    long long pages = 0;
    for (int i = 0; i <= field; i++)
        pages = strtoll(next, &next, 10);
    return fmax(0, (double)limit.rlim_cur - (double)pages * (double)sysconf(_SC_PAGESIZE));
}

static double memory_bytes(double cgroup_bytes)
{
    double bytes =
        fmin(cgroup_bytes, (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE));
    return fmin(bytes, fmin(ulimit_spare(RLIMIT_AS, 0), ulimit_spare(RLIMIT_DATA, 5)));
}

void tl_host_describe(tl_host *host)
{
    tl_cgroup_limits limits = tl_cgroup_read("");
    *host = (tl_host){.model = "CPU",
                      .online_cpus = (int)sysconf(_SC_NPROCESSORS_ONLN),
                      .cpu_count = 1,
                      .l1_bytes = 32 << 10,
                      .l2_bytes = 512 << 10,
                      .l3_bytes = 8 << 20,
                      .memory_bytes = memory_bytes(limits.memory_bytes)};
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) == 0) {
        hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
        if (hwloc_topology_load(topology) == 0)
            read_topology(topology, host);
        hwloc_topology_destroy(topology);
    }
    host->threads = (int)fmax(1, fmin(host->cpu_count, ceil(limits.cpus)));
}

bool tl_host_pin(const int *cpus, int count)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    for (int i = 0; i < count; i++)
        CPU_SET(cpus[i], &set);
    return sched_setaffinity(0, sizeof set, &set) == 0;
}
