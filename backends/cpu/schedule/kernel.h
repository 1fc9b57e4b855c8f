/* A step's whole schedule: the functions to generate, and the blocks to call them on. */
#pragma once

#include "backends/cpu/schedule/nest.h"
#include "backends/cpu/schedule/target.h"

typedef void tl_kernel_fn(char *const *pointers, const int64_t *origins);

/* One index, a block at a time. The last block moves back to end at the extent, and skips what the
 * one before has done. origins[slot] is where it starts, and the next slot is how much to skip. */
typedef struct {
    int64_t extent, block, count;
    int slot;
} tl_walk;

typedef struct {
    tl_nest *nest;
    tl_kernel_fn *run; /* once compiled */
    uint64_t walks;    /* for a pack: it must run again when one of these moves */
    bool is_lasting;   /* a pack that serves all turns of a region's last loop; it holds all its
                          blocks */
} tl_routine;

typedef struct {
    int64_t at;
    bool is_lasting; /* it is among the step's lasting bytes, and not in the thread's scratch */
    const int64_t *table; /* or it is this, which is only read */
} tl_kernel_buffer;

/* The main routine prefetches from origins[slot], which is this offset in the next block. */
typedef struct {
    const tl_expr *start;
    int slot;
} tl_lookahead;

enum { TL_MAX_ORIGINS = 256 };

typedef struct {
    int tensor_count;                  /* pointers to the step's tensors, the result first */
    TL_LIST(tl_kernel_buffer) buffers; /* then pointers to these */
    int64_t scratch_bytes;             /* for one thread */
    int64_t lasting_bytes;             /* for one thread of a region */
    TL_LIST(tl_routine) routines;      /* the packs, then the main one */
    TL_LIST(tl_walk) walks; /* outermost first: those that make tasks, then the reduction's */
    TL_LIST(tl_lookahead) lookaheads;
    int task_walks, flag_slot; /* origins[flag_slot] says first block, and the next says last */
    int64_t task_count, blocks_per_task;
    int threads;
    double arithmetic_cycles, cycles; /* by the model, without and with packing and traffic */
    const char *kind, *detail;
    bool is_required;
} tl_kernel;

/* Equal steps share one kernel. */
typedef struct {
    tl_graph *graph;
    const tl_cpu_target *target;
    int threads;
    bool fits_own_caches; /* those of its threads, so there is nothing to prefetch */
    bool outgrows_caches; /* the program as a whole */
    tl_map parameters, known;
    TL_LIST(tl_kernel *) kernels; /* those to generate */
} tl_kernel_set;

/* What stands for a tensor like that one, at that place among a kernel's pointers. */
tl_node *tl_kernel_parameter(tl_kernel_set *set, int place, const tl_node *like);

/* All that a kernel depends on, beside its step. */
typedef struct {
    int tensor_count, threads, choice;
    int region_loops, step_direction;
    int64_t runs; /* in one execution */
    bool may_stream;
} tl_kernel_use;

/* A new kernel, of a step over parameters. */
tl_kernel *tl_kernel_make(tl_kernel_set *set, const tl_step *step, const tl_kernel_use *use);

/* What one of a kernel's pointers stands for. */
typedef struct {
    const tl_node *tensor;
    int64_t start; /* in bytes */
} tl_kernel_argument;

typedef TL_LIST(tl_kernel_argument) tl_kernel_arguments;

/* The kernel of a step on that many threads, with that choice of tile; `tensors` gets what its
 * pointers stand for. */
tl_kernel *tl_kernel_find(tl_kernel_set *set, const tl_step *step, int threads, int choice,
                          tl_kernel_arguments *tensors);

void tl_kernel_require(tl_kernel_set *set, tl_kernel *kernel);
