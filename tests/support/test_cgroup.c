/* Limits, from made-up copies of /proc and /sys. */
#include <math.h>
#include <stdlib.h>

#include "support/cgroup.h"
#include "tests/harness/check.h"

/* `script` runs in the root, where `put FILE TEXT` writes under /sys/fs/cgroup. */
static tl_cgroup_limits limits_with(const char *groups, const char *script)
{
    char root[] = "/tmp/tlbench-cgroup-XXXXXX", command[2048];
    REQUIRE(mkdtemp(root) != NULL);
    snprintf(command, sizeof command,
             "cd %s && mkdir -p proc/self && printf '%s' >proc/self/cgroup && put() { "
             "f=sys/fs/cgroup/$1; mkdir -p ${f%%/*}; echo $2 >$f; } && %s",
             root, groups, script);
    REQUIRE(system(command) == 0);
    tl_cgroup_limits limits = tl_cgroup_read(root);
    snprintf(command, sizeof command, "rm -r %s", root);
    REQUIRE(system(command) == 0);
    return limits;
}

static void version_2_takes_the_tightest_above_it(void)
{
    tl_cgroup_limits limits =
        limits_with("0::/a/b\\n", "put a/cpu.max '250000 100000'; put a/b/cpu.max 'max 100000'; "
                                  "put a/b/memory.max 9000; put a/memory.high 7000");
    CHECK(limits.cpus == 2.5 && limits.memory_bytes == 7000);
}

static void version_1_has_a_hierarchy_for_each_controller(void)
{
    tl_cgroup_limits limits =
        limits_with("5:cpuset:/other\\n4:cpuacct,cpu:/job\\n3:memory:/hidden/job\\n",
                    "put cpu/job/cpu.cfs_quota_us 150000; put cpu/job/cpu.cfs_period_us 50000; put "
                    "cpu/cpu.cfs_quota_us -1; put cpu/cpu.cfs_period_us 100000; put "
                    "memory/memory.limit_in_bytes 8000");
    CHECK(limits.cpus == 3 && limits.memory_bytes == 8000);
}

static void no_limit_is_infinite(void)
{
    tl_cgroup_limits limits =
        limits_with("0::/\\n", "put cpu.max 'max 100000'; put memory.high max");
    CHECK(isinf(limits.cpus) && isinf(limits.memory_bytes));
}

TEST_MAIN(TEST(version_2_takes_the_tightest_above_it),
          TEST(version_1_has_a_hierarchy_for_each_controller), TEST(no_limit_is_infinite))
