/* The few calls that ranks.c needs of Open MPI. The library is loaded when they start, so nothing
 * links with it. A process has one set of them, for its main thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "support/diag.h"

/* Fails if this build has no Open MPI, or this machine has none. */
tl_status tl_mpi_start(int *rank, int *count, tl_diag *diag);
void tl_mpi_finish(void);
void tl_mpi_abort(int status); /* ends every rank, this one too */

/* Every rank begins the same exchange, one at a time, and then waits for it. */
void tl_mpi_begin_minimum(int64_t *values, int count); /* of each, over the ranks */
void tl_mpi_begin_gather(const void *mine, int size, void *all);
void tl_mpi_begin_broadcast(int from, void *bytes, int size);
bool tl_mpi_has_ended(void);

/* An empty message, and whether any has come. */
void tl_mpi_signal(int to);
bool tl_mpi_was_signalled(void);
