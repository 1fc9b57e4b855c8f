#include "bench/crew.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "support/integer.h"

static void name_crew(tl_crew *crew, const tl_target *targets, int count)
{
    bool all_alike = true;
    for (int i = 1; i < count; i++)
        all_alike &= tl_target_equal(&targets[i], &targets[0]);
    for (int i = 0; i < (all_alike ? 1 : count); i++) {
        size_t length = strlen(crew->name);
        snprintf(crew->name + length, sizeof crew->name - length, "%s%s", i > 0 ? "+" : "",
                 tl_target_show(&targets[i]).text);
    }
}

static tl_status share_cores(tl_crew *crew, int threads, const tl_host *host, tl_diag *diag)
{
    int sharers = 0, next = 0;
    for (int i = 0; i < crew->count; i++)
        sharers += !crew->members[i].target.backend->is_gpu;
    if (sharers > host->cpu_count) {
        tl_diag_set(diag, (tl_span){0},
                    "%d CPU contexts need a core each, and this process may use %d", sharers,
                    host->cpu_count);
        tl_advise(diag, "ask for fewer with --contexts");
        return TL_ERR_INPUT;
    }
    int each = (int)tl_max(1, tl_min(threads, host->cpu_count) / tl_max(1, sharers));
    for (tl_member *member = crew->members; member < crew->members + crew->count; member++)
        if (!member->target.backend->is_gpu) {
            member->options.threads = each;
            member->options.cpus = &host->cpus[next];
            next += host->cpu_count / (int)tl_max(1, sharers);
        }
    return TL_OK;
}

tl_status tl_crew_plan(tl_crew *crew, const tl_target *targets, int count, bool has_threads,
                       const tl_settings *settings, const tl_host *host, tl_diag *diag)
{
    *crew =
        (tl_crew){.members = calloc((size_t)count, sizeof(tl_member)), .has_threads = has_threads};
    name_crew(crew, targets, count);
    if (!crew->members)
        return tl_fail_memory(diag);
    crew->count = count;
    for (int i = 0; i < count; i++) {
        tl_member *member = &crew->members[i];
        member->number = i;
        member->target = targets[i];
        member->options = (tl_context_options){.device = targets[i].device,
                                               .threads = settings->threads,
                                               .cpu_name = settings->cpu_name,
                                               .cancel = tl_monitor_cancel(settings->monitor)};
        TL_TRY(targets[i].backend->probe(&member->options, &member->device, diag));
    }
    return has_threads ? share_cores(crew, settings->threads, host, diag) : TL_OK;
}

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0 && errno == EINTR)
        continue;
}

static void *serve(void *argument)
{
    tl_member *member = argument;
    tl_crew *crew = member->crew;
    if (member->options.cpus)
        tl_host_pin(member->options.cpus, crew->pins_whole_set ? member->options.threads : 1);
    for (wait_for(&member->has_duty); crew->duty; wait_for(&member->has_duty)) {
        /* Waking takes each thread its own time, so they meet here, awake. */
        atomic_fetch_add(&crew->arrived, 1);
        while (atomic_load(&crew->arrived) < crew->count)
            sched_yield();
        member->status = crew->duty(member, crew->argument, &member->diag);
        sem_post(&crew->finished);
    }
    return NULL;
}

static void hand_out(tl_crew *crew, tl_duty_fn *duty, void *argument)
{
    crew->duty = duty;
    crew->argument = argument;
    atomic_store(&crew->arrived, 0);
    for (int i = 0; i < crew->started; i++)
        sem_post(&crew->members[i].has_duty);
}

tl_status tl_crew_run(tl_crew *crew, tl_duty_fn *duty, void *argument, tl_diag *diag)
{
    if (!crew->has_threads)
        return duty(&crew->members[0], argument, diag);
    hand_out(crew, duty, argument);
    for (int i = 0; i < crew->count; i++)
        wait_for(&crew->finished);
    for (int i = 0; i < crew->count; i++)
        if (crew->members[i].status != TL_OK) {
            *diag = crew->members[i].diag;
            return crew->members[i].status;
        }
    return TL_OK;
}

static tl_status start_threads(tl_crew *crew, tl_diag *diag)
{
    for (; crew->started < crew->count; crew->started++) {
        tl_member *member = &crew->members[crew->started];
        member->crew = crew;
        sem_init(&member->has_duty, 0, 0);
        int error = pthread_create(&member->thread, NULL, serve, member);
        if (error)
            return tl_fail(diag, TL_ERR_BACKEND, "cannot start a thread: %s", strerror(error));
    }
    return TL_OK;
}

static tl_status open_context(tl_member *member, void *unused, tl_diag *diag)
{
    (void)unused;
    tl_context *context;
    TL_TRY(member->target.backend->open(&member->options, &context, diag));
    member->context = context;
    return TL_OK;
}

tl_status tl_crew_open(tl_crew *crew, tl_diag *diag)
{
    if (crew->is_open)
        return TL_OK;
    crew->is_open = true;
    sem_init(&crew->finished, 0, 0);
    tl_status status = crew->has_threads ? start_threads(crew, diag) : TL_OK;
    if (status == TL_OK)
        status = tl_crew_run(crew, open_context, NULL, diag);
    if (status != TL_OK)
        tl_crew_close(crew);
    return status;
}

void tl_crew_close(tl_crew *crew)
{
    if (!crew->is_open)
        return;
    hand_out(crew, NULL, NULL);
    for (int i = 0; i < crew->started; i++) {
        pthread_join(crew->members[i].thread, NULL);
        sem_destroy(&crew->members[i].has_duty);
    }
    for (tl_member *member = crew->members; member < crew->members + crew->count; member++) {
        if (member->context)
            member->target.backend->close(member->context);
        member->context = NULL;
    }
    sem_destroy(&crew->finished);
    crew->started = 0;
    crew->is_open = false;
}

void tl_crew_free(tl_crew *crew)
{
    tl_crew_close(crew);
    free(crew->members);
    crew->members = NULL;
    crew->count = 0;
}

int tl_crew_threads(const tl_crew *crew)
{
    int threads = 0;
    for (int i = 0; i < crew->count; i++)
        if (!crew->members[i].target.backend->is_gpu)
            threads += crew->members[i].options.threads;
    return threads;
}
