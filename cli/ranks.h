/* The command under --mpi. Rank 0 prints and writes everything, and has the exit status. */
#pragma once

#include "cli/request.h"

/* Starts MPI, and gives this rank its part of the host. */
tl_status cli_join_ranks(cli_request *request, tl_diag *diag);

/* Only rank 0 has standard input, so it passes on a program that came from there. */
tl_status cli_share_program(cli_request *request, tl_diag *diag);

/* For work that all ranks do together, on which they would all make the same notes. */
void cli_work_together(cli_request *request, tl_settings *settings);

static inline bool cli_is_first_rank(const cli_request *request)
{
    return tl_ranks_own(request->ranks) == 0;
}
