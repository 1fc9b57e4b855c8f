/* What to time, where and how. Zero or NULL is always the default. */
#pragma once

#include "backends/registry.h"
#include "bench/monitor.h"
#include "optimizer/optimizer.h"
#include "support/host.h"

enum {
    TL_MAX_TARGETS = 64,
    TL_MAX_ITERATIONS = 1000000,
    TL_MAX_BATCH = 1000000000,
    TL_ITERATIONS_AUTO = -1,
    TL_NO_WARMUP = -1,
};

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

/* Appends a list such as `cpu,cuda:1` or `all`. */
tl_status tl_targets_parse(const char *text, tl_targets *targets, tl_diag *diag);

static inline bool tl_target_equal(const tl_target *a, const tl_target *b)
{
    return a->backend == b->backend && a->device == b->device;
}

/* `cpu`, `cuda`, `cuda:1`. */
typedef struct {
    char text[48];
} tl_target_name;

tl_target_name tl_target_show(const tl_target *target);

typedef enum {
    TL_PHASE_COMPILATION,
    TL_PHASE_OPTIMIZATION,
    TL_PHASE_CODEGEN,
    TL_PHASE_EXECUTION,
    TL_PHASE_COUNT
} tl_phase;

const char *tl_phase_name(tl_phase phase);

/* Adds bit `1 << phase` for each name in the list. */
tl_status tl_phases_parse(const char *text, unsigned *phases, tl_diag *diag);

typedef struct {
    int iterations;     /* samples of each phase (10), or TL_ITERATIONS_AUTO */
    int warmup;         /* runs before the samples, or TL_NO_WARMUP */
    int batch;          /* executions in one sample */
    unsigned phases;    /* bit `1 << phase` for each one to sample */
    bool cold;          /* flush caches before each execution */
    double max_seconds; /* for all of `auto`'s samples; past ten minutes, it allows such a run */
} tl_timing;

typedef struct {
    tl_source source;
    const tl_tensors *inputs; /* the caller's, in place of the program's own */
    const char *pipeline;     /* as tl_pipeline_parse takes it */
    double search_seconds;
    tl_objective objective;

    tl_targets backends;  /* cpu, plus cuda where it works */
    int context_count;    /* run each back end on this many contexts at once... */
    tl_targets contexts;  /* ...or on these, in place of `backends` */
    int threads;          /* on the CPU, over all contexts */
    const char *cpu_name; /* LLVM's name of the CPU to generate code for */
    double memory_limit;  /* bytes; INFINITY for none */

    tl_timing timing;
    bool no_verify;
    bool profile;     /* also time each step */
    bool no_roofline; /* neither measure the machine's peaks nor read them from the cache */
    tl_monitor *monitor;
} tl_settings;

/* Describes the host, checks the settings against the limits, and fills in the defaults of all but
 * warm-up, batch and max_seconds. */
tl_status tl_settings_complete(tl_settings *settings, tl_host *host, tl_diag *diag);

/* Makes `cpu` alone the default back end. */
tl_status tl_settings_default_to_cpu(tl_settings *settings, tl_diag *diag);

/* A result's `environment`, from complete settings. */
json_t *tl_environment_json(const tl_settings *settings, const tl_host *host);
