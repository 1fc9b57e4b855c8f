#include "backends/cpu/execute.h"

#include <stdlib.h>
#include <string.h>

#include "backends/cpu/runtime/blocks.h"
#include "backends/cpu/runtime/sorting.h"
#include "backends/cpu/schedule/skipping.h"
#include "backends/cpu/thin/run.h"
#include "support/clock.h"
#include "support/integer.h"

static int64_t task_count(const tl_cpu_step *step)
{
    return step->kernel ? step->kernel->task_count : step->call ? step->call->task_count : 1;
}

static void run_tasks(const tl_cpu_run *run, int number, int thread, int64_t *origins,
                      tl_tasks *tasks)
{
    const tl_cpu_step *step = &run->program->steps[number];
    char *const *pointers = tl_cpu_pointers_of(run, number, thread);
    if (step->kernel)
        tl_run_blocks(step->kernel, pointers, origins, tasks, run->cancel);
    if (step->sorting)
        tl_sorting_run(step->sorting, pointers, pointers[step->tensors.count]);
    for (int64_t task; step->call && tl_tasks_take(tasks, &task) && !tl_cancelled(run->cancel);)
        tl_blas_run(step->call, pointers, origins, task);
}

typedef struct {
    const tl_cpu_run *run;
    const tl_stage *stage;
    int step;
    int64_t block, task_groups;
    double *step_seconds;
    int64_t packed_run;     /* 1 + the run of blocks that the lasting packs are for */
    const int64_t *origins; /* of the block, for the threads that share a step */
} job;

static void share_step(const void *context, tl_tasks *tasks)
{
    const job *j = context;
    int64_t origins[TL_MAX_ORIGINS];
    if (j->stage->region)
        memcpy(origins, j->origins, (size_t)j->stage->region->loop_count * sizeof *origins);
    run_tasks(j->run, j->step, tasks->thread, origins, tasks);
}

static inline void run_step(const job *j, int thread, int64_t *origins)
{
    const tl_cpu_step *step = &j->run->program->steps[j->step];
    int stage = (int)(j->stage - j->run->program->plan.stages.items);
    if (step->thin_products.count > 0 &&
        tl_try_thin_products(j->run, stage, j->step, thread, origins))
        return;
    if (step->kernel && step->kernel->walks.count == 0) {
        char *const *pointers = tl_cpu_pointers_of(j->run, j->step, thread);
        const tl_kernel *kernel = step->kernel;
        for (const tl_routine *r = kernel->routines.items; r < TL_END(kernel->routines); r++)
            if (!r->is_lasting)
                r->run(pointers, origins);
    } else if (tl_cpu_own_threads(step) > 1) {
        tl_pool_run(j->run->pool, tl_cpu_own_threads(step), task_count(step), share_step, j);
    } else {
        run_tasks(j->run, j->step, thread, origins, &(tl_tasks){.end = task_count(step)});
    }
}

static bool is_ordered(const tl_stage *stage)
{
    return stage->region && stage->region->is_ordered;
}

static inline bool is_due(const job *j, const int64_t *origins)
{
    const tl_region *region = j->stage->region;
    if (!region || !region->is_ordered)
        return true;
    const tl_cpu_step *step = &j->run->program->steps[j->step];
    int64_t now = origins[region->loop_count - 1];
    return now >= step->first_due && now < step->end_due;
}

/* Thread 0's times stand for all, since every thread runs the same steps all the while. */
static inline void run_steps(job *j, int thread, int64_t *origins)
{
    double *seconds = thread == 0 ? j->step_seconds : NULL;
    for (int i = 0; i < j->stage->step_count; i++) {
        double start = seconds ? tl_now() : 0;
        j->step = j->stage->first_step + i;
        if (is_due(j, origins))
            run_step(j, thread, origins);
        if (seconds)
            seconds[j->step] += tl_now() - start;
    }
}

/* Clears the rings, and packs what is the same in each turn of the region's last loop. */
static void start_chain(const job *j, int thread, int64_t *origins)
{
    const tl_cpu_program *p = j->run->program;
    for (int i = j->stage->first_step; i < j->stage->first_step + j->stage->step_count; i++) {
        char *const *pointers = tl_cpu_pointers_of(j->run, i, thread);
        const tl_node *node = p->plan.steps.items[i].node;
        const tl_kernel *kernel = p->steps[i].kernel;
        if (node->steps.history > 0)
            memset(pointers[0], 0, (size_t)p->plan.buffers[node->id].bytes);
        for (int k = 0; kernel && k < kernel->routines.count; k++)
            if (kernel->routines.items[k].is_lasting)
                tl_pack_all_blocks(kernel, &kernel->routines.items[k], pointers, origins);
    }
}

static void move_to_turn(const tl_region *region, int64_t turn, int64_t *origins)
{
    int loop = region->loop_count - 1;
    origins[loop] = region->is_backward ? region->loops[loop].extent - 1 - turn : turn;
}

static bool is_idle(const job *j, const tl_expr_list *bounds, int64_t turn, int64_t *origins)
{
    move_to_turn(j->stage->region, turn, origins);
    return tl_block_is_unwanted(bounds, origins);
}

enum { MAX_DIRECT_CALLS = 32 };

/* A routine that is a whole step, or a pack for one. */
typedef struct {
    tl_kernel_fn *run;
    char *const *pointers;
    int64_t first_due, end_due;
} direct_call;

/* Gives their number, or 0 if some step needs more than that. */
static int list_direct_calls(const job *j, int thread, direct_call *calls)
{
    int count = 0;
    for (int i = j->stage->first_step; i < j->stage->first_step + j->stage->step_count; i++) {
        const tl_cpu_step *step = &j->run->program->steps[i];
        const tl_kernel *kernel = step->kernel;
        if (!kernel || kernel->walks.count > 0 || step->thin_products.count > 0 ||
            count + kernel->routines.count > MAX_DIRECT_CALLS)
            return 0;
        for (const tl_routine *r = kernel->routines.items; r < TL_END(kernel->routines); r++)
            if (!r->is_lasting)
                calls[count++] = (direct_call){r->run, tl_cpu_pointers_of(j->run, i, thread),
                                               step->first_due, step->end_due};
    }
    return count;
}

/* For small steps, which would spend most of their time in finding their kernels. */
static bool run_turns_directly(const job *j, int thread, int64_t *origins, int64_t first,
                               int64_t end)
{
    direct_call calls[MAX_DIRECT_CALLS];
    int count = list_direct_calls(j, thread, calls);
    const tl_region *region = j->stage->region;
    const atomic_bool *cancel = j->run->cancel;
    int64_t *origin = &origins[region->loop_count - 1], direction = region->is_backward ? -1 : 1;
    move_to_turn(region, first, origins);
    for (int64_t left = end - first, now = *origin; count > 0 && left > 0 && !tl_cancelled(cancel);
         left--, now += direction) {
        *origin = now;
        for (const direct_call *call = calls; call < calls + count; call++)
            if (now >= call->first_due && now < call->end_due)
                call->run(call->pointers, origins);
    }
    return count > 0;
}

/* Idle turns are skipped in pairs, which leaves each ring as the next turn expects it. The last
 * turn hands on the results. */
static void run_turns(job *j, int thread, int64_t *origins, int64_t first, int64_t end)
{
    const tl_cpu_program *p = j->run->program;
    const tl_expr_list *bounds = &p->stage_bounds[j->stage - p->plan.stages.items];
    if (bounds->count == 0 && !j->step_seconds &&
        run_turns_directly(j, thread, origins, first, end))
        return;
    for (int64_t turn = first; turn < end && !tl_cancelled(j->run->cancel); turn++) {
        while (bounds->count > 0 && turn + 2 < end && is_idle(j, bounds, turn, origins) &&
               is_idle(j, bounds, turn + 1, origins))
            turn += 2;
        move_to_turn(j->stage->region, turn, origins);
        run_steps(j, thread, origins);
    }
}

static int64_t turn_count(const tl_stage *stage)
{
    return stage->region->loops[stage->region->loop_count - 1].extent;
}

static void start_run(job *j, int thread, int64_t *origins)
{
    const tl_region *region = j->stage->region;
    if (!region || region->loop_count == 0)
        return;
    const tl_loop *last = &region->loops[region->loop_count - 1];
    int64_t run = 1 + j->block / tl_ceil_div(last->extent, last->block);
    if (run != j->packed_run)
        start_chain(j, thread, origins);
    j->packed_run = run;
}

static void run_block(job *j, int thread)
{
    int64_t origins[TL_MAX_ORIGINS];
    j->origins = origins;
    tl_stage_origins(j->stage, j->block, origins);
    if (is_ordered(j->stage)) {
        start_chain(j, thread, origins);
        run_turns(j, thread, origins, 0, turn_count(j->stage));
    } else {
        start_run(j, thread, origins);
        run_steps(j, thread, origins);
    }
    j->origins = NULL;
}

static void run_group(job *j, int thread, int64_t group)
{
    for (int64_t i = 0; (j->block = tl_stage_group_block(j->stage, group, i)) >= 0; i++)
        run_block(j, thread);
}

/* A thread gets the part of the tensors that it has in other steps, which its cache may hold. It
 * goes backwards, since the last groups are the largest, by an overlap or under a causal mask. */
static void run_few_groups(const void *context, tl_tasks *tasks)
{
    job j = *(const job *)context;
    for (int64_t task; tl_tasks_take(tasks, &task) && !tl_cancelled(j.run->cancel);)
        run_group(&j, tasks->thread, tl_tasks_mirror(tasks, j.stage->group_count, task));
}

/* Runs groups from the first on, while they are single blocks along the last loop. Gives how many.
 */
static int64_t run_groups_directly(job *j, int thread, int64_t first, int64_t end)
{
    direct_call calls[MAX_DIRECT_CALLS];
    const tl_region *region = j->stage->region;
    int count = region->is_ordered || j->step_seconds ? 0 : list_direct_calls(j, thread, calls);
    if (count == 0 || tl_stage_group_block(j->stage, first, 1) >= 0)
        return 0;
    int64_t origins[TL_MAX_ORIGINS], *origin = &origins[region->loop_count - 1], group = first;
    j->block = tl_stage_group_block(j->stage, first, 0);
    tl_stage_origins(j->stage, j->block, origins);
    start_run(j, thread, origins);
    tl_loop last = region->loops[region->loop_count - 1];
    int64_t stop = last.extent % last.block == 0 ? last.extent : last.extent - 2 * last.block;
    for (; group < end && *origin < stop && !tl_cancelled(j->run->cancel);
         group++, *origin += last.block)
        for (const direct_call *call = calls; call < calls + count; call++)
            call->run(call->pointers, origins);
    return group - first;
}

/* Small ones go forwards, and several to a task, which keeps the hardware's streams going. */
static void run_many_groups(const void *context, tl_tasks *tasks)
{
    job j = *(const job *)context;
    for (int64_t task; tl_tasks_take(tasks, &task);) {
        int64_t group = task * j.task_groups,
                end = tl_min(group + j.task_groups, j.stage->group_count);
        while (group < end && !tl_cancelled(j.run->cancel)) {
            int64_t done = run_groups_directly(&j, tasks->thread, group, end);
            if (done == 0)
                run_group(&j, tasks->thread, group);
            group += tl_max(done, 1);
        }
    }
}

static void run_stage(const tl_cpu_run *run, int number, double *step_seconds)
{
    enum { TASKS_PER_THREAD = 32 };
    job j = {run, &run->program->plan.stages.items[number], .step_seconds = step_seconds};
    int threads = run->program->stage_threads[number];
    int64_t groups = j.stage->group_count;
    j.task_groups = groups / threads / TASKS_PER_THREAD;
    if (!j.stage->region)
        run_block(&j, 0);
    else if (j.task_groups > 0)
        tl_pool_run(run->pool, threads, tl_ceil_div(groups, j.task_groups), run_many_groups, &j);
    else
        tl_pool_run(run->pool, threads, groups, run_few_groups, &j);
    /* Other threads could see later stores before streamed ones. A worker's share of a job ends in
     * a locked instruction, which orders them too. */
    if (run->program->kernels.outgrows_caches)
        atomic_thread_fence(memory_order_seq_cst);
}

static bool is_needed(const tl_cpu_run *run, int stage)
{
    tl_branch branch = run->program->plan.stages.items[stage].branch;
    if (!branch.test)
        return true;
    const void *cell = tl_cpu_address_of(run, branch.test, stage, 0);
    double value = branch.test->type == TL_F64 ? *(const double *)cell : *(const float *)cell;
    return (value == 0) == branch.is_fallback;
}

void tl_cpu_run_once(const tl_cpu_run *run, double *step_seconds)
{
    const tl_plan *plan = &run->program->plan;
    for (int s = 0; s < plan->stages.count; s++)
        if (tl_stage_is_timed(&plan->stages.items[s]) && is_needed(run, s))
            run_stage(run, s, step_seconds);
}

tl_status tl_cpu_run_bind(tl_cpu_run *run, const tl_tensors *inputs, const tl_tensors *outputs,
                          tl_diag *diag)
{
    TL_TRY(tl_cpu_memory_bind(run, inputs, outputs, diag));
    for (int s = 0; s < run->program->plan.stages.count; s++)
        if (run->program->plan.stages.items[s].is_conversion)
            run_stage(run, s, NULL);
    return TL_OK;
}

tl_status tl_cpu_run_constants(tl_cpu_run *run, tl_diag *diag)
{
    if (run->program->plan.constant_bytes == 0)
        return TL_OK;
    TL_TRY(tl_cpu_reserve_for_constants(run, diag));
    for (int s = 0; s < run->program->plan.stages.count; s++)
        if (run->program->plan.stages.items[s].is_constant)
            run_stage(run, s, NULL);
    tl_cpu_release_work(run);
    return tl_cancelled(run->cancel) ? tl_fail(diag, TL_INTERRUPTED, "interrupted") : TL_OK;
}

typedef struct {
    const tl_cpu_run *run;
    tl_step_observer *observer;
    void *argument;
    const void **operands;
} inspection;

static tl_status inspect_steps(const inspection *in, int stage, job *j, int64_t *origins,
                               tl_diag *diag)
{
    const tl_plan *plan = &in->run->program->plan;
    for (j->step = j->stage->first_step; j->step < j->stage->first_step + j->stage->step_count;
         j->step++) {
        const tl_node *node = plan->steps.items[j->step].node;
        if (!is_due(j, origins))
            continue;
        run_step(j, 0, origins);
        if (tl_cancelled(in->run->cancel))
            return tl_fail(diag, TL_INTERRUPTED, "interrupted");
        for (int i = 0; i < node->operands.count; i++)
            in->operands[i] = tl_cpu_address_of(in->run, node->operands.items[i], stage, 0);
        tl_step_state state = {node, origins, tl_cpu_address_of(in->run, node, stage, 0),
                               in->operands};
        TL_TRY(in->observer(&state, in->argument, diag));
    }
    return TL_OK;
}

/* Of a chain, it shows the first two turns, one in the middle and the last two. */
static tl_status inspect_block(const inspection *in, int stage, int64_t block, tl_diag *diag)
{
    int64_t origins[TL_MAX_ORIGINS];
    job j = {in->run, &in->run->program->plan.stages.items[stage], .origins = origins};
    tl_stage_origins(j.stage, block, origins);
    start_chain(&j, 0, origins);
    if (!is_ordered(j.stage))
        return inspect_steps(in, stage, &j, origins, diag);
    int64_t count = turn_count(j.stage), done = 0;
    const int64_t shown[] = {0, 1, count / 2, count - 2, count - 1};
    for (int i = 0; i < TL_COUNT(shown); i++) {
        if (shown[i] < done || shown[i] >= count)
            continue;
        run_turns(&j, 0, origins, done, shown[i]);
        move_to_turn(j.stage->region, shown[i], origins);
        TL_TRY(inspect_steps(in, stage, &j, origins, diag));
        done = shown[i] + 1;
    }
    return TL_OK;
}

/* A region runs as usual, and then some of its blocks run again, one step at a time. */
static tl_status inspect_stages(const inspection *in, tl_diag *diag)
{
    const tl_plan *plan = &in->run->program->plan;
    for (int s = 0; s < plan->stages.count; s++) {
        const tl_stage *stage = &plan->stages.items[s];
        if (!is_needed(in->run, s))
            continue;
        if (stage->block_count > TL_INSPECTED_BLOCKS)
            run_stage(in->run, s, NULL);
        int64_t block;
        for (int i = 0; (block = tl_stage_sampled_block(stage, i, TL_INSPECTED_BLOCKS)) >= 0; i++)
            TL_TRY(inspect_block(in, s, block, diag));
    }
    return TL_OK;
}

tl_status tl_cpu_run_inspect(const tl_cpu_run *run, tl_step_observer *observer, void *argument,
                             tl_diag *diag)
{
    inspection in = {
        run, observer, argument,
        (const void **)calloc((size_t)run->program->plan.graph->id_count + 1, sizeof(void *))};
    tl_status status = in.operands ? inspect_stages(&in, diag) : tl_fail_memory(diag);
    free((void *)in.operands);
    return status;
}
