#include "bench/context_group.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "support/integer.h"

typedef struct tl_group_worker {
    tl_context_group *group;
    int number;
    pthread_t thread;
    sem_t has_task;
    tl_status status;
    tl_diag diag;
} group_worker;

static void name_group(tl_context_group *group, const tl_target *targets, int count)
{
    bool all_alike = true;
    for (int i = 1; i < count; i++)
        all_alike &= tl_target_equal(&targets[i], &targets[0]);
    for (int i = 0; i < (all_alike ? 1 : count); i++) {
        size_t length = strlen(group->name);
        snprintf(group->name + length, sizeof group->name - length, "%s%s", i > 0 ? "+" : "",
                 tl_target_show(&targets[i]).text);
    }
}

static tl_status share_cores(tl_context_group *group, int threads, const tl_host *host,
                             tl_diag *diag)
{
    int sharers = 0, next = 0;
    for (int i = 0; i < group->count; i++)
        sharers += !tl_engine_is_gpu(&group->engines[i]);
    if (sharers > host->cpu_count) {
        tl_diag_set(diag, (tl_span){0},
                    "%d CPU contexts need a core each, and this process may use %d", sharers,
                    host->cpu_count);
        tl_advise(diag, "ask for fewer with --contexts");
        return TL_ERR_INPUT;
    }
    int each = (int)tl_max(1, tl_min(threads, host->cpu_count) / tl_max(1, sharers));
    for (tl_engine *engine = group->engines; engine < group->engines + group->count; engine++)
        if (!tl_engine_is_gpu(engine)) {
            engine->options.threads = each;
            engine->options.cpus = &host->cpus[next];
            next += host->cpu_count / (int)tl_max(1, sharers);
        }
    return TL_OK;
}

tl_status tl_group_plan(tl_context_group *group, const tl_target *targets, int count,
                        bool has_threads, const tl_settings *settings, const tl_host *host,
                        tl_diag *diag)
{
    *group = (tl_context_group){.engines = calloc((size_t)count, sizeof(tl_engine)),
                                .workers = calloc((size_t)count, sizeof(group_worker)),
                                .has_threads = has_threads};
    name_group(group, targets, count);
    if (!group->engines || !group->workers)
        return tl_fail_memory(diag);
    group->count = count;
    for (int i = 0; i < count; i++) {
        group->engines[i] = tl_engine_for(settings, targets[i]);
        group->engines[i].options.memory_limit /= count;
        for (int other = 0; other < count; other++)
            group->engines[i].options.is_shared |=
                other != i && tl_target_equal(&targets[other], &targets[i]);
        if (has_threads) /* the monitor is for the caller's thread */
            group->engines[i].options.rounds = (tl_round_watch){0};
        TL_TRY(tl_engine_probe(&group->engines[i], diag));
    }
    return has_threads ? share_cores(group, settings->threads, host, diag) : TL_OK;
}

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0 && errno == EINTR)
        continue;
}

static void *serve(void *argument)
{
    group_worker *worker = argument;
    tl_context_group *group = worker->group;
    tl_engine *engine = &group->engines[worker->number];
    if (engine->options.cpus)
        tl_host_pin(engine->options.cpus, group->pins_whole_set ? engine->options.threads : 1);
    for (wait_for(&worker->has_task); group->task; wait_for(&worker->has_task)) {
        /* Waking takes each thread its own time, so they meet here, awake. */
        atomic_fetch_add(&group->arrived, 1);
        while (atomic_load(&group->arrived) < group->count)
            sched_yield();
        worker->status = group->task(engine, worker->number, group->argument, &worker->diag);
        sem_post(&group->finished);
    }
    return NULL;
}

/* A NULL task ends the workers. */
static void hand_out(tl_context_group *group, tl_group_task *task, void *argument)
{
    group->task = task;
    group->argument = argument;
    atomic_store(&group->arrived, 0);
    for (int i = 0; i < group->started; i++)
        sem_post(&group->workers[i].has_task);
}

tl_status tl_group_run(tl_context_group *group, tl_group_task *task, void *argument, tl_diag *diag)
{
    if (!group->has_threads)
        return task(&group->engines[0], 0, argument, diag);
    hand_out(group, task, argument);
    for (int i = 0; i < group->count; i++)
        wait_for(&group->finished);
    for (int i = 0; i < group->count; i++)
        if (group->workers[i].status != TL_OK) {
            *diag = group->workers[i].diag;
            return group->workers[i].status;
        }
    return TL_OK;
}

static tl_status start_workers(tl_context_group *group, tl_diag *diag)
{
    for (; group->started < group->count; group->started++) {
        group_worker *worker = &group->workers[group->started];
        worker->group = group;
        worker->number = group->started;
        sem_init(&worker->has_task, 0, 0);
        int error = pthread_create(&worker->thread, NULL, serve, worker);
        if (error)
            return tl_fail(diag, TL_ERR_BACKEND, "cannot start a thread: %s", strerror(error));
    }
    return TL_OK;
}

static tl_status open_engine(tl_engine *engine, int number, void *unused, tl_diag *diag)
{
    (void)number, (void)unused;
    return tl_engine_open(engine, diag);
}

tl_status tl_group_open(tl_context_group *group, tl_diag *diag)
{
    if (group->is_open)
        return TL_OK;
    group->is_open = true;
    sem_init(&group->finished, 0, 0);
    tl_status status = group->has_threads ? start_workers(group, diag) : TL_OK;
    if (status == TL_OK)
        status = tl_group_run(group, open_engine, NULL, diag);
    if (status != TL_OK)
        tl_group_close(group);
    return status;
}

void tl_group_close(tl_context_group *group)
{
    if (!group->is_open)
        return;
    hand_out(group, NULL, NULL);
    for (int i = 0; i < group->started; i++) {
        pthread_join(group->workers[i].thread, NULL);
        sem_destroy(&group->workers[i].has_task);
    }
    for (int i = 0; i < group->count; i++)
        tl_engine_close(&group->engines[i]);
    sem_destroy(&group->finished);
    group->started = 0;
    group->is_open = false;
}

void tl_group_free(tl_context_group *group)
{
    tl_group_close(group);
    free(group->engines);
    free(group->workers);
    group->engines = NULL;
    group->workers = NULL;
    group->count = 0;
}

int tl_group_threads(const tl_context_group *group)
{
    int threads = 0;
    for (int i = 0; i < group->count; i++)
        threads += tl_engine_threads(&group->engines[i]);
    return threads;
}
