#include "bench/suite/sweep.h"
#include "cli/commands.h"
#include "cli/measure.h"

tl_status cli_benchmark(cli_request *request, tl_diag *diag)
{
    const tl_options *options = &request->options;
    tl_batch batch = {.arena = &request->arena};
    TL_TRY(tl_sweep_add_jobs(&batch, &options->settings, options->sweeps.items,
                             options->sweeps.count, diag));
    return cli_measure(request, &batch, NULL, diag);
}
