/* The memory of a compiled program, and the pointers that each thread gives each kernel. */
#pragma once

#include "backends/cpu/program.h"
#include "backends/cpu/runtime/pool.h"

typedef struct {
    const tl_cpu_program *program;
    tl_pool *pool;
    const atomic_bool *cancel;
    char *constants, *work;
    char **bound;       /* the inputs, then the outputs */
    char **pointers;    /* for each step, a row for each thread that may run it */
    int64_t *first_row; /* where each step's rows start */
} tl_cpu_run;

static inline int tl_cpu_pointer_count(const tl_cpu_step *step)
{
    return step->tensors.count +
           (step->kernel ? step->kernel->buffers.count : step->sorting != NULL);
}

static inline int tl_cpu_own_threads(const tl_cpu_step *step)
{
    return step->kernel ? step->kernel->threads : step->call ? step->call->threads : 1;
}

static inline char *const *tl_cpu_pointers_of(const tl_cpu_run *run, int step, int thread)
{
    return run->pointers + run->first_row[step] +
           (int64_t)thread * tl_cpu_pointer_count(&run->program->steps[step]);
}

/* NULL for an input or an output while none are bound. */
char *tl_cpu_address_of(const tl_cpu_run *run, const tl_node *tensor, int stage, int thread);

char *tl_cpu_thin_memory(const tl_cpu_run *run, int thread);

/* Room for the constants, and working memory in which to make them. */
tl_status tl_cpu_reserve_for_constants(tl_cpu_run *run, tl_diag *diag);

tl_status tl_cpu_memory_bind(tl_cpu_run *run, const tl_tensors *inputs, const tl_tensors *outputs,
                             tl_diag *diag);

/* Keeps the constants. */
void tl_cpu_release_work(tl_cpu_run *run);

void tl_cpu_run_release(tl_cpu_run *run);
