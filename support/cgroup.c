#include "support/cgroup.h"

#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A file's first number, over its second if it has one; infinite if it sets no limit. */
static double read_limit(const char *folder, const char *name)
{
    char path[PATH_MAX], line[64], *rest;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return INFINITY;
    bool has_line = fgets(line, sizeof line, file);
    fclose(file);
    long long limit = has_line ? strtoll(line, &rest, 10) : 0;
    if (limit <= 0)
        return INFINITY;
    return (double)limit / fmax(1, (double)strtoll(rest, NULL, 10));
}

static void tighten(tl_cgroup_limits *limits, const char *folder)
{
    double quota = read_limit(folder, "cpu.cfs_quota_us"),
           period = read_limit(folder, "cpu.cfs_period_us");
    limits->cpus = fmin(limits->cpus, read_limit(folder, "cpu.max"));
    if (isfinite(period))
        limits->cpus = fmin(limits->cpus, quota / period);
    static const char *const memory_files[] = {"memory.max", "memory.high",
                                               "memory.limit_in_bytes"};
    for (size_t i = 0; i < sizeof memory_files / sizeof *memory_files; i++)
        limits->memory_bytes = fmin(limits->memory_bytes, read_limit(folder, memory_files[i]));
}

/* A container sees its own group at the top of the mount, whatever path it is told. */
static void read_hierarchy(tl_cgroup_limits *limits, const char *root, const char *mount,
                           char *group)
{
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        char folder[PATH_MAX];
        *end = '\0';
        snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root, mount, group);
        tighten(limits, folder);
    }
}

tl_cgroup_limits tl_cgroup_read(const char *root)
{
    tl_cgroup_limits limits = {INFINITY, INFINITY};
    char line[PATH_MAX];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *file = fopen(line, "re");
    if (!file)
        return limits;
    while (fgets(line, sizeof line, file)) { /* as in 4:cpu,cpuacct:/job; version 2 names none */
        char *group = line;
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        for (const char *name; group && (name = strsep(&controllers, ","));)
            if (!*name || strcmp(name, "cpu") == 0 || strcmp(name, "memory") == 0)
                read_hierarchy(&limits, root, name, group);
    }
    fclose(file);
    return limits;
}
