/* The driver's streams, graphs, events and launches. */
#include <stdlib.h>
#include <string.h>

#include "tests/cuda/double/state.h"

static void append(operation **list, const operation *work)
{
    while (*list)
        list = &(*list)->next;
    *list = must_allocate(sizeof **list);
    **list = *work;
    (*list)->next = NULL;
}

unsigned enqueue(const void *stream, const operation *work)
{
    resource *r = find(stream, STREAM);
    DEMAND(r);
    append(r->is_capturing ? &r->captured : &r->queued, work);
    return 0;
}

static void perform_all(const operation *first)
{
    for (; first && !state.report.violation[0]; first = first->next)
        first->perform(first);
}

void drain(resource *stream)
{
    state.running_device = stream->device;
    perform_all(stream->queued);
    free_operations(stream->queued);
    stream->queued = NULL;
}

unsigned cuStreamCreate(tl_cu_stream *stream, unsigned flags)
{
    CALL();
    DEMAND(current_device >= 0 && flags <= TL_CU_STREAM_NON_BLOCKING);
    *stream = create(STREAM);
    return 0;
}

unsigned cuStreamSynchronize(tl_cu_stream stream)
{
    LOCK_CALL();
    resource *r = find(stream, STREAM);
    DEMAND(r && !r->is_capturing);
    drain(r);
    return fails ? INJECTED_FAILURE : state.report.violation[0] ? ILLEGAL_ADDRESS : 0;
}

unsigned cuStreamDestroy_v2(tl_cu_stream stream)
{
    LOCK_CALL();
    return release_handle(stream, STREAM, fails);
}

unsigned cuStreamBeginCapture_v2(tl_cu_stream stream, unsigned mode)
{
    CALL();
    resource *r = find(stream, STREAM);
    DEMAND(r && !r->is_capturing && mode <= 2);
    r->is_capturing = true;
    return 0;
}

unsigned cuStreamEndCapture(tl_cu_stream stream, tl_cu_graph *graph)
{
    LOCK_CALL();
    resource *r = find(stream, STREAM);
    DEMAND(r && r->is_capturing);
    resource *made = create(GRAPH);
    made->captured = r->captured;
    r->captured = NULL;
    r->is_capturing = false;
    *graph = fails ? NULL : (void *)made;
    return fails ? release_handle(made, GRAPH, true) : 0;
}

unsigned cuGraphInstantiateWithFlags(tl_cu_replay *replay, tl_cu_graph graph,
                                     unsigned long long flags)
{
    CALL();
    const resource *r = find(graph, GRAPH);
    DEMAND(r && flags == 0);
    resource *made = create(REPLAY);
    for (const operation *work = r->captured; work; work = work->next)
        append(&made->captured, work);
    *replay = (void *)made;
    return 0;
}

static void replay_graph(const operation *work)
{
    state.report.replays++;
    perform_all(work->subject->captured);
}

unsigned cuGraphLaunch(tl_cu_replay replay, tl_cu_stream stream)
{
    CALL();
    resource *r = find(replay, REPLAY);
    DEMAND(r);
    return enqueue(stream, &(operation){.perform = replay_graph, .subject = r});
}

unsigned cuGraphUpload(tl_cu_replay replay, tl_cu_stream stream)
{
    CALL();
    DEMAND(find(replay, REPLAY) && find(stream, STREAM));
    state.report.uploads++;
    return 0;
}

unsigned cuGraphExecDestroy(tl_cu_replay replay)
{
    LOCK_CALL();
    return release_handle(replay, REPLAY, fails);
}

unsigned cuGraphDestroy(tl_cu_graph graph)
{
    LOCK_CALL();
    return release_handle(graph, GRAPH, fails);
}

unsigned cuEventCreate(tl_cu_event *event, unsigned flags)
{
    CALL();
    DEMAND(current_device >= 0 && flags == 0);
    *event = create(EVENT);
    return 0;
}

static void reach_event(const operation *work)
{
    work->subject->has_happened = true;
}

unsigned cuEventRecord(tl_cu_event event, tl_cu_stream stream)
{
    CALL();
    resource *r = find(event, EVENT);
    DEMAND(r);
    r->has_happened = false;
    return enqueue(stream, &(operation){.perform = reach_event, .subject = r});
}

unsigned cuEventElapsedTime(float *milliseconds, tl_cu_event start, tl_cu_event stop)
{
    CALL();
    const resource *first = find(start, EVENT), *second = find(stop, EVENT);
    DEMAND(first && first->has_happened && second && second->has_happened);
    *milliseconds = 0;
    return 0;
}

unsigned cuEventDestroy_v2(tl_cu_event event)
{
    LOCK_CALL();
    return release_handle(event, EVENT, fails);
}

unsigned cuModuleLoadDataEx(tl_cu_module *module, const void *ptx, unsigned count,
                            unsigned *options, void **values)
{
    CALL();
    const host_kernel *kernels;
    DEMAND(current_device >= 0 && (count == 0 || (options && values)));
    DEMAND(host_kernels_of(ptx, &kernels));
    const char *target = strstr(ptx, ".target sm_");
    DEMAND(target && strtol(target + strlen(".target sm_"), NULL, 10) <= state.settings.capability);
    resource *made = create(MODULE);
    made->kernels = kernels;
    *module = (void *)made;
    return 0;
}

unsigned cuModuleGetFunction(tl_cu_function *function, tl_cu_module module, const char *name)
{
    CALL();
    const resource *r = find(module, MODULE);
    DEMAND(r);
    const host_kernel *kernel = r->kernels;
    while (kernel && strcmp(kernel->name, name) != 0)
        kernel = kernel->next;
    DEMAND(kernel);
    *function = (void *)kernel;
    return 0;
}

unsigned cuModuleUnload(tl_cu_module module)
{
    LOCK_CALL();
    return release_handle(module, MODULE, fails);
}

static resource *module_with(const host_kernel *wanted)
{
    for (resource *r = state.resources; r; r = r->next)
        for (const host_kernel *kernel = r->kernels; kernel; kernel = kernel->next)
            if (kernel == wanted && r->device == current_device)
                return r;
    return NULL;
}

/* The kernel's entry, or else an empty one; NULL if there is neither. */
static struct allowance *allowance_of(resource *module, const host_kernel *kernel)
{
    for (int i = 0; module && i < MAX_ALLOWANCES; i++)
        if (module->allowances[i].kernel == kernel || !module->allowances[i].kernel)
            return &module->allowances[i];
    return NULL;
}

unsigned cuFuncSetAttribute(tl_cu_function function, unsigned attribute, int value)
{
    CALL();
    const host_kernel *kernel = (void *)function;
    DEMAND(attribute == TL_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    DEMAND(module_with(kernel) && value <= state.settings.shared_bytes);
    /* Modules with the same text share their kernels here. */
    for (resource *r = state.resources; r; r = r->next)
        if (r->kind == MODULE && allowance_of(r, kernel))
            *allowance_of(r, kernel) = (struct allowance){kernel, value};
    return 0;
}

unsigned cuLaunchKernel(tl_cu_function function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        tl_cu_stream stream, void **arguments, void **extra)
{
    CALL();
    operation launch = {.perform = run_grid,
                        .kernel = (void *)function,
                        .grid = {grid_x, grid_y},
                        .threads = block_x,
                        .shared_bytes = shared_bytes};
    launch.subject = module_with(launch.kernel);
    DEMAND(launch.subject && launch.kernel->argument_count <= MAX_ARGUMENTS);
    DEMAND(grid_x >= 1 && grid_x <= INT32_MAX && grid_y >= 1 && grid_y <= 65535);
    DEMAND(block_x >= 1 && block_x <= 1024);
    DEMAND(!launch.kernel->max_threads || (int)block_x <= launch.kernel->max_threads);
    const struct allowance *allowed = allowance_of(launch.subject, launch.kernel);
    DEMAND(shared_bytes <= STATIC_SHARED_BYTES ||
           (allowed && (int)shared_bytes <= allowed->shared_bytes));
    /* The rest is allowed, but not modelled. */
    DEMAND(grid_z == 1 && block_y == 1 && block_z == 1 && !extra);
    for (int i = 0; i < launch.kernel->argument_count; i++)
        memcpy(&launch.arguments[i], arguments[i], sizeof *launch.arguments);
    return enqueue(stream, &launch);
}
