#include "backends/cpu/thin/run.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "backends/cpu/runtime/blocks.h"
#include "support/clock.h"
#include "support/integer.h"
#include "support/random.h"

enum { SAMPLED_CELLS = 1024, CELLS_PER_BLOCK = 16, MARGIN_CELLS = 128 };

typedef struct {
    const tl_cpu_run *run;
    const tl_thin_product *product;
    int stage, thread;
    const int64_t *stage_origins;
    atomic_bool *has_failed;
} job;

/* As in a region, the last block of an index moves back to end at its extent. */
static void move_to_task(const job *j, int64_t task, int64_t *origins)
{
    const tl_region *region = j->run->program->plan.stages.items[j->stage].region;
    if (region)
        memcpy(origins, j->stage_origins, (size_t)region->loop_count * sizeof *origins);
    for (int i = j->product->rank - 1; i >= 0; i--) {
        tl_loop loop = j->product->loops[i];
        int64_t count = tl_ceil_div(loop.extent, loop.block);
        origins[tl_thin_origin(i)] = tl_min(task % count * loop.block, loop.extent - loop.block);
        task /= count;
    }
}

static tl_strided block_of(const job *j, const tl_matrix *matrix, const int64_t *origins)
{
    const char *cells = tl_cpu_address_of(j->run, matrix->tensor, j->stage, j->thread);
    return (tl_strided){cells +
                            tl_matrix_start(matrix, origins) * tl_type_size(matrix->tensor->type),
                        matrix->row_stride, matrix->column_stride};
}

/* Of the thin factor, from the same cells in every run. It is 1 as soon as there are clearly too
 * many. */
static double sampled_density(const job *j)
{
    const tl_thin_product *t = j->product;
    tl_random random = {0};
    int64_t origins[TL_MAX_ORIGINS];
    int found = 0;
    for (int seen = 0; seen < SAMPLED_CELLS; seen += CELLS_PER_BLOCK) {
        move_to_task(j, tl_random_below(&random, t->task_count), origins);
        tl_strided thin = block_of(j, &t->thin, origins);
        for (int i = 0; i < CELLS_PER_BLOCK; i++) {
            int64_t at = tl_random_below(&random, t->layout.rows) * thin.row_stride;
            at += tl_random_below(&random, t->terms) * thin.column_stride;
            found += t->layout.arithmetic.is_f64 ? ((const double *)thin.cells)[at] != 0
                                                 : ((const float *)thin.cells)[at] != 0;
        }
        if (tl_thin_time(t, (double)found / (seen + MARGIN_CELLS)) >= 1)
            return 1;
    }
    return (double)found / SAMPLED_CELLS;
}

/* Of the terms that a few rows of the middle task take. */
static double tried_share(const job *j)
{
    const tl_thin_product *t = j->product;
    int64_t origins[TL_MAX_ORIGINS];
    move_to_task(j, t->task_count / 2, origins);
    tl_strided thin = block_of(j, &t->thin, origins);
    thin.row_stride *= t->layout.rows / t->trial.rows;
    return tl_multiply_thin(&t->trial, thin, block_of(j, &t->other, origins),
                            tl_cpu_thin_memory(j->run, j->thread));
}

static double estimated_time(const job *j, double to_beat)
{
    const tl_thin_product *t = j->product;
    if (tl_thin_time(t, 0) >= to_beat)
        return INFINITY;
    bool is_sum = t->layout.arithmetic.kind == TL_SUM_OF_PRODUCTS;
    return tl_thin_time(t, is_sum ? sampled_density(j) : tried_share(j));
}

static void point_at_tensors(const job *j, char *scratch, char **pointers)
{
    const tl_thin_product *t = j->product;
    for (int i = 0; i < t->tensors.count; i++) {
        const tl_node *tensor = t->tensors.items[i].tensor;
        *pointers++ = tensor == t->results
                          ? scratch
                          : tl_cpu_address_of(j->run, tensor, j->stage, j->thread) +
                                t->tensors.items[i].start;
    }
    for (int i = 0; i < t->finish->buffers.count; i++)
        *pointers++ = scratch + t->layout.bytes + t->finish->buffers.items[i].at;
}

static void run_tasks(const void *context, tl_tasks *tasks)
{
    const job *j = context;
    const tl_thin_product *t = j->product;
    char *scratch = tl_cpu_thin_memory(j->run, j->thread + tasks->thread);
    char *pointers[TL_MAX_FINISH_POINTERS];
    int64_t origins[TL_MAX_ORIGINS];
    point_at_tensors(j, scratch, pointers);
    for (int64_t task;
         tl_tasks_take(tasks, &task) && !*j->has_failed && !tl_cancelled(j->run->cancel);) {
        move_to_task(j, task, origins);
        tl_strided thin = block_of(j, &t->thin, origins), other = block_of(j, &t->other, origins);
        if (tl_multiply_thin(&t->layout, thin, other, scratch) < INFINITY)
            tl_run_blocks(t->finish, pointers, origins, &(tl_tasks){.end = t->finish->task_count},
                          j->run->cancel);
        else
            *j->has_failed = true;
    }
}

bool tl_try_thin_products(const tl_cpu_run *run, int stage, int step, int thread,
                          const int64_t *origins)
{
    const tl_thin_products *products = &run->program->steps[step].thin_products;
    atomic_bool has_failed = false;
    job best = {0};
    double least = 1;
    for (const tl_thin_product *t = products->items; t < TL_END(*products); t++) {
        job j = {run, t, stage, thread, origins, &has_failed};
        double share = estimated_time(&j, least);
        if (share < least) {
            least = share;
            best = j;
        }
    }
    if (!best.product)
        return false;
    tl_pool_run(run->pool, best.product->threads, best.product->task_count, run_tasks, &best);
    return !has_failed;
}
