#include "backends/cuda/runtime/device.h"

#include <pthread.h>
#include <stdlib.h>

#include "support/units.h"

/* Closing cuBLAS waits for the whole device, which is an error while a stream is being captured. */
static pthread_mutex_t capture_lock = PTHREAD_MUTEX_INITIALIZER;

tl_status tl_cuda_enter(const tl_cuda_context *context, tl_diag *diag)
{
    return TL_CUDA_CALL(&context->api, diag, cuCtxSetCurrent, context->handle);
}

tl_status tl_cuda_allocate(const tl_cuda_context *context, int64_t bytes, const char *purpose,
                           tl_cu_address *address, tl_diag *diag)
{
    if (bytes == 0 || *address)
        return TL_OK;
    unsigned result = context->api.cuMemAlloc_v2(address, (size_t)bytes);
    tl_status status = tl_cuda_check(&context->api, "cuMemAlloc_v2", result, diag);
    if (status != TL_OK)
        *address = 0;
    if (result == TL_CUDA_ERROR_OUT_OF_MEMORY)
        tl_advise(diag, "the GPU has no room for %s (%s); try smaller sizes, or --memory-limit",
                  purpose, tl_show_bytes((double)bytes).text);
    return status;
}

tl_status tl_cuda_load_ptx(const tl_cuda_context *context, const char *ptx, tl_cu_module *module,
                           tl_diag *diag)
{
    char log[768] = "";
    unsigned options[] = {TL_CU_JIT_ERROR_LOG_BUFFER, TL_CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, tl_cuda_pointer(sizeof log - 1)};
    tl_status status = TL_CUDA_CALL(&context->api, diag, cuModuleLoadDataEx, module, ptx,
                                    TL_COUNT(options), options, values);
    if (status != TL_OK && log[0])
        tl_advise(diag, "the driver says: %s", log);
    return status;
}

void tl_cuda_capture(const tl_cuda_context *context, tl_work_fn *work, void *argument,
                     tl_cu_replay *replay)
{
    const tl_cuda_api *api = &context->api;
    tl_cu_stream stream = context->base.stream;
    tl_cu_graph graph = NULL;
    bool is_whole = false;
    pthread_mutex_lock(&capture_lock);
    if (api->cuStreamBeginCapture_v2(stream, TL_CU_STREAM_CAPTURE_MODE_THREAD_LOCAL) == 0) {
        tl_diag ignored;
        is_whole = work(argument, &ignored) == TL_OK;
        is_whole &= api->cuStreamEndCapture(stream, &graph) == 0;
    }
    pthread_mutex_unlock(&capture_lock);
    if (is_whole && api->cuGraphInstantiateWithFlags(replay, graph, 0) != 0)
        *replay = NULL;
    if (graph)
        api->cuGraphDestroy(graph);
}

static tl_status prepare(tl_cuda_context *c, int number, tl_diag *diag)
{
    TL_TRY(tl_cuda_find_device(c, number, diag));
    TL_CUDA_TRY(c, diag, cuDevicePrimaryCtxRetain, &c->handle, c->device);
    TL_TRY(tl_cuda_enter(c, diag));
    tl_cu_stream stream;
    TL_CUDA_TRY(c, diag, cuStreamCreate, &stream, TL_CU_STREAM_NON_BLOCKING);
    c->base.stream = stream;
    TL_TRY(tl_cuda_timer_create(c, diag));
    TL_TRY(
        tl_cuda_allocate(c, TL_CUBLAS_WORKSPACE_BYTES, "cuBLAS's workspace", &c->workspace, diag));
    return TL_CUDA_CALL(&c->api, diag, cublasLtCreate, &c->cublas);
}

tl_status tl_cuda_open(const tl_context_options *options, tl_context **context, tl_diag *diag)
{
    *context = NULL;
    tl_cuda_context *c = calloc(1, sizeof *c);
    if (!c)
        return tl_fail_memory(diag);
    c->base.backend = &tl_backend_cuda;
    c->cancel = options ? options->cancel : NULL;
    c->is_shared = options && options->is_shared;
    tl_status status = prepare(c, options ? options->device : 0, diag);
    if (status == TL_OK)
        *context = &c->base;
    else
        tl_cuda_close(&c->base);
    return status;
}

static void release_device(tl_cuda_context *c)
{
    const tl_cuda_api *api = &c->api;
    api->cuCtxSetCurrent(c->handle);
    pthread_mutex_lock(&capture_lock);
    if (c->cublas)
        api->cublasLtDestroy(c->cublas);
    pthread_mutex_unlock(&capture_lock);
    if (c->workspace)
        api->cuMemFree_v2(c->workspace);
    if (c->cache_filler)
        api->cuMemFree_v2(c->cache_filler);
    tl_cuda_timer_destroy(c);
    if (c->base.stream)
        api->cuStreamDestroy_v2(c->base.stream);
    api->cuDevicePrimaryCtxRelease_v2(c->device);
}

void tl_cuda_close(tl_context *context)
{
    tl_cuda_context *c = (tl_cuda_context *)context;
    if (!c)
        return;
    if (c->handle)
        release_device(c);
    tl_cuda_close_api(&c->api);
    free(c);
}

tl_status tl_cuda_flush(tl_context *context, tl_diag *diag)
{
    tl_cuda_context *c = (tl_cuda_context *)context;
    int64_t bytes = 2 * (int64_t)c->model.cache_bytes;
    if (bytes == 0)
        return TL_OK;
    TL_TRY(tl_cuda_enter(c, diag));
    TL_TRY(tl_cuda_allocate(c, bytes, "the buffer that empties its cache", &c->cache_filler, diag));
    TL_CUDA_TRY(c, diag, cuMemsetD8Async, c->cache_filler, 0, (size_t)bytes, context->stream);
    return TL_CUDA_CALL(&c->api, diag, cuStreamSynchronize, context->stream);
}
