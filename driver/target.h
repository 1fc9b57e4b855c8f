/* Back ends on devices, as people name them. */
#pragma once

#include "backends/backend.h"

enum { TL_MAX_TARGETS = 64 };

/* A back end on one device. */
typedef struct {
    const tl_backend *backend;
    int device;
    bool optional; /* if it cannot be used, that is a reported skip and no error */
} tl_target;

typedef struct {
    tl_target items[TL_MAX_TARGETS];
    int count;
} tl_targets;

/* Appends `cpu`, `cuda:1` or the like, or every device of every back end for `all`. */
tl_status tl_targets_add(tl_targets *targets, const char *name, tl_diag *diag);

/* Gives an empty list the CPU, and `with_gpu` the first GPU too. */
tl_status tl_targets_default(tl_targets *targets, bool with_gpu, tl_diag *diag);

/* The device for the rank of that number on its host. The ranks take the GPUs in turn, starting at
 * the target's. */
int tl_target_device_for(const tl_target *target, int local_rank);

static inline bool tl_target_equal(const tl_target *a, const tl_target *b)
{
    return a->backend == b->backend && a->device == b->device;
}

/* `cpu`, `cuda`, `cuda:1`. */
typedef struct {
    char text[48];
} tl_target_name;

tl_target_name tl_target_show(const tl_target *target);
