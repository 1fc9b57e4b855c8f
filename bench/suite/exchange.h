/* A batch on several ranks. They take its jobs in turn, and then each gets the others' results. */
#pragma once

#include "bench/suite/batch.h"

static inline int tl_job_rank(const tl_batch *batch, const tl_job *job)
{
    return (int)(job - batch->jobs.items) % tl_ranks_count(batch->ranks);
}

/* Fails unless all ranks have the same jobs. These two need the guard of the batch's arena. */
tl_status tl_batch_check_same(const tl_batch *batch, tl_diag *diag);

/* Afterwards every job is as the rank that ran it has it. */
tl_status tl_batch_exchange(tl_batch *batch, tl_diag *diag);
