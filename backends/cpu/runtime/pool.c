#include "backends/cpu/runtime/pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "support/clock.h"
#include "support/host.h"

/* Long enough to bridge the gap between steps, short enough not to disturb what runs next. */
#define SPIN_SECONDS 200e-6

enum { APART = 128, SPINS_PER_YIELD = 256 };

typedef struct {
    alignas(APART) _Atomic int64_t next;
    int64_t end;
    tl_pool *pool;
    pthread_t thread;
    int cpu;
} worker;

struct tl_pool {
    alignas(APART) atomic_uint round; /* odd while a job is open */
    atomic_bool is_closing;
    int threads;          /* of the job */
    int size, started;    /* its threads, and how many of its workers exist */
    bool has_forked;      /* so they must be started again */
    atomic_bool is_taken; /* by a caller */
    tl_pool_fn *work;
    const void *job;
    alignas(APART) atomic_int inside; /* workers that may be looking at the job */
    atomic_int sleeping;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    int users;     /* of a shared one */
    tl_pool *next; /* likewise */
    worker workers[];
};

static void relax(unsigned spins)
{
    if (spins % SPINS_PER_YIELD == 0)
        sched_yield();
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
}

static bool is_called(tl_pool *pool, unsigned last_round)
{
    unsigned round = atomic_load(&pool->round);
    return (round % 2 == 1 && round != last_round) || atomic_load(&pool->is_closing);
}

static void await_call(tl_pool *pool, unsigned last_round)
{
    double patience = tl_now() + SPIN_SECONDS;
    for (unsigned spins = 1; !is_called(pool, last_round); spins++) {
        relax(spins);
        if (spins % SPINS_PER_YIELD != 0 || tl_now() < patience)
            continue;
        pthread_mutex_lock(&pool->lock);
        atomic_fetch_add(&pool->sleeping, 1);
        if (!is_called(pool, last_round))
            pthread_cond_wait(&pool->wake, &pool->lock);
        atomic_fetch_sub(&pool->sleeping, 1);
        pthread_mutex_unlock(&pool->lock);
        patience = tl_now() + SPIN_SECONDS;
    }
}

static void *serve(void *argument)
{
    worker *self = argument;
    tl_pool *pool = self->pool;
    int thread = (int)(self - pool->workers);
    if (self->cpu >= 0)
        tl_host_pin(&self->cpu, 1);
    for (unsigned round = 0;;) {
        await_call(pool, round);
        if (atomic_load(&pool->is_closing))
            return NULL;
        atomic_fetch_add(&pool->inside, 1);
        round = atomic_load(&pool->round);
        if (round % 2 == 1 && thread < pool->threads)
            pool->work(pool->job, &(tl_tasks){.pool = pool, .thread = thread});
        atomic_fetch_sub(&pool->inside, 1);
    }
}

static void wake_sleepers(tl_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pthread_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->lock);
}

bool tl_tasks_take(tl_tasks *tasks, int64_t *task)
{
    tl_pool *pool = tasks->pool;
    if (!pool) {
        *task = tasks->next++;
        return *task < tasks->end;
    }
    for (; tasks->emptied < pool->threads; tasks->emptied++) {
        worker *owner = &pool->workers[(tasks->thread + tasks->emptied) % pool->threads];
        *task = atomic_fetch_add_explicit(&owner->next, 1, memory_order_relaxed);
        if (*task < owner->end)
            return true;
    }
    return false;
}

/* Workers take no signals, which are the program's to handle. */
static int start_workers(tl_pool *pool, const int *cpus)
{
    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    int error = 0;
    for (int i = 1; i < pool->size && !error; i++) {
        pool->workers[i].pool = pool;
        pool->workers[i].cpu = cpus ? cpus[i] : -1;
        error = pthread_create(&pool->workers[i].thread, NULL, serve, &pool->workers[i]);
        pool->started += !error;
    }
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    return error;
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
    pool->threads = threads;
    pool->work = work;
    pool->job = job;
    for (int i = 0; i < threads; i++) {
        atomic_store_explicit(&pool->workers[i].next, task_count * i / threads,
                              memory_order_relaxed);
        pool->workers[i].end = task_count * (i + 1) / threads;
    }
    atomic_fetch_add(&pool->round, 1);
    if (atomic_load(&pool->sleeping) > 0)
        wake_sleepers(pool);
    work(job, &(tl_tasks){.pool = pool});
    atomic_fetch_add(&pool->round, 1);
    for (unsigned spins = 1; atomic_load(&pool->inside) > 0; spins++)
        relax(spins);
    atomic_store_explicit(&pool->is_taken, false, memory_order_release);
}

static void destroy(tl_pool *pool)
{
    atomic_store(&pool->is_closing, true);
    wake_sleepers(pool);
    for (int i = 1; i <= pool->started; i++)
        pthread_join(pool->workers[i].thread, NULL);
    pthread_mutex_destroy(&pool->lock);
    pthread_cond_destroy(&pool->wake);
    free(pool);
}

/* To a pool with no worker and no job. */
static void reset(tl_pool *pool)
{
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->wake, NULL);
    pool->round = 0;
    pool->inside = pool->sleeping = pool->started = 0;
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
