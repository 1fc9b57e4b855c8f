#include "cli/signals.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <time.h>
#include <unistd.h>

enum { GRACE_NANOSECONDS = 500000000, STACK_BYTES = 1 << 18, MAX_DRAFTS = 2 };

/* A signal handler can reach nothing but static storage. */
static struct {
    atomic_bool *cancel;
    void (*last_words)(void *context);
    void *context;
    sem_t interrupted;
    atomic_flag ending; /* set by whichever thread ends the process */
    _Atomic(const char *) drafts[MAX_DRAFTS];
    int draft_count;
} state = {.ending = ATOMIC_FLAG_INIT};

static void remove_drafts(void)
{
    for (int i = 0; i < MAX_DRAFTS; i++) {
        const char *draft = state.drafts[i];
        if (draft)
            unlink(draft);
    }
}

static void on_interrupt(int number)
{
    (void)number;
    int saved = errno;
    *state.cancel = true;
    sem_post(&state.interrupted);
    errno = saved;
}

static void on_termination(int number)
{
    remove_drafts();
    raise(number);
}

static void *watch(void *unused)
{
    while (sem_wait(&state.interrupted) != 0)
        continue;
    struct timespec grace = {.tv_nsec = GRACE_NANOSECONDS};
    while (nanosleep(&grace, &grace) != 0)
        continue;
    if (atomic_flag_test_and_set(&state.ending))
        return unused;
    state.last_words(state.context);
    remove_drafts();
    _exit(TL_INTERRUPTED);
}

static void end_cleanly_on(int number)
{
    struct sigaction old, action = {.sa_handler = on_termination, .sa_flags = (int)SA_RESETHAND};
    if (sigaction(number, NULL, &old) == 0 && old.sa_handler != SIG_IGN) /* as under nohup */
        sigaction(number, &action, NULL);
}

void cli_signals_start(atomic_bool *cancel, void (*last_words)(void *context), void *context)
{
    state.cancel = cancel;
    state.last_words = last_words;
    state.context = context;
    sem_init(&state.interrupted, 0, 0);
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    if (pthread_create(&thread, &attributes, watch, NULL) == 0)
        sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = SA_RESTART},
                  NULL);
    pthread_attr_destroy(&attributes);
    end_cleanly_on(SIGTERM);
    end_cleanly_on(SIGHUP);
    /* A closed pipe and a limit on a file's size become failed writes, which get a message. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

void cli_signals_stop(void)
{
    if (atomic_flag_test_and_set(&state.ending))
        for (;;)
            pause();
    signal(SIGINT, SIG_IGN);
}

tl_status cli_file_begin(tl_file *file, const char *path, tl_diag *diag)
{
    TL_TRY(tl_file_begin(file, path, diag));
    state.drafts[state.draft_count++] = file->draft;
    return TL_OK;
}

tl_status cli_file_finish(tl_file *file, tl_status status, tl_diag *diag)
{
    status = tl_file_finish(file, status, diag);
    state.drafts[--state.draft_count] = NULL;
    return status;
}
