/* The kernel's performance counters, summed over the threads of this process. */
#pragma once

#include <linux/perf_event.h>

#include "backends/backend.h"

typedef struct {
    uint32_t type; /* as perf_event_open takes them */
    uint64_t config;
} tl_event;

/* Counts each event, outside the kernel, while `work` runs. A count is NaN if the kernel does not
 * offer it, and the work is not run if it offers none. */
tl_status tl_count_events(const tl_event *events, int count, tl_work_fn *work, void *argument,
                          double *counts, tl_diag *diag);
