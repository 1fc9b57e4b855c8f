#include "driver/rounds.h"

#include <stdlib.h>

tl_status tl_rounds_record(tl_rounds *rounds, const tl_executable *executable,
                           const tl_module *module, tl_monitor *monitor, tl_diag *diag)
{
    const tl_exec *exec = executable->exec;
    tl_fixpoint_rounds *items = calloc((size_t)exec->fixpoint_count + 1, sizeof *items);
    if (!items)
        return tl_fail_memory(diag);
    for (int i = 0; i < exec->fixpoint_count; i++)
        items[i] = (tl_fixpoint_rounds){tl_module_equation(module, exec->fixpoints[i].node).name,
                                        exec->fixpoints[i].rounds};
    tl_monitor_lock(monitor);
    free(rounds->items);
    *rounds = (tl_rounds){items, exec->fixpoint_count};
    tl_monitor_unlock(monitor);
    return TL_OK;
}

void tl_rounds_free(tl_rounds *rounds)
{
    free(rounds->items);
    *rounds = (tl_rounds){0};
}
