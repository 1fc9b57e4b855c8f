/* The one interface to everything that runs a graph. Any valid graph runs on any back end. */
#pragma once

#include <stdatomic.h>
#include <stdio.h>

#include "ir/tensor.h"
#include "optimizer/optimizer.h"

typedef enum {
    TL_PRECISION_MISSING,
    TL_PRECISION_CONVERTED, /* operands are rounded to it, but the arithmetic is f32's */
    TL_PRECISION_NATIVE,
} tl_precision_support;

typedef struct {
    char name[256];
    char details[256]; /* vector width and BLAS kernel, or compute capability and versions */
    char warning[256]; /* of something that makes its times worse than they need be, or empty */
    double memory_bytes, cache_bytes; /* the second is a GPU's L2 */
    tl_precision_support precisions[TL_DTYPE_COUNT];
    double peak_flops[TL_DTYPE_COUNT], peak_bytes_per_second; /* by the maker's figures, or 0 */
    double peak_cache_bytes_per_second;                       /* likewise, from a GPU's L2 */
} tl_device_info;

/* How far a fixpoint has come. */
typedef struct {
    const tl_node *node; /* the first of its recursive members that has a name */
    int64_t rounds;      /* the last of which changes nothing; 0 before any run */
    int64_t cells;       /* of that node, which have left the background */
} tl_fixpoint_state;

/* Told of a long fixpoint a few times a second, on the caller's thread. If it answers false, the
 * run is interrupted. All zero is nobody. */
typedef struct {
    bool (*observer)(const tl_fixpoint_state *state, const void *context);
    const void *context;
} tl_round_watch;

/* Zero or NULL is always the default. */
typedef struct {
    int device;     /* which GPU */
    bool is_shared; /* other contexts are timed on that GPU at the same time */
    int threads;    /* on the CPU */
    const int
        *cpus; /* `threads` CPUs to keep them on; the caller pins its own thread to the first */
    const char *cpu_name; /* LLVM's name of the CPU to generate code for */
    bool tune;            /* `compile` may time candidates */
    bool caches_code;     /* and may take machine code from support/cache.h: never if it is timed */
    const atomic_bool *cancel;
    double memory_limit; /* bytes, for the tensors that the optimizer has not counted; 0 for none */
    tl_round_watch rounds;
    tl_pass_watch watch; /* sees the back end's passes, in `explain` and `emit` */

    /* What to plan for on the CPU, in place of the host's caches and the usual core. */
    int64_t l1_bytes, l2_bytes, l3_bytes;
    const struct tl_core_model *core;
    const char *blas_kernel; /* and of the name of OpenBLAS's */
} tl_context_options;

typedef struct tl_backend tl_backend;

/* A device, or a set of cores, ready for work: threads, streams and library handles. One thread at
 * a time may use a context and its executables. Each back end's own struct starts with this. */
typedef struct {
    const tl_backend *backend;
    void *stream;         /* a GPU's CUstream */
    struct tl_pool *pool; /* the threads of a back end that runs joins */
} tl_context;

/* One thing that runs. Its name, operands and indices are the node's. */
typedef struct {
    const tl_node *node;
    const char *kernel; /* one word for its kind: gemm, tile, map, ... */
    const char *detail; /* tile shape and the like; may be empty */
} tl_listed_step;

/* What a back end makes of a graph, in running order. All of it lives in `graph`. */
typedef struct {
    tl_graph *graph;
    const tl_listed_step *steps;
    int count;
} tl_listing;

/* Each back end's own struct starts with this. */
typedef struct {
    tl_context *context;
    tl_listing listing;
    int timed_candidates;               /* for each step, if it was tuned */
    const tl_fixpoint_state *fixpoints; /* as the last run left them */
    int fixpoint_count;
} tl_exec;

typedef enum { TL_EMIT_LLVM, TL_EMIT_ASM, TL_EMIT_PTX } tl_emit_stage;

/* The caller's own work, to be timed like an executable's. */
typedef tl_status tl_work_fn(void *argument, tl_diag *diag);

/* A step that has just run, with the cells of its tensors on the host. */
typedef struct {
    const tl_node *node;         /* of the listing */
    const int64_t *origins;      /* of the block, for each loop of its region */
    const void *result;          /* of a local tensor, here and below, just that block */
    const void *const *operands; /* as in node->operands */
} tl_step_state;

typedef tl_status tl_step_observer(const tl_step_state *step, void *argument, tl_diag *diag);

enum { TL_INSPECTED_BLOCKS = 3 }; /* of a region: the first, a middle one and the last */

struct tl_backend {
    const char *name;
    bool is_gpu;
    bool runs_joins;       /* on its context's pool */
    const tl_pass *passes; /* its own rewrites of a graph, in order */
    int pass_count;

    /* What to optimize for. It needs no device, and assumes a recent one if there is none. */
    tl_machine (*machine)(const tl_context_options *options);

    /* Fails with the reason if that device cannot be used. Devices are numbered from 0. */
    tl_status (*probe)(const tl_context_options *options, tl_device_info *info, tl_diag *why_not);
    tl_status (*open)(const tl_context_options *options, tl_context **context, tl_diag *diag);
    void (*close)(tl_context *context);

    /* From here on, a graph is one dense stage; staged/staged.h runs the others through these.
     *
     * Codegen. The executable keeps no pointer into the graph. */
    tl_status (*compile)(tl_context *context, const tl_graph *graph, tl_exec **exec, tl_diag *diag);

    /* Allocates working memory and makes the inputs resident. The tensors' data must outlast the
     * runs; bind again after changing an input. */
    tl_status (*bind)(tl_exec *exec, const tl_tensors *inputs, const tl_tensors *outputs,
                      tl_diag *diag);

    /* Runs `repeats` times and waits. `seconds` is for them all, by the device's clock. */
    tl_status (*run)(tl_exec *exec, int repeats, double *seconds, tl_diag *diag);

    /* Runs once, giving the time of each step of the listing. */
    tl_status (*profile)(tl_exec *exec, double *step_seconds, tl_diag *diag);

    /* Runs once, showing the steps as they end. NULL where there is nothing to learn from that. */
    tl_status (*inspect)(tl_exec *exec, tl_step_observer *observer, void *argument, tl_diag *diag);

    /* Brings the last run's results into the bound outputs. A sparse one is allocated anew. */
    tl_status (*fetch)(tl_exec *exec, tl_diag *diag);
    void (*destroy)(tl_exec *exec);

    /* Empties the device's caches. */
    tl_status (*flush)(tl_context *context, tl_diag *diag);

    /* Times what `work` puts on the stream. NULL where the host's clock is the device's. */
    tl_status (*time)(tl_context *context, tl_work_fn *work, void *argument, double *seconds,
                      tl_diag *diag);

    /* These two need no device and allocate no tensor. `explain` takes a graph of any size; the
     * caller destroys listing->graph. `emit` is NULL where no code is generated. */
    tl_status (*explain)(const tl_context_options *options, const tl_graph *graph,
                         tl_listing *listing, tl_diag *diag);
    tl_status (*emit)(const tl_context_options *options, const tl_graph *graph, tl_emit_stage stage,
                      FILE *out, tl_diag *diag);

    /* The bytes that one run moves through the device's memory: in all, and for each step that
     * `explain` lists unless `step_bytes` is NULL. NULL where the count of ir/cost.h holds. */
    tl_status (*traffic)(const tl_context_options *options, const tl_graph *graph, double *bytes,
                         double *step_bytes, tl_diag *diag);
};

extern const tl_backend tl_backend_cpu, tl_backend_blas, tl_backend_cuda, tl_backend_reference;

/* Takes a name or an alias, and an optional device: `cpu`, `gpu`, `cuda:1`. */
tl_status tl_backend_parse(const char *text, const tl_backend **backend, int *device,
                           tl_diag *diag);

typedef struct {
    char llvm[32], blas[128], blas_kernel[64];
} tl_library_versions;

void tl_backend_versions(tl_library_versions *versions);

/* This CPU's highest rates on that many threads, measured in about a third of a second. */
typedef struct {
    double f32_flops, f64_flops;
    double bytes_per_second;        /* from main memory */
    double cache_bytes_per_second;  /* from the cores' own caches, which hold `cache_bytes` */
    double shared_bytes_per_second; /* from the cache that they share, of `shared_bytes` */
    double cache_bytes, shared_bytes;
} tl_cpu_peaks;

tl_status tl_cpu_measure_peaks(const tl_context_options *options, tl_cpu_peaks *peaks,
                               tl_diag *diag);
