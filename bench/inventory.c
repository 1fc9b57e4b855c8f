#include "bench/inventory.h"

#include "bench/json.h"
#include "bench/settings.h"

static bool level_has(const char *level, const tl_pass *pass)
{
    tl_pipeline pipeline;
    tl_diag diag;
    if (tl_pipeline_parse(level, &pipeline, &diag) != TL_OK)
        return false;
    for (int i = 0; i < pipeline.count; i++)
        if (pipeline.passes[i] == pass)
            return true;
    return false;
}

json_t *tl_passes_json(void)
{
    static const char *const names[] = {"basic", "standard", "aggressive"};
    int count;
    const tl_pass *passes = tl_passes(&count);
    json_t *list = json_array();
    for (const tl_pass *pass = passes; pass < passes + count; pass++) {
        json_t *levels = json_array();
        for (int i = 0; i < TL_COUNT(names); i++)
            if (level_has(names[i], pass))
                levels = tl_json_append(levels, json_string(names[i]));
        list = tl_json_append(list, json_pack("{ss ss so}", "name", pass->name, "summary",
                                              pass->summary, "levels", levels));
    }
    return json_pack("{si so}", "schema", 1, "passes", list);
}

static json_t *types_json(const tl_device_info *info, tl_precision_support support)
{
    json_t *types = json_array();
    for (tl_dtype dtype = 0; dtype < TL_DTYPE_COUNT; dtype++)
        if (info->precisions[dtype] == support)
            types = tl_json_append(types, json_string(tl_dtype_describe(dtype)->name));
    return types;
}

static json_t *device_json(const tl_target *target, const tl_device_info *info, int threads)
{
    char name[64];
    snprintf(name, sizeof name, target->backend->is_gpu ? "%s:%d" : "%s", target->backend->name,
             target->device);
    return json_pack("{ss so so so so so so}", "name", name, "device", tl_json_text(info->name),
                     "details", tl_json_text(info->details), "threads",
                     target->backend->is_gpu ? json_null() : json_integer(threads), "memory_bytes",
                     tl_json_number(info->memory_bytes), "precisions",
                     types_json(info, TL_PRECISION_NATIVE), "converted",
                     types_json(info, TL_PRECISION_CONVERTED));
}

json_t *tl_devices_json(const char *cpu_name)
{
    tl_host host;
    tl_targets targets = {0};
    tl_diag diag;
    tl_host_describe(&host);
    if (tl_targets_parse("all", &targets, &diag) != TL_OK)
        return NULL;
    json_t *devices = json_array(), *skipped = json_array();
    for (const tl_target *target = targets.items; target < targets.items + targets.count;
         target++) {
        if (!target->backend->is_gpu && target != targets.items)
            continue; /* another way to use the same CPU */
        tl_context_options options = {.device = target->device, .cpu_name = cpu_name};
        tl_device_info info;
        if (target->backend->probe(&options, &info, &diag) == TL_OK)
            devices = tl_json_append(devices, device_json(target, &info, host.threads));
        else
            skipped = tl_json_append(skipped, json_pack("{ss so}", "name", target->backend->name,
                                                        "reason", tl_json_text(diag.text)));
    }
    return json_pack("{si so so}", "schema", 1, "devices", devices, "skipped", skipped);
}
