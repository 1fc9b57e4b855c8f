#include "results/inventory.h"

#include "backends/registry.h"
#include "driver/engine.h"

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

tl_pass_inventory tl_list_passes(tl_arena *arena)
{
    static const char *const levels[] = {"basic", "standard", "aggressive"};
    int count;
    const tl_pass *passes = tl_passes(&count);
    tl_pass_inventory inventory = {0};
    for (const tl_pass *pass = passes; pass < passes + count; pass++) {
        tl_pass_entry entry = {.name = pass->name, .summary = pass->summary};
        for (int i = 0; i < TL_COUNT(levels); i++)
            if (level_has(levels[i], pass))
                TL_PUSH(arena, entry.levels, levels[i]);
        TL_PUSH(arena, inventory.passes, entry);
    }
    const tl_backend *const *backends = tl_backends(&count);
    for (int i = 0; i < count; i++)
        for (int j = 0; j < backends[i]->pass_count; j++) {
            const tl_pass *pass = &backends[i]->passes[j];
            TL_PUSH(arena, inventory.backend_passes,
                    (tl_backend_pass_entry){backends[i]->name, pass->name, pass->summary});
        }
    return inventory;
}

static tl_texts types_with(tl_arena *arena, const tl_device_info *info,
                           tl_precision_support support)
{
    tl_texts types = {0};
    for (tl_dtype dtype = 0; dtype < TL_DTYPE_COUNT; dtype++)
        if (info->precisions[dtype] == support)
            TL_PUSH(arena, types, tl_dtype_describe(dtype)->name);
    return types;
}

static tl_device_entry describe_device(tl_arena *arena, const tl_engine *engine, int threads)
{
    const tl_device_info *info = &engine->device;
    const char *backend = engine->target.backend->name;
    bool is_gpu = tl_engine_is_gpu(engine);
    return (tl_device_entry){
        .name = is_gpu ? tl_arena_printf(arena, "%s:%d", backend, engine->target.device) : backend,
        .device = tl_text_copy(arena, info->name),
        .details = tl_text_copy(arena, info->details),
        .threads = is_gpu ? TL_UNKNOWN : threads,
        .memory_bytes = info->memory_bytes,
        .precisions = types_with(arena, info, TL_PRECISION_NATIVE),
        .converted = types_with(arena, info, TL_PRECISION_CONVERTED)};
}

tl_status tl_list_devices(tl_arena *arena, const char *cpu_name, tl_device_inventory *inventory,
                          tl_diag *diag)
{
    tl_host host;
    tl_targets targets = {0};
    tl_host_describe(&host);
    TL_TRY(tl_targets_add(&targets, "all", diag));
    *inventory = (tl_device_inventory){0};
    for (int i = 0; i < targets.count; i++) {
        tl_engine engine = tl_engine_for(&(tl_settings){.cpu_name = cpu_name}, targets.items[i]);
        tl_diag why_not;
        if (!tl_engine_is_gpu(&engine) && i > 0)
            continue; /* another way to use the same CPU */
        if (tl_engine_probe(&engine, &why_not) == TL_OK)
            TL_PUSH(arena, inventory->devices, describe_device(arena, &engine, host.threads));
        else
            TL_PUSH(arena, inventory->skipped,
                    (tl_skip){engine.target.backend->name, tl_text_copy(arena, why_not.text)});
    }
    return TL_OK;
}
