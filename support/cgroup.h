/* The limits that Linux's control groups, of either version, put on this process. */
#pragma once

/* Each is the tightest of its group and those above, or infinite. */
typedef struct {
    double cpus;         /* the quota of CPU time, over its period */
    double memory_bytes; /* past which it is killed or throttled */
} tl_cgroup_limits;

/* `root` stands before /proc and /sys, and is "" outside tests. */
tl_cgroup_limits tl_cgroup_read(const char *root);
