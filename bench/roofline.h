/* How near a time is to the best that the device allows. */
#pragma once

#include "bench/context_group.h"
#include "driver/optimized.h"

/* One execution on one context. */
typedef struct {
    double flops, bytes, elements;
    double working_bytes; /* decides which level of the memory feeds it */
    tl_dtype dtype;
    const tl_graph *graph; /* if it is known, for a back end that counts its own bytes */
} tl_workload;

/* Once it has a graph. Its counts are NaN if they depend on the values. */
tl_workload tl_workload_of(const tl_optimized *optimized);

typedef struct {
    const char *bound; /* "compute", "memory", "shared cache" or "cache"; NULL if not known */
    double peak_flops, peak_bytes_per_second;
    double fraction; /* of the bound that was reached */
} tl_roofline;

/* For all the group's engines doing that work at once, in that time. A CPU's peaks are measured on
 * first use, and kept under XDG_CACHE_HOME. */
tl_status tl_roofline_place(const tl_context_group *group, const tl_workload *work, double seconds,
                            tl_roofline *roofline, tl_diag *diag);

/* The same against given peaks, for the work of all engines. */
tl_roofline tl_roofline_on_cpu(const tl_cpu_peaks *peaks, const tl_workload *work, double seconds);
tl_roofline tl_roofline_on_gpu(const tl_device_info *gpu, const tl_workload *work, double seconds);
