/* Each thread of a job is dealt a run of tasks. It takes them from the front, and then others' from
 * the back. A worker joins a job only by taking a task, so the caller waits for no one else. */
#include "backends/cpu/runtime/pool.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "backends/cpu/runtime/migration.h"
#include "support/clock.h"
#include "support/host.h"
#include "support/integer.h"

/* Long enough to bridge the gap between steps, short enough not to disturb what runs next. */
#define SPIN_SECONDS 200e-6

/* How often a waiting caller looks for a worker that has lost its CPU. */
#define WATCH_SECONDS 30e-6

/* A worker that has not come for its tasks by then may be queued behind the caller. */
#define LATE_SECONDS 100e-6

enum { APART = 128, SPINS_PER_LOOK = 256 };

/* The first stands for the caller. */
typedef struct {
    alignas(APART) _Atomic int64_t left; /* of its run; whoever lowers this has a task */
    _Atomic int64_t back;
    int64_t front;
    atomic_bool is_working, is_asleep;
    _Atomic double late_at; /* 0 until the caller has to do its tasks */
    alignas(APART) sem_t alarm;
    tl_pool *pool;
    tl_migrant place;
    int cpu;
} worker;

struct tl_pool {
    alignas(APART) _Atomic int64_t unfinished; /* tasks of the job */
    int threads;                               /* likewise */
    tl_pool_fn *work;
    const void *job;
    alignas(APART) atomic_bool is_closing;
    atomic_int callers_cpu;
    bool is_crowded;                     /* it has more threads than CPUs */
    int size, started;                   /* its threads, and how many of its workers exist */
    alignas(APART) atomic_bool is_taken; /* by a caller */
    bool has_forked;                     /* so the workers must be started again */
    atomic_int sleeping;
    int users;     /* of a shared one */
    tl_pool *next; /* likewise */
    worker workers[];
};

static void relax(void)
{
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
}

static void wake(worker *w)
{
    if (atomic_load(&w->is_asleep) && atomic_exchange(&w->is_asleep, false))
        sem_post(&w->alarm);
}

/* Follows the setting of `is_asleep`, and then a last look at what is awaited. */
static void sleep_unless(worker *self, bool is_ready)
{
    if (is_ready && atomic_exchange(&self->is_asleep, false))
        return;
    while (sem_wait(&self->alarm) != 0)
        continue;
}

static bool claim(worker *owner)
{
    int64_t left = atomic_load(&owner->left);
    while (left > 0 && !atomic_compare_exchange_weak(&owner->left, &left, left - 1))
        continue;
    return left > 0;
}

/* Linux may wake a worker on the caller's CPU, and leave it waiting there for milliseconds. */
static void note_absence(const tl_pool *pool, worker *absent)
{
    double now = tl_now(), late_at = atomic_load_explicit(&absent->late_at, memory_order_relaxed);
    if (now < late_at)
        return;
    if (late_at > 0)
        tl_migrant_leave(&absent->place, sched_getcpu(), pool->size);
    atomic_store_explicit(&absent->late_at, now + LATE_SECONDS, memory_order_relaxed);
}

bool tl_tasks_take(tl_tasks *tasks, int64_t *task)
{
    tl_pool *pool = tasks->pool;
    if (tasks->next < tasks->end) {
        *task = tasks->next++;
        return true;
    }
    for (; pool && tasks->emptied < pool->threads; tasks->emptied++) {
        worker *owner = &pool->workers[(tasks->thread + tasks->emptied) % pool->threads];
        if (claim(owner)) {
            if (tasks->thread == 0 && tasks->emptied > 0 && tasks->emptied <= pool->started &&
                !atomic_load(&owner->is_working))
                note_absence(pool, owner);
            *task = tasks->emptied == 0 ? owner->front++ : atomic_fetch_sub(&owner->back, 1) - 1;
            tasks->taken++;
            return true;
        }
    }
    return false;
}

int64_t tl_tasks_mirror(const tl_tasks *tasks, int64_t task_count, int64_t task)
{
    int threads = tasks->pool ? tasks->pool->threads : 1;
    int64_t run = ((task + 1) * threads - 1) / task_count;
    return task_count * run / threads + task_count * (run + 1) / threads - 1 - task;
}

/* For a thread that has claimed its first task. Work that gives up early drops the rest. */
static void do_share(tl_pool *pool, int thread)
{
    int64_t first = pool->workers[thread].front++;
    tl_tasks tasks = {pool, thread, .next = first, .end = first + 1, .taken = 1};
    pool->work(pool->job, &tasks);
    for (; tasks.emptied < pool->threads; tasks.emptied++)
        tasks.taken +=
            atomic_exchange(&pool->workers[(thread + tasks.emptied) % pool->threads].left, 0);
    atomic_fetch_sub(&pool->unfinished, tasks.taken);
}

static bool is_called(const worker *self)
{
    return atomic_load(&self->left) > 0 || atomic_load(&self->pool->is_closing);
}

/* Only for the pool's own threads: another process would keep the CPU for a whole time slice. */
static void make_way(const tl_pool *pool)
{
    if (pool->is_crowded || sched_getcpu() == atomic_load(&pool->callers_cpu))
        sched_yield();
}

static void await_call(worker *self)
{
    double patience = tl_now() + SPIN_SECONDS;
    for (unsigned spins = 1; !is_called(self); spins++) {
        relax();
        if (spins % SPINS_PER_LOOK != 0)
            continue;
        if (tl_now() < patience) {
            make_way(self->pool);
            continue;
        }
        atomic_store(&self->is_asleep, true);
        atomic_fetch_add(&self->pool->sleeping, 1);
        sleep_unless(self, is_called(self));
        atomic_fetch_sub(&self->pool->sleeping, 1);
        patience = tl_now() + SPIN_SECONDS;
    }
}

static void *serve(void *argument)
{
    worker *self = argument;
    tl_pool *pool = self->pool;
    if (self->cpu >= 0)
        tl_host_pin(&self->cpu, 1);
    for (await_call(self); !atomic_load(&pool->is_closing); await_call(self)) {
        int cpu = sched_getcpu();
        if (cpu == atomic_load(&pool->callers_cpu))
            tl_migrant_leave(&self->place, cpu, pool->size);
        if (!claim(self))
            continue;
        atomic_store_explicit(&self->is_working, true, memory_order_relaxed);
        atomic_store_explicit(&self->late_at, 0, memory_order_relaxed);
        do_share(pool, (int)(self - pool->workers));
        atomic_store(&self->is_working, false);
        wake(&pool->workers[0]);
    }
    return NULL;
}

/* Workers take no signals, which are the program's to handle. */
static int start_workers(tl_pool *pool, const int *cpus)
{
    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    int error = 0;
    for (int i = 1; i < pool->size && !error; i++) {
        worker *w = &pool->workers[i];
        w->cpu = cpus ? cpus[i] : -1;
        error = pthread_create(&w->place.thread, NULL, serve, w);
        pool->started += !error;
    }
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    return error;
}

/* Else the worker would hold up the job for the rest of another process's time slice. */
static void lend_cpu(tl_pool *pool, worker *stalled)
{
    int cpu = sched_getcpu();
    tl_migrant_enter(&stalled->place, cpu);
    atomic_store(&pool->workers[0].is_asleep, true);
    sleep_unless(&pool->workers[0], !atomic_load(&stalled->is_working));
    tl_migrant_leave(&stalled->place, sched_getcpu(), pool->size);
}

static void await_workers(tl_pool *pool)
{
    double next_look = 0;
    for (unsigned spins = 1; atomic_load(&pool->unfinished) > 0; spins++) {
        relax();
        if (spins % SPINS_PER_LOOK != 0 || tl_now() < next_look)
            continue;
        for (worker *w = pool->workers + 1; w < pool->workers + pool->threads; w++)
            if (atomic_load(&w->is_working) && tl_migrant_is_stalled(&w->place))
                lend_cpu(pool, w);
        next_look = tl_now() + WATCH_SECONDS;
    }
}

/* The caller's first task is claimed already. */
static void deal_tasks(tl_pool *pool, int64_t count)
{
    atomic_store_explicit(&pool->unfinished, count, memory_order_relaxed);
    for (int i = 0; i < pool->threads; i++) {
        worker *w = &pool->workers[i];
        int64_t end = count * (i + 1) / pool->threads;
        w->front = count * i / pool->threads;
        atomic_store_explicit(&w->back, end, memory_order_relaxed);
        atomic_store_explicit(&w->left, end - w->front - (i == 0), memory_order_release);
    }
    /* A write, so that a worker that is falling asleep either counts here or sees its tasks. */
    if (atomic_fetch_add(&pool->sleeping, 0) > 0)
        for (int i = 1; i < pool->threads; i++)
            wake(&pool->workers[i]);
}

void tl_pool_run(tl_pool *pool, int threads, int64_t task_count, tl_pool_fn *work, const void *job)
{
    if (threads <= 1 || task_count <= 1 || atomic_exchange(&pool->is_taken, true)) {
        work(job, &(tl_tasks){.end = task_count});
        return;
    }
    if (pool->has_forked) /* the tasks of a worker that cannot start go to the others */
        start_workers(pool, NULL);
    pool->has_forked = false;
    int cpu = sched_getcpu();
    if (cpu != atomic_load(&pool->callers_cpu))
        atomic_store(&pool->callers_cpu, cpu);
    pool->threads = (int)tl_min(threads, task_count);
    pool->work = work;
    pool->job = job;
    deal_tasks(pool, task_count);
    do_share(pool, 0);
    await_workers(pool);
    atomic_store_explicit(&pool->is_taken, false, memory_order_release);
}

static void destroy(tl_pool *pool)
{
    atomic_store(&pool->is_closing, true);
    for (int i = 1; i <= pool->started; i++)
        wake(&pool->workers[i]);
    for (int i = 1; i <= pool->started; i++)
        pthread_join(pool->workers[i].place.thread, NULL);
    for (int i = 0; i < pool->size; i++)
        sem_destroy(&pool->workers[i].alarm);
    free(pool);
}

/* To a pool with no worker and no job. */
static void reset(tl_pool *pool)
{
    for (int i = 0; i < pool->size; i++) {
        pool->workers[i] = (worker){.pool = pool};
        sem_init(&pool->workers[i].alarm, 0, 0);
    }
    pool->sleeping = pool->started = 0;
    pool->is_taken = false;
}

static tl_status create(int threads, const int *cpus, tl_pool **pool, tl_diag *diag)
{
    size_t bytes = sizeof(tl_pool) + (size_t)threads * sizeof(worker);
    *pool = aligned_alloc(APART, bytes);
    if (!*pool)
        return tl_fail_memory(diag);
    memset(*pool, 0, bytes);
    (*pool)->size = threads;
    (*pool)->is_crowded = !cpus && threads > tl_allowed_cpu_count();
    reset(*pool);
    int error = start_workers(*pool, cpus);
    if (!error)
        return TL_OK;
    destroy(*pool);
    *pool = NULL;
    return tl_fail(diag, TL_ERR_BACKEND, "cannot start %d threads: %s", threads, strerror(error));
}

static pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER;
static tl_pool *shared_pools;

static void before_fork(void)
{
    pthread_mutex_lock(&shared_lock);
}

static void in_parent(void)
{
    pthread_mutex_unlock(&shared_lock);
}

/* Pools with CPUs of their own last only for a benchmark, which a child does not carry on. */
static void in_child(void)
{
    for (tl_pool *pool = shared_pools; pool; pool = pool->next) {
        reset(pool);
        pool->has_forked = true;
    }
    pthread_mutex_unlock(&shared_lock);
}

__attribute__((constructor)) static void prepare_for_forks(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}

tl_status tl_pool_open(int threads, const int *cpus, tl_pool **pool, tl_diag *diag)
{
    if (cpus)
        return create(threads, cpus, pool, diag);
    pthread_mutex_lock(&shared_lock);
    tl_pool **place = &shared_pools;
    while (*place && (*place)->size != threads)
        place = &(*place)->next;
    tl_status status = *place ? TL_OK : create(threads, NULL, place, diag);
    *pool = *place;
    if (*pool)
        (*pool)->users++;
    pthread_mutex_unlock(&shared_lock);
    return status;
}

void tl_pool_close(tl_pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&shared_lock);
    bool is_last = pool->users <= 1;
    pool->users--;
    for (tl_pool **place = &shared_pools; is_last && *place; place = &(*place)->next)
        if (*place == pool) {
            *place = pool->next;
            break;
        }
    pthread_mutex_unlock(&shared_lock);
    if (is_last)
        destroy(pool);
}
