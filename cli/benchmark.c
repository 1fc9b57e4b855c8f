#include "bench/sweep.h"
#include "cli/commands.h"
#include "cli/results.h"

tl_status cli_benchmark(cli_options *options, tl_diag *diag)
{
    tl_batch batch = {.arena = &options->arena};
    TL_TRY(tl_sweep_add_jobs(&batch, &options->settings, options->sweeps.items,
                             options->sweeps.count, diag));
    return cli_measure(options, &batch, NULL, diag);
}
