#include "backends/cpu/memory.h"

#include <stdlib.h>

#include "support/integer.h"
#include "support/pages.h"
#include "support/units.h"

/* The working memory holds the intermediates, the shared local tensors, and then each thread's own
 * local tensors and scratch. Last comes what they need for thin products, which most runs never
 * touch.
 */
static int64_t shared_bytes(const tl_cpu_program *p)
{
    return tl_round_up(p->plan.work_bytes + p->shared_local_bytes, TL_PAGE);
}

static int64_t thread_bytes(const tl_cpu_program *p)
{
    return tl_round_up(p->local_bytes + p->scratch_bytes, TL_PAGE);
}

static char *own_memory(const tl_cpu_run *run, int thread)
{
    return run->work + shared_bytes(run->program) + thread * thread_bytes(run->program);
}

char *tl_cpu_thin_memory(const tl_cpu_run *run, int thread)
{
    return own_memory(run, run->program->threads) +
           thread * tl_round_up(run->program->thin_bytes, TL_PAGE);
}

static char *local_memory(const tl_cpu_run *run, int stage, int thread)
{
    const tl_cpu_program *p = run->program;
    return p->stage_threads[stage] > 1 ? own_memory(run, thread) : run->work + p->plan.work_bytes;
}

char *tl_cpu_address_of(const tl_cpu_run *run, const tl_node *tensor, int stage, int thread)
{
    const tl_cpu_program *p = run->program;
    const tl_buffer *buffer = &p->plan.buffers[(tensor->source ? tensor->source : tensor)->id];
    switch (buffer->space) {
    case TL_SPACE_WORK:
        return run->work + buffer->at;
    case TL_SPACE_CONSTANT:
        return run->constants + buffer->at;
    case TL_SPACE_LOCAL:
        return local_memory(run, stage, thread) + buffer->at;
    case TL_SPACE_INPUT:
        return run->bound[buffer->at];
    default:
        return run->bound[p->plan.graph->inputs.count + buffer->at];
    }
}

static void fill_row(const tl_cpu_run *run, int stage, const tl_cpu_step *step, int thread,
                     char **row)
{
    for (int i = 0; i < step->tensors.count; i++)
        row[i] = tl_cpu_address_of(run, step->tensors.items[i].tensor, stage, thread) +
                 step->tensors.items[i].start;
    char *scratch = own_memory(run, thread) + run->program->local_bytes;
    if (step->sorting)
        row[step->tensors.count] = scratch;
    char *lasting = local_memory(run, stage, thread) + step->lasting_at;
    for (int i = 0; step->kernel && i < step->kernel->buffers.count; i++) {
        tl_kernel_buffer buffer = step->kernel->buffers.items[i];
        row[step->tensors.count + i] = buffer.table
                                           ? (char *)buffer.table
                                           : (buffer.is_lasting ? lasting : scratch) + buffer.at;
    }
}

/* Returns how many pointers there are, and sets them if there is room already. */
static int64_t lay_out_pointers(const tl_cpu_run *run)
{
    const tl_cpu_program *p = run->program;
    int64_t count = 0;
    for (int s = 0; s < p->plan.stages.count; s++) {
        const tl_stage *stage = &p->plan.stages.items[s];
        for (int i = stage->first_step; i < stage->first_step + stage->step_count; i++) {
            run->first_row[i] = count;
            for (int thread = 0; thread < p->stage_threads[s] * tl_cpu_own_threads(&p->steps[i]);
                 thread++) {
                if (run->pointers)
                    fill_row(run, s, &p->steps[i], thread, run->pointers + count);
                count += tl_cpu_pointer_count(&p->steps[i]);
            }
        }
    }
    return count;
}

void tl_cpu_release_work(tl_cpu_run *run)
{
    free(run->work);
    free((void *)run->pointers);
    free((void *)run->bound);
    free(run->first_row);
    *run = (tl_cpu_run){run->program, run->pool, run->cancel, .constants = run->constants};
}

static tl_status allocate(int64_t bytes, char **memory, tl_diag *diag)
{
    bytes += TL_SLACK_BYTES;
    /* On a huge page, a block that is meant to fill the cache falls evenly on its sets. */
    *memory = tl_pages_alloc(
        (size_t)(bytes > TL_HUGE_PAGE / 16 ? tl_round_up(bytes, TL_HUGE_PAGE) : bytes));
    return *memory ? TL_OK
                   : tl_fail(diag, TL_ERR_MEMORY, "out of memory: the intermediate tensors need %s",
                             tl_show_bytes((double)bytes).text);
}

static tl_status reserve_work(tl_cpu_run *run, tl_diag *diag)
{
    const tl_cpu_program *p = run->program;
    const tl_graph *graph = p->plan.graph;
    tl_cpu_release_work(run);
    TL_TRY(allocate(shared_bytes(p) +
                        p->threads * (thread_bytes(p) + tl_round_up(p->thin_bytes, TL_PAGE)),
                    &run->work, diag));
    if (p->blas_callers)
        TL_TRY(tl_blas_require_room(p->blas_callers, diag));
    run->bound = (char **)calloc((size_t)graph->inputs.count + (size_t)graph->outputs.count + 1,
                                 sizeof *run->bound);
    run->first_row = calloc((size_t)p->plan.steps.count + 1, sizeof *run->first_row);
    if (run->bound && run->first_row)
        run->pointers = (char **)calloc((size_t)lay_out_pointers(run) + 1, sizeof *run->pointers);
    if (!run->pointers)
        return tl_fail_memory(diag);
    lay_out_pointers(run);
    return TL_OK;
}

static bool point_at(char **bound, const tl_tensors *tensors)
{
    bool has_moved = false;
    for (int i = 0; i < tensors->count; i++) {
        has_moved |= bound[i] != tensors->items[i].data;
        bound[i] = tensors->items[i].data;
    }
    return has_moved;
}

tl_status tl_cpu_memory_bind(tl_cpu_run *run, const tl_tensors *inputs, const tl_tensors *outputs,
                             tl_diag *diag)
{
    if (!run->pointers)
        TL_TRY(reserve_work(run, diag));
    bool inputs_moved = point_at(run->bound, inputs);
    if (point_at(run->bound + inputs->count, outputs) || inputs_moved)
        lay_out_pointers(run);
    return TL_OK;
}

tl_status tl_cpu_reserve_for_constants(tl_cpu_run *run, tl_diag *diag)
{
    TL_TRY(allocate(run->program->plan.constant_bytes, &run->constants, diag));
    return reserve_work(run, diag);
}

void tl_cpu_run_release(tl_cpu_run *run)
{
    tl_cpu_release_work(run);
    free(run->constants);
    run->constants = NULL;
}
