#include "bench/counters.h"

#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* One counts a single thread. Gives its descriptor, or -1. */
static int open_counter(tl_event event, const char *thread_path)
{
    struct perf_event_attr attributes = {.type = event.type,
                                         .size = sizeof attributes,
                                         .config = event.config,
                                         .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                        PERF_FORMAT_TOTAL_TIME_RUNNING,
                                         .disabled = 1,
                                         .exclude_kernel = 1,
                                         .exclude_hv = 1};
    long thread = strtol(strrchr(thread_path, '/') + 1, NULL, 10);
    return (int)syscall(SYS_perf_event_open, &attributes, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/* Scaled up if it had to share the hardware with other counters. */
static double read_counter(int counter)
{
    struct {
        uint64_t value, enabled, running;
    } reading;
    if (counter < 0 || read(counter, &reading, sizeof reading) != sizeof reading)
        return NAN;
    if (reading.running == reading.enabled)
        return (double)reading.value;
    return (double)reading.value * (double)reading.enabled / (double)reading.running;
}

/* Gives how many are open. */
static int switch_all(const int *counters, int count, unsigned long request)
{
    int open = 0;
    for (int i = 0; i < count; i++)
        open += counters[i] >= 0 && ioctl(counters[i], request, 0) == 0;
    return open;
}

tl_status tl_count_events(const tl_event *events, int count, tl_work_fn *work, void *argument,
                          double *counts, tl_diag *diag)
{
    glob_t threads = {0};
    glob("/proc/self/task/*", GLOB_NOSORT, NULL, &threads);
    int total = count * (int)threads.gl_pathc;
    int *counters = calloc((size_t)total + 1, sizeof *counters);
    for (int i = 0; counters && i < total; i++)
        counters[i] = open_counter(events[i % count], threads.gl_pathv[i / count]);
    globfree(&threads);
    if (!counters)
        return tl_fail_memory(diag);

    bool is_counting = switch_all(counters, total, PERF_EVENT_IOC_ENABLE) > 0;
    tl_status status = is_counting ? work(argument, diag) : TL_OK;
    switch_all(counters, total, PERF_EVENT_IOC_DISABLE);
    for (int i = 0; i < count; i++)
        counts[i] = is_counting ? 0 : NAN;
    for (int i = 0; i < total; i++) {
        counts[i % count] += read_counter(counters[i]);
        if (counters[i] >= 0)
            close(counters[i]);
    }
    free(counters);
    return status;
}
