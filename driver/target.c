#include "driver/target.h"

#include <string.h>

#include "backends/registry.h"

static tl_status add_one(tl_targets *targets, const char *name, bool optional, tl_diag *diag)
{
    tl_target target = {.optional = optional};
    TL_TRY(tl_backend_parse(name, &target.backend, &target.device, diag));
    if (targets->count == TL_MAX_TARGETS)
        return tl_fail(diag, TL_ERR_INPUT, "more than %d back ends or contexts", TL_MAX_TARGETS);
    targets->items[targets->count++] = target;
    return TL_OK;
}

static bool device_exists(const tl_backend *backend, int device)
{
    tl_device_info info;
    tl_diag why_not;
    return backend->probe(&(tl_context_options){.device = device}, &info, &why_not) == TL_OK;
}

int tl_target_device_for(const tl_target *target, int local_rank)
{
    int count = 0;
    while (target->backend->is_gpu && local_rank > 0 && device_exists(target->backend, count))
        count++;
    return count == 0 || target->device >= count ? target->device
                                                 : (target->device + local_rank) % count;
}

static tl_status add_all(tl_targets *targets, tl_diag *diag)
{
    int count;
    const tl_backend *const *backends = tl_backends(&count);
    for (int i = 0; i < count; i++) {
        int device = 0;
        do {
            TL_TRY(add_one(targets, backends[i]->name, true, diag));
            targets->items[targets->count - 1].device = device;
        } while (backends[i]->is_gpu && device_exists(backends[i], ++device));
    }
    return TL_OK;
}

tl_status tl_targets_add(tl_targets *targets, const char *name, tl_diag *diag)
{
    return strcmp(name, "all") == 0 ? add_all(targets, diag) : add_one(targets, name, false, diag);
}

/* Beside a GPU the CPU is optional too, since some types run only on the one. */
tl_status tl_targets_default(tl_targets *targets, bool with_gpu, tl_diag *diag)
{
    if (targets->count > 0)
        return TL_OK;
    int count;
    const tl_backend *const *backends = tl_backends(&count);
    for (int i = 0; i < count; i++)
        if (i == 0 || (with_gpu && backends[i]->is_gpu))
            TL_TRY(add_one(targets, backends[i]->name, with_gpu, diag));
    return TL_OK;
}

tl_target_name tl_target_show(const tl_target *target)
{
    tl_target_name name;
    if (target->device == 0)
        snprintf(name.text, sizeof name.text, "%s", target->backend->name);
    else
        snprintf(name.text, sizeof name.text, "%s:%d", target->backend->name, target->device);
    return name;
}
