#include "backends/cpu/execute.h"

#include <stdlib.h>

#include "support/clock.h"
#include "support/integer.h"
#include "support/pages.h"
#include "support/units.h"

enum { PAGE = 4096 };

static int pointer_count(const tl_cpu_step *step)
{
    return step->tensors.count + (step->kernel ? step->kernel->buffers.count : 0);
}

static int own_threads(const tl_cpu_step *step)
{
    return step->kernel ? step->kernel->threads : step->call->threads;
}

static int64_t task_count(const tl_cpu_step *step)
{
    return step->kernel ? step->kernel->task_count : step->call->task_count;
}

/* Sets the origins of these walks for that block, and returns those that moved. */
static uint64_t move_walks(const tl_kernel *kernel, int first, int end, int64_t block,
                           int64_t *origins)
{
    uint64_t moved = 0;
    for (int i = end - 1; i >= first; i--) {
        const tl_walk *walk = &kernel->walks.items[i];
        int64_t start = block % walk->count * walk->block;
        int64_t origin = tl_min(start, walk->extent - walk->block);
        moved |= origins[walk->slot] != origin ? tl_index_bit(i) : 0;
        origins[walk->slot] = origin;
        origins[walk->slot + 1] = start - origin;
        block /= walk->count;
    }
    return moved;
}

static void run_kernel(const tl_cpu_run *run, const tl_kernel *kernel, char *const *pointers,
                       int64_t *origins, tl_tasks *tasks)
{
    const tl_routine *routines = kernel->routines.items;
    int packs = kernel->routines.count - 1;
    bool is_packed = false;
    for (int i = 0; i < kernel->walks.count; i++)
        origins[kernel->walks.items[i].slot] = 0;
    for (int64_t task; tl_tasks_take(tasks, &task) && !tl_cancelled(run->cancel);) {
        uint64_t moved = move_walks(kernel, 0, kernel->task_walks, task, origins);
        for (int64_t block = 0; block < kernel->blocks_per_task; block++) {
            moved |= move_walks(kernel, kernel->task_walks, kernel->walks.count, block, origins);
            origins[kernel->flag_slot] = block == 0;
            origins[kernel->flag_slot + 1] = block == kernel->blocks_per_task - 1;
            for (int i = 0; i < packs; i++)
                if (!is_packed || (moved & routines[i].walks))
                    routines[i].run(pointers, origins);
            routines[packs].run(pointers, origins);
            is_packed = true;
            moved = 0;
        }
    }
}

static void run_tasks(const tl_cpu_run *run, int number, int thread, int64_t *origins,
                      tl_tasks *tasks)
{
    const tl_cpu_step *step = &run->program->steps[number];
    char *const *pointers =
        run->pointers + run->first_row[number] + (int64_t)thread * pointer_count(step);
    if (step->kernel)
        run_kernel(run, step->kernel, pointers, origins, tasks);
    for (int64_t task; step->call && tl_tasks_take(tasks, &task) && !tl_cancelled(run->cancel);)
        tl_blas_run(step->call, pointers, origins, task);
}

typedef struct {
    const tl_cpu_run *run;
    const tl_stage *stage;
    int step;
    int64_t block;
    double *step_seconds;
} job;

static void share_step(const void *context, tl_tasks *tasks)
{
    const job *j = context;
    int64_t origins[TL_MAX_ORIGINS];
    tl_stage_origins(j->stage, j->block, origins);
    run_tasks(j->run, j->step, tasks->thread, origins, tasks);
}

/* Thread 0's times stand for all, since every thread runs the same steps all the while. */
static void run_blocks(const void *context, tl_tasks *blocks)
{
    job j = *(const job *)context;
    double *seconds = blocks->thread == 0 ? j.step_seconds : NULL;
    int64_t origins[TL_MAX_ORIGINS];
    while (tl_tasks_take(blocks, &j.block) && !tl_cancelled(j.run->cancel)) {
        tl_stage_origins(j.stage, j.block, origins);
        for (j.step = j.stage->first_step; j.step < j.stage->first_step + j.stage->step_count;
             j.step++) {
            const tl_cpu_step *step = &j.run->program->steps[j.step];
            double start = seconds ? tl_now() : 0;
            if (own_threads(step) > 1)
                tl_pool_run(j.run->pool, own_threads(step), task_count(step), share_step, &j);
            else
                run_tasks(j.run, j.step, blocks->thread, origins,
                          &(tl_tasks){.end = task_count(step)});
            if (seconds)
                seconds[j.step] += tl_now() - start;
        }
    }
}

static void run_stages(const tl_cpu_run *run, bool constant, double *step_seconds)
{
    const tl_cpu_program *program = run->program;
    for (int s = 0; s < program->plan.stages.count; s++) {
        job j = {run, &program->plan.stages.items[s], .step_seconds = step_seconds};
        if (j.stage->is_constant == constant)
            tl_pool_run(run->pool, program->stage_threads[s], j.stage->block_count, run_blocks, &j);
    }
}

void tl_cpu_run_once(const tl_cpu_run *run, double *step_seconds)
{
    run_stages(run, false, step_seconds);
}

/* The working memory holds the intermediates, the shared local tensors, and then each thread's own
 * local tensors and scratch. */
static int64_t shared_bytes(const tl_cpu_program *p)
{
    return tl_round_up(p->plan.work_bytes + p->shared_local_bytes, PAGE);
}

static int64_t thread_bytes(const tl_cpu_program *p)
{
    return tl_round_up(p->local_bytes + p->scratch_bytes, PAGE);
}

typedef struct {
    const tl_tensors *inputs, *outputs;
    char *locals, *scratch;
} places;

static void fill_row(const tl_cpu_run *run, const tl_cpu_step *step, const places *in, char **row)
{
    for (int i = 0; i < step->tensors.count; i++) {
        const tl_buffer *buffer = &run->program->plan.buffers[step->tensors.items[i]->id];
        const tl_tensors *given = buffer->space == TL_SPACE_INPUT ? in->inputs : in->outputs;
        if (buffer->space == TL_SPACE_WORK)
            row[i] = run->work + buffer->at;
        else if (buffer->space == TL_SPACE_CONSTANT)
            row[i] = run->constants + buffer->at;
        else if (buffer->space == TL_SPACE_LOCAL)
            row[i] = in->locals + buffer->at;
        else
            row[i] = given ? given->items[buffer->at].data : NULL;
    }
    for (int i = 0; step->kernel && i < step->kernel->buffers.count; i++)
        row[step->tensors.count + i] = in->scratch + step->kernel->buffers.items[i];
}

/* Returns how many pointers there are, and sets them if there is room already. */
static int64_t lay_out_pointers(const tl_cpu_run *run, const tl_tensors *inputs,
                                const tl_tensors *outputs)
{
    const tl_cpu_program *p = run->program;
    int64_t count = 0;
    for (int s = 0; s < p->plan.stages.count; s++) {
        const tl_stage *stage = &p->plan.stages.items[s];
        for (int i = stage->first_step; i < stage->first_step + stage->step_count; i++) {
            run->first_row[i] = count;
            for (int thread = 0; thread < p->stage_threads[s] * own_threads(&p->steps[i]);
                 thread++) {
                char *own = run->work + shared_bytes(p) + thread * thread_bytes(p);
                places in = {inputs, outputs,
                             p->stage_threads[s] > 1 ? own : run->work + p->plan.work_bytes,
                             own + p->local_bytes};
                if (run->pointers)
                    fill_row(run, &p->steps[i], &in, run->pointers + count);
                count += pointer_count(&p->steps[i]);
            }
        }
    }
    return count;
}

static void unbind(tl_cpu_run *run)
{
    free(run->work);
    free((void *)run->pointers);
    free(run->first_row);
    *run = (tl_cpu_run){run->program, run->pool, run->cancel, .constants = run->constants};
}

static tl_status allocate(int64_t bytes, char **memory, tl_diag *diag)
{
    /* On a huge page, a block that is meant to fill the cache falls evenly on its sets. */
    *memory = tl_pages_alloc(
        (size_t)(bytes > TL_HUGE_PAGE / 16 ? tl_round_up(bytes, TL_HUGE_PAGE) : bytes));
    return *memory ? TL_OK
                   : tl_fail(diag, TL_ERR_MEMORY, "out of memory: the intermediate tensors need %s",
                             tl_show_bytes((double)bytes).text);
}

tl_status tl_cpu_run_bind(tl_cpu_run *run, const tl_tensors *inputs, const tl_tensors *outputs,
                          tl_diag *diag)
{
    const tl_cpu_program *p = run->program;
    unbind(run);
    TL_TRY(allocate(shared_bytes(p) + p->threads * thread_bytes(p), &run->work, diag));
    run->first_row = calloc((size_t)p->plan.steps.count + 1, sizeof *run->first_row);
    if (run->first_row)
        run->pointers = (char **)calloc((size_t)lay_out_pointers(run, inputs, outputs) + 1,
                                        sizeof *run->pointers);
    if (!run->pointers)
        return tl_fail_memory(diag);
    lay_out_pointers(run, inputs, outputs);
    return p->blas_callers ? tl_blas_require_room(p->blas_callers, diag) : TL_OK;
}

tl_status tl_cpu_run_constants(tl_cpu_run *run, tl_diag *diag)
{
    if (run->program->plan.constant_bytes == 0)
        return TL_OK;
    TL_TRY(allocate(run->program->plan.constant_bytes, &run->constants, diag));
    TL_TRY(tl_cpu_run_bind(run, NULL, NULL, diag));
    run_stages(run, true, NULL);
    unbind(run);
    return tl_cancelled(run->cancel) ? tl_fail(diag, TL_INTERRUPTED, "interrupted") : TL_OK;
}

void tl_cpu_run_release(tl_cpu_run *run)
{
    unbind(run);
    free(run->constants);
    run->constants = NULL;
}
