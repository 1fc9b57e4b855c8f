/* The CPU that code is generated for. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "backends/cpu/schedule/core_model.h"
#include "support/diag.h"
#include "support/integer.h"

typedef struct {
    char name[64];
    char tuning[64];     /* LLVM's name of the CPU whose timings it schedules for */
    char features[4096]; /* the instructions it may use */
    int vector_bytes, registers;
    bool has_fma, has_avx2, has_f16_casts, has_avx512, has_bf16_dot, has_min_max,
        has_streaming_stores;
    bool has_separate_adders; /* two units add and compare reals, two multiply, all take integers */
    bool has_write_buffers;   /* that keep part of a streamed line until the rest comes */
    bool overlaps_loads; /* so well that eight accumulators of 32 bytes keep the multipliers busy */
    bool runs_here;
    int64_t l1_bytes, l2_bytes, l3_bytes;
    const tl_core_model *core;
} tl_cpu_target;

/* Each way of an x86 core's L1 is a page. */
static inline int tl_l1_ways(const tl_cpu_target *target)
{
    return (int)tl_clamp(target->l1_bytes / TL_PAGE, 8, 12);
}

/* A NULL name, or "native", is this machine's CPU. The caches are left at typical sizes. */
tl_status tl_cpu_target_find(const char *name, tl_cpu_target *target, tl_diag *diag);
