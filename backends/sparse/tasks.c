/* Deals one join out to the threads. The tasks depend only on the data and the number of threads,
 * and each cell gets its terms in their order, so a sum is the same in every run. */
#include <math.h>

#include "backends/sparse/state.h"
#include "support/integer.h"

#define VISITS_PER_THREAD 4000.0 /* below which waking one is not worth it */
#define VISITS_PER_TASK 2000.0
#define VISITS_PER_WEIGHED_ROW 24.0 /* below which weighing the rows costs more than it saves */

enum { CACHE_LINE = 64, SMALL_COPY = 64 /* cells */ };

typedef struct {
    tl_joins *joins;
    const tl_join_nest *nest;
    void *const *operands;
    int64_t task_count;
    char *copies;
    size_t copy_bytes;
    atomic_bool has_failed;
} job;

typedef struct {
    job *job;
    tl_tasks *tasks;
} share;

static void aim(const job *j, tl_worker *w)
{
    const tl_join_nest *nest = j->nest;
    const tl_node *target = nest->target;
    const tl_joined_tensor *held = &j->joins->held[target->id];
    w->owner_mask = nest->threading == TL_OWN_KEYS ? j->task_count - 1 : 0;
    w->owner = 0;
    if (target->is_sparse) {
        int64_t extent = target->indices[target->rank - 1].extent;
        tl_worker_aim(w, held->trie, held->next_changes, nest->reducer, nest->has_distinct_keys,
                      extent > TL_WIDEST_DENSE_AXIS ? 1 : (int32_t)extent);
        return;
    }
    w->cells = tl_cells_for(j->joins, target).data;
    if (target->recursion) {
        w->keys = held->next_changes->root.data;
        w->count = held->next_changes->root.count;
        w->seen = held->is_changed;
    }
}

static void do_tasks(void *context)
{
    const share *s = context;
    const job *j = s->job;
    const tl_join_nest *nest = j->nest;
    tl_worker *w = tl_worker_of(j->joins, s->tasks->thread);
    aim(j, w);
    for (int64_t task; tl_tasks_take(s->tasks, &task) && !atomic_load(&j->has_failed);) {
        if (j->copies)
            w->cells = j->copies + (size_t)task * j->copy_bytes;
        if (nest->threading == TL_OWN_KEYS)
            w->owner = task;
        nest->run(w, j->operands, j->joins->cuts[task], j->joins->cuts[task + 1]);
    }
    tl_worker_unmark(w, nest->slot_count);
}

static void work(const void *context, tl_tasks *tasks)
{
    share s = {*(job *const *)context, tasks};
    if (!tl_join_heap_guard(do_tasks, &s))
        atomic_store(&s.job->has_failed, true);
}

/* The trie whose root the first loop runs over; else NULL. */
static const tl_trie *first_trie(const job *j)
{
    const tl_join_loop *loop = &j->nest->loops[j->nest->depth > 0];
    return j->nest->depth > 0 && loop->driver >= 0 && loop->depth == 0 ? j->operands[loop->driver]
                                                                       : NULL;
}

/* The plan's estimate, scaled by how its tensors have turned out. */
static double expected_visits(const job *j)
{
    const tl_join_nest *nest = j->nest;
    double visits = nest->node->visits, largest = 0;
    for (int i = 0; i < nest->cursors.count; i++) {
        const tl_trie_cursor *cursor = &nest->cursors.items[i];
        double cells = (double)((const tl_trie *)j->operands[i])->cells;
        double share_of_plan = cells / fmax(1, cursor->load->tensor->spread->count);
        if (cursor->load->tensor->role == TL_CHANGES)
            return fmax(cells, visits * share_of_plan);
        largest = fmax(largest, cursor->is_required ? share_of_plan : 0);
    }
    return visits * fmax(1, largest);
}

/* Gives each task about as many of the trie's cells, since a few rows may have most of them. */
static void cut_by_cells(const job *j, const tl_trie *trie)
{
    const int32_t *keys = trie->root.data;
    int64_t total = 0, so_far = 0, task = 1, count = trie->root.count;
    for (int64_t i = 0; i < count; i++)
        total += 1 + trie->directory[keys[i]].count;
    for (int64_t i = 0; i < count; i++) {
        so_far += 1 + trie->directory[keys[i]].count;
        while (task < j->task_count && so_far * j->task_count >= total * task)
            j->joins->cuts[task++] = tl_ceil_div((i + 1) * TL_WHOLE_LOOP, count);
    }
}

static int plan_tasks(job *j)
{
    const tl_join_nest *nest = j->nest;
    int threads = j->joins->threads;
    double visits = nest->threading == TL_ONE_THREAD || threads == 1 ? 0 : expected_visits(j);
    threads = (int)fmax(1, fmin(threads, visits / VISITS_PER_THREAD));
    j->task_count = 1;
    j->joins->cuts[0] = 0;
    if (nest->threading == TL_OWN_KEYS) {
        while (j->task_count < threads)
            j->task_count *= 2;
    } else if (threads > 1) {
        bool has_large_copies =
            nest->threading == TL_ADD_COPIES && tl_node_cells(nest->target) > SMALL_COPY;
        j->task_count = has_large_copies ? threads
                                         : (int64_t)fmin(threads * TL_TASKS_PER_THREAD,
                                                         visits / VISITS_PER_TASK);
    }
    for (int64_t task = 1; task <= j->task_count; task++)
        j->joins->cuts[task] = TL_WHOLE_LOOP * task / j->task_count;
    const tl_trie *trie = threads > 1 && nest->divided_level == 1 ? first_trie(j) : NULL;
    if (trie && trie->directory && visits > VISITS_PER_WEIGHED_ROW * trie->root.count)
        cut_by_cells(j, trie);
    return threads;
}

static tl_tensor copy_of(const job *j, int64_t task)
{
    tl_tensor copy = tl_cells_for(j->joins, j->nest->target);
    copy.data = j->copies + (size_t)task * j->copy_bytes;
    return copy;
}

static void make_copies(job *j)
{
    tl_tensor cells = tl_cells_for(j->joins, j->nest->target);
    j->copy_bytes = (size_t)tl_round_up((int64_t)tl_tensor_bytes(&cells), CACHE_LINE);
    j->copies = tl_scratch_array_fit(&j->joins->copies, &j->joins->working,
                                     j->copy_bytes * (size_t)j->task_count);
    for (int64_t task = 0; task < j->task_count; task++) {
        tl_tensor copy = copy_of(j, task);
        tl_tensor_set_all(&copy, j->nest->target->background);
    }
}

static void add_copies(const job *j)
{
    tl_tensor cells = tl_cells_for(j->joins, j->nest->target);
    for (int64_t cell = 0; cell < cells.cells; cell++) {
        double value = tl_tensor_get(&cells, cell);
        for (int64_t task = 0; task < j->task_count; task++) {
            tl_tensor copy = copy_of(j, task);
            value = tl_combine(j->nest->reducer, value, tl_tensor_get(&copy, cell));
        }
        tl_tensor_set(&cells, cell, value);
    }
}

void tl_run_join(tl_joins *joins, const tl_join_nest *nest, void *const *operands)
{
    job j = {.joins = joins, .nest = nest, .operands = operands}, *shared = &j;
    int threads = plan_tasks(&j);
    if (nest->threading == TL_ADD_COPIES && j.task_count > 1)
        make_copies(&j);
    if (threads > 1)
        tl_pool_run(joins->pool, threads, j.task_count, work, (const void *)&shared);
    else
        do_tasks(&(share){&j, &(tl_tasks){.end = 1}});
    if (atomic_load(&j.has_failed))
        tl_join_heap_fail();
    if (j.copies)
        add_copies(&j);
    if (nest->target->recursion && !nest->target->is_sparse)
        joins->held[nest->target->id].next_changes->root.count = (int32_t)joins->workers[0]->count;
}
