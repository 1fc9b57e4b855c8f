#include "ranks/placement.h"

#include <stdlib.h>
#include <string.h>

#include "support/digest.h"
#include "support/host.h"

static tl_placement place(const tl_ranks *ranks, const tl_host *host, const uint64_t *cpu_sets)
{
    tl_placement placement = {0};
    int own = tl_ranks_own(ranks), sharers = 1, sharers_before = 0;
    for (int rank = 0; rank < tl_ranks_count(ranks); rank++) {
        if (strcmp(tl_ranks_host(ranks, rank), tl_ranks_host(ranks, own)) != 0)
            continue;
        bool is_sharer = rank != own && cpu_sets[rank] == cpu_sets[own];
        placement.count++;
        placement.index += rank < own;
        sharers += is_sharer;
        sharers_before += is_sharer && rank < own;
    }
    int each = host->cpu_count / sharers, first = sharers_before * each;
    placement.shares_cpus = each == 0;
    if (sharers > 1 && each > 0)
        tl_host_pin(&host->cpus[first], each);
    return placement;
}

tl_status tl_ranks_place(tl_ranks *ranks, tl_placement *placement, tl_diag *diag)
{
    tl_host host;
    tl_host_describe(&host);
    uint64_t cpu_set = tl_digest(0, host.cpus, (size_t)host.cpu_count * sizeof *host.cpus);
    uint64_t *cpu_sets = calloc((size_t)tl_ranks_count(ranks), sizeof *cpu_sets);
    if (!cpu_sets)
        return tl_fail_memory(diag);
    tl_status status = tl_ranks_gather(ranks, &cpu_set, sizeof cpu_set, cpu_sets, diag);
    if (status == TL_OK)
        *placement = place(ranks, &host, cpu_sets);
    free(cpu_sets);
    return status;
}
