#include "bench/compare/quiet.h"

#include <dirent.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/clock.h"

/* Its stat reads "ID (NAME) STATE ...", and the name may hold anything. */
static bool is_running(long thread)
{
    char path[64], line[64] = "";
    snprintf(path, sizeof path, "/proc/self/task/%ld/stat", thread);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    const char *name_end = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    fclose(file);
    return name_end && strncmp(name_end, ") R", 3) == 0;
}

static bool is_quiet(void)
{
    DIR *threads = opendir("/proc/self/task");
    if (!threads)
        return true;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(threads));) {
        long thread = strtol(entry->d_name, NULL, 10);
        found = thread > 0 && thread != gettid() && is_running(thread);
    }
    closedir(threads);
    return !found;
}

/* It does not sleep, which would let the core slow down. */
bool tl_await_quiet(double max_seconds)
{
    for (double end = tl_now() + max_seconds; !is_quiet(); sched_yield())
        if (tl_now() > end)
            return false;
    return true;
}
