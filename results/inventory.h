/* Lists of what there is: passes, devices and suites. */
#pragma once

#include "results/parts.h"

typedef struct {
    const char *name, *summary;
    tl_texts levels; /* that run it, lowest first */
} tl_pass_entry;

typedef struct {
    const char *backend, *name, *summary;
} tl_backend_pass_entry;

typedef struct {
    TL_LIST(tl_pass_entry) passes;
    TL_LIST(tl_backend_pass_entry) backend_passes; /* which always run, after the others */
} tl_pass_inventory;

tl_pass_inventory tl_list_passes(tl_arena *arena);

typedef struct {
    const char *name, *device, *details;
    int64_t threads;
    double memory_bytes;
    tl_texts precisions, converted; /* types that it computes in, and that it only rounds to */
} tl_device_entry;

typedef struct {
    TL_LIST(tl_device_entry) devices;
    tl_skips skipped;
} tl_device_inventory;

/* `cpu_name` is NULL for the host's. */
tl_status tl_list_devices(tl_arena *arena, const char *cpu_name, tl_device_inventory *inventory,
                          tl_diag *diag);

typedef struct {
    const char *name, *description;
    int64_t benchmarks;
} tl_suite_entry;

typedef struct {
    TL_LIST(tl_suite_entry) suites;
} tl_suite_inventory;
