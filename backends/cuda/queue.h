/* An executable, and how its steps go on the stream. */
#pragma once

#include "backends/cuda/program.h"
#include "backends/cuda/runtime/cublas.h"
#include "backends/cuda/runtime/lists.h"

/* What a step holds on the device. */
typedef struct {
    tl_cu_function function, sort;
    tl_cublas_calls calls;
    tl_device_lists lists;
} tl_loaded_step;

typedef struct {
    tl_exec base;
    tl_cuda_context *context;
    tl_cuda_program program;
    tl_cu_module module;
    tl_loaded_step *loaded; /* beside program.steps */
    tl_cu_replay replay;
    bool is_rehearsed;

    tl_cu_address *inputs, *outputs, work, constants;
    void **results; /* the caller's buffer for each output */

    /* Room for one launch's arguments, which the driver copies. */
    int64_t *origins, shown_block;
    int64_t *parameters;
    void **arguments;
} tl_cuda_exec;

tl_cu_address tl_cuda_address_of(const tl_cuda_exec *x, const tl_node *tensor);
tl_status tl_cuda_check_cancel(const tl_cuda_exec *x, tl_diag *diag);

/* A *round* is one block of a stage, or one turn of a recurrence. A fused stage has just one. */
int64_t tl_cuda_round_count(const tl_cuda_exec *x, const tl_stage *stage);
void tl_cuda_move_to(tl_cuda_exec *x, const tl_stage *stage, int64_t block, int64_t turn);
tl_status tl_cuda_start_round(tl_cuda_exec *x, const tl_stage *stage, int64_t round, tl_diag *diag);

/* These two are for the round that the origins name. */
bool tl_cuda_is_due(const tl_cuda_exec *x, int step);
tl_status tl_cuda_queue_step(tl_cuda_exec *x, int number, tl_diag *diag);

tl_status tl_cuda_queue_rounds(tl_cuda_exec *x, const tl_stage *stage, int64_t first, int64_t end,
                               tl_diag *diag);

/* Makes the context current; the first time, it also loads every kernel. */
tl_status tl_cuda_get_ready(tl_cuda_exec *x, tl_diag *diag);

static inline int tl_stage_end(const tl_stage *stage)
{
    return stage->first_step + stage->step_count;
}
