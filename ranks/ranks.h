/* The processes of one `mpirun`, and what they tell each other.
 *
 * All ranks make the same calls in the same order. Each call begins with one small exchange, which
 * says whether any rank has failed. So a rank that fails just returns its error, as far as
 * tl_ranks_settle, and the others get that error from whatever call they have come to. From then
 * on every call gives it. Ranks that come to different calls get an error too, and none hangs.
 *
 * A NULL `ranks` is a process that works alone. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "support/diag.h"

typedef struct tl_ranks tl_ranks;

/* Starts MPI, which a process can do once. */
tl_status tl_ranks_open(tl_ranks **ranks, tl_diag *diag);

/* After tl_ranks_settle. If this rank is stranded, it ends all ranks with that exit status. */
void tl_ranks_close(tl_ranks *ranks, int exit_status);

int tl_ranks_count(const tl_ranks *ranks);
int tl_ranks_own(const tl_ranks *ranks); /* this process's number, from 0 */
const char *tl_ranks_host(const tl_ranks *ranks, int rank);

/* Puts the rank and its host before the message, unless it is rank 0. */
void tl_ranks_name(const tl_ranks *ranks, int rank, tl_diag *diag);

/* Until all have come. */
tl_status tl_ranks_wait(tl_ranks *ranks, tl_diag *diag);

/* The same, and lets them go on at the same moment. */
tl_status tl_ranks_start_together(tl_ranks *ranks, tl_diag *diag);

/* Whether it holds on every rank. False after a failure, which the next call gives. */
bool tl_ranks_all(tl_ranks *ranks, bool holds);

/* `all` gets each rank's bytes, in the order of the ranks. */
tl_status tl_ranks_gather(tl_ranks *ranks, const void *mine, int size, void *all, tl_diag *diag);
tl_status tl_ranks_broadcast(tl_ranks *ranks, int from, void *bytes, size_t size, tl_diag *diag);

/* Fails unless every rank has the digest of rank 0. `what` is as in "another program". */
tl_status tl_ranks_check_same(tl_ranks *ranks, uint64_t digest, const char *what, tl_diag *diag);

/* The status and the diagnostic of the lowest rank whose status is not TL_OK, for work that may go
 * on after that. The message names any rank but 0. */
tl_status tl_ranks_first_failure(tl_ranks *ranks, tl_status status, tl_diag *diag);

/* The same at the end of joint work, which any rank may have left early. One that did waits only
 * briefly for the others. Then it is *stranded*: it has its own error, and must report it. */
tl_status tl_ranks_settle(tl_ranks *ranks, tl_status status, tl_diag *diag);
bool tl_ranks_is_stranded(const tl_ranks *ranks);
