/* What to compile, where to run it and how to time it. Zero or NULL is always the default. */
#pragma once

#include "driver/monitor.h"
#include "driver/target.h"
#include "optimizer/optimizer.h"
#include "ranks/placement.h"
#include "support/host.h"

enum {
    TL_MAX_ITERATIONS = 1000000,
    TL_MAX_BATCH = 1000000000,
    TL_ITERATIONS_AUTO = -1,
    TL_NO_WARMUP = -1,
};

typedef enum {
    TL_PHASE_COMPILATION,
    TL_PHASE_OPTIMIZATION,
    TL_PHASE_CODEGEN,
    TL_PHASE_EXECUTION,
    TL_PHASE_COUNT
} tl_phase;

const char *tl_phase_name(tl_phase phase);

typedef struct {
    int iterations;     /* samples of each phase (10), or TL_ITERATIONS_AUTO */
    int warmup;         /* runs before the samples, or TL_NO_WARMUP */
    int batch;          /* executions in one sample */
    unsigned phases;    /* bit `1 << phase` for each one to sample */
    bool cold;          /* flush caches before each execution */
    double max_seconds; /* for all of `auto`'s samples; past ten minutes, it allows such a run */
} tl_timing;

typedef TL_LIST(tl_size) tl_sizes;

/* Of a matrix product. */
typedef struct {
    int64_t m, n, k;
} tl_product_size;

/* The values of a program's inputs, and every note on that program once they were loaded. */
typedef struct {
    tl_tensors tensors;
    const tl_note *notes;
    int note_count;
} tl_program_inputs;

typedef struct {
    tl_source source;
    const tl_program_inputs *inputs; /* the caller's, in place of the program's own */
    const char *passes;              /* as tl_pipeline_parse takes them */
    tl_pipeline pipeline;            /* set from `passes` by tl_settings_complete */
    double search_seconds;
    tl_objective objective;

    tl_targets backends;  /* cpu, plus cuda where it works */
    int context_count;    /* run each back end on this many contexts at once... */
    tl_targets contexts;  /* ...or on these, in place of `backends` */
    int threads;          /* on the CPU, over all contexts */
    const char *cpu_name; /* LLVM's name of the CPU to generate code for */
    double memory_limit;  /* bytes; INFINITY for none */

    tl_ranks *ranks;        /* that time or run the program together */
    tl_placement placement; /* decides the default threads and memory, and the GPU */

    tl_timing timing;
    bool no_verify;
    bool require_verified; /* a result that could not be checked is TL_ERR_VERIFY */
    bool profile;          /* also time each step */
    bool no_roofline;      /* neither measure the machine's peaks nor read them from the cache */
    tl_monitor *monitor;
} tl_settings;

/* Fails if a setting is past its limit, or contradicts another. */
tl_status tl_settings_check(const tl_settings *settings, tl_diag *diag);

/* Checks them, describes the host, and fills in the defaults of all but warm-up, batch and
 * max_seconds. */
tl_status tl_settings_complete(tl_settings *settings, tl_host *host, tl_diag *diag);

/* For work on one context at a time, whose default back end is `cpu` alone. */
tl_status tl_settings_use_one_context(tl_settings *settings, tl_diag *diag);
