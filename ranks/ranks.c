#include "ranks/ranks.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>

#include "ranks/open_mpi.h"
#include "support/clock.h"
#include "support/integer.h"

#define SPIN_SECONDS 1e-3 /* after which a waiting rank sleeps, and leaves its core to others */
#define GRACE_SECONDS 1.0 /* a failed rank waits twice this for the others */

enum { NAP_NANOSECONDS = 500000, MAX_MESSAGE_BYTES = 1 << 30 };

typedef enum {
    CALL_WAIT,
    CALL_START,
    CALL_ALL,
    CALL_GATHER,
    CALL_BROADCAST,
    CALL_FAILURE,
    CALL_SETTLE
} call;

/* What every call begins with. Each becomes its minimum over the ranks. */
enum { FAILED_RANK, CALL, MINUS_CALL, VALUE, HEADER_LENGTH };

typedef struct {
    tl_status status;
    tl_diag diag;
} outcome;

typedef struct {
    char text[sizeof((struct utsname *)0)->nodename];
} host_name;

struct tl_ranks {
    int own, count;
    int64_t header[HEADER_LENGTH];
    outcome failure; /* that ended the joint work */
    bool is_stranded;
    host_name *hosts;
    uint64_t *digests; /* room for one of each rank */
};

/* False if the exchange has not ended in that time. */
static bool wait_at_most(double seconds, double spin_seconds)
{
    for (double start = tl_now(); !tl_mpi_has_ended();) {
        double waited = tl_now() - start;
        if (waited > seconds)
            return false;
        if (waited < spin_seconds)
            sched_yield();
        else
            nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
    }
    return true;
}

static void wait_for_exchange(void)
{
    wait_at_most(INFINITY, SPIN_SECONDS);
}

void tl_ranks_name(const tl_ranks *ranks, int rank, tl_diag *diag)
{
    if (rank == 0)
        return;
    tl_diag named;
    tl_diag_set(&named, diag->span, "rank %d on %s: %s", rank, ranks->hosts[rank].text, diag->text);
    snprintf(diag->text, sizeof diag->text, "%s", named.text);
}

static void spread(const tl_ranks *ranks, int from, outcome *failure)
{
    tl_mpi_begin_broadcast(from, failure, sizeof *failure);
    wait_for_exchange();
    tl_ranks_name(ranks, from, &failure->diag);
}

static void begin_header(tl_ranks *ranks, call kind, size_t size, int64_t value)
{
    int64_t *header = ranks->header;
    header[FAILED_RANK] = ranks->failure.status == TL_OK ? ranks->count : ranks->own;
    header[CALL] = (int64_t)size << 8 | kind;
    header[MINUS_CALL] = -header[CALL];
    header[VALUE] = value;
    tl_mpi_begin_minimum(header, HEADER_LENGTH);
}

static void read_header(tl_ranks *ranks)
{
    const int64_t *header = ranks->header;
    if (header[FAILED_RANK] < ranks->count) {
        spread(ranks, (int)header[FAILED_RANK], &ranks->failure);
    } else if (header[CALL] != -header[MINUS_CALL]) {
        ranks->failure.status =
            tl_fail(&ranks->failure.diag, TL_ERR_INPUT, "the ranks are not doing the same work");
        tl_advise(&ranks->failure.diag, "give each the same tlbench, flags and files");
    }
}

static tl_status failure_of(const tl_ranks *ranks, tl_diag *diag)
{
    if (ranks->failure.status != TL_OK)
        *diag = ranks->failure.diag;
    return ranks->failure.status;
}

/* Leaves the least of the ranks' values in the header. */
static tl_status meet(tl_ranks *ranks, call kind, size_t size, int64_t value, tl_diag *diag)
{
    TL_TRY(failure_of(ranks, diag));
    begin_header(ranks, kind, size, value);
    wait_for_exchange();
    read_header(ranks);
    return failure_of(ranks, diag);
}

tl_status tl_ranks_open(tl_ranks **ranks, tl_diag *diag)
{
    int own, count;
    TL_TRY(tl_mpi_start(&own, &count, diag));
    size_t each = sizeof(uint64_t) + sizeof(host_name);
    tl_ranks *made = calloc(1, sizeof *made + (size_t)count * each);
    if (!made)
        return tl_fail_memory(diag);
    *made = (tl_ranks){own, count, .digests = (uint64_t *)(made + 1)};
    made->hosts = (host_name *)(made->digests + count);
    struct utsname system = {0};
    uname(&system);
    *ranks = made;
    return tl_ranks_gather(made, system.nodename, sizeof(host_name), made->hosts, diag);
}

void tl_ranks_close(tl_ranks *ranks, int exit_status)
{
    if (tl_ranks_is_stranded(ranks))
        tl_mpi_abort(exit_status);
    else if (ranks)
        tl_mpi_finish();
    free(ranks);
}

int tl_ranks_count(const tl_ranks *ranks)
{
    return ranks ? ranks->count : 1;
}

int tl_ranks_own(const tl_ranks *ranks)
{
    return ranks ? ranks->own : 0;
}

const char *tl_ranks_host(const tl_ranks *ranks, int rank)
{
    return ranks ? ranks->hosts[rank].text : "";
}

bool tl_ranks_is_stranded(const tl_ranks *ranks)
{
    return ranks && ranks->is_stranded;
}

tl_status tl_ranks_wait(tl_ranks *ranks, tl_diag *diag)
{
    return ranks ? meet(ranks, CALL_WAIT, 0, 0, diag) : TL_OK;
}

/* Ranks that slept wake at different times, so they meet again, awake. */
tl_status tl_ranks_start_together(tl_ranks *ranks, tl_diag *diag)
{
    if (!ranks)
        return TL_OK;
    TL_TRY(meet(ranks, CALL_START, 0, 0, diag));
    begin_header(ranks, CALL_START, 0, 0);
    wait_at_most(INFINITY, INFINITY);
    return TL_OK;
}

bool tl_ranks_all(tl_ranks *ranks, bool holds)
{
    tl_diag later;
    return ranks ? meet(ranks, CALL_ALL, 0, holds, &later) == TL_OK && ranks->header[VALUE] : holds;
}

tl_status tl_ranks_gather(tl_ranks *ranks, const void *mine, int size, void *all, tl_diag *diag)
{
    if (!ranks) {
        memcpy(all, mine, (size_t)size);
        return TL_OK;
    }
    TL_TRY(meet(ranks, CALL_GATHER, (size_t)size, 0, diag));
    tl_mpi_begin_gather(mine, size, all);
    wait_for_exchange();
    return TL_OK;
}

tl_status tl_ranks_broadcast(tl_ranks *ranks, int from, void *bytes, size_t size, tl_diag *diag)
{
    if (!ranks)
        return TL_OK;
    TL_TRY(meet(ranks, CALL_BROADCAST, size, 0, diag));
    for (size_t sent = 0; sent < size; sent += MAX_MESSAGE_BYTES) {
        tl_mpi_begin_broadcast(from, (char *)bytes + sent,
                               (int)tl_min((int64_t)(size - sent), MAX_MESSAGE_BYTES));
        wait_for_exchange();
    }
    return TL_OK;
}

tl_status tl_ranks_check_same(tl_ranks *ranks, uint64_t digest, const char *what, tl_diag *diag)
{
    if (!ranks)
        return TL_OK;
    TL_TRY(tl_ranks_gather(ranks, &digest, sizeof digest, ranks->digests, diag));
    for (int rank = 1; rank < ranks->count; rank++)
        if (ranks->digests[rank] != ranks->digests[0]) {
            tl_diag_set(diag, (tl_span){0}, "rank %d on %s has %s than rank 0 on %s", rank,
                        ranks->hosts[rank].text, what, ranks->hosts[0].text);
            tl_advise(diag, "give each rank the same tlbench, flags and files");
            return TL_ERR_INPUT;
        }
    return TL_OK;
}

tl_status tl_ranks_first_failure(tl_ranks *ranks, tl_status status, tl_diag *diag)
{
    if (!ranks)
        return status;
    TL_TRY(meet(ranks, CALL_FAILURE, 0, status == TL_OK ? ranks->count : ranks->own, diag));
    if (ranks->header[VALUE] == ranks->count)
        return TL_OK;
    outcome first = {status, *diag};
    spread(ranks, (int)ranks->header[VALUE], &first);
    *diag = first.diag;
    return first.status;
}

/* Of several failed ranks only the lowest gives up waiting, so that there is one message. */
static bool are_others_near(const tl_ranks *ranks)
{
    if (wait_at_most(GRACE_SECONDS, SPIN_SECONDS))
        return true;
    for (int rank = ranks->own + 1; rank < ranks->count; rank++)
        tl_mpi_signal(rank);
    return wait_at_most(GRACE_SECONDS, 0) || (tl_mpi_was_signalled() && wait_at_most(INFINITY, 0));
}

tl_status tl_ranks_settle(tl_ranks *ranks, tl_status status, tl_diag *diag)
{
    if (!ranks)
        return status;
    if (status == TL_OK)
        return meet(ranks, CALL_SETTLE, 0, 0, diag);
    TL_TRY(failure_of(ranks, diag));
    ranks->failure = (outcome){status, *diag};
    begin_header(ranks, CALL_SETTLE, 0, 0);
    ranks->is_stranded = !are_others_near(ranks);
    if (ranks->is_stranded)
        tl_ranks_name(ranks, ranks->own, &ranks->failure.diag);
    else
        read_header(ranks);
    return failure_of(ranks, diag);
}
