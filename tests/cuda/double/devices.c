/* The driver's devices, contexts and memory. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/cuda/double/state.h"

static bool is_device(int device)
{
    return state.is_initialized && device >= 0 && device < DEVICE_COUNT;
}

unsigned cuInit(unsigned flags)
{
    CALL();
    DEMAND(flags == 0);
    state.is_initialized = !state.settings.has_no_device;
    return state.is_initialized ? 0 : NO_DEVICE;
}

unsigned cuGetErrorName(unsigned error, const char **name)
{
    *name = error == TL_CUDA_ERROR_OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY"
            : error == NO_DEVICE                 ? "CUDA_ERROR_NO_DEVICE"
            : error == INJECTED_FAILURE          ? "CUDA_ERROR_UNKNOWN"
                                                 : "CUDA_ERROR_INVALID_VALUE";
    return 0;
}

unsigned cuGetErrorString(unsigned error, const char **text)
{
    (void)error;
    *text = state.report.violation[0] ? state.report.violation : "from the test double";
    return 0;
}

unsigned cuDriverGetVersion(int *version)
{
    CALL();
    *version = 13000;
    return 0;
}

unsigned cuDeviceGetCount(int *count)
{
    CALL();
    DEMAND(state.is_initialized);
    *count = DEVICE_COUNT;
    return 0;
}

unsigned cuDeviceGet(int *device, int number)
{
    CALL();
    DEMAND(is_device(number));
    *device = number;
    return 0;
}

unsigned cuDeviceGetName(char *name, int size, int device)
{
    CALL();
    DEMAND(is_device(device));
    snprintf(name, (size_t)size, "Test double %d", device);
    return 0;
}

unsigned cuDeviceGetAttribute(int *value, unsigned attribute, int device)
{
    CALL();
    DEMAND(is_device(device));
    *value = attribute == TL_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
                 ? state.settings.capability / 10
             : attribute == TL_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR
                 ? state.settings.capability % 10
             : attribute == TL_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
                 ? state.settings.shared_bytes
                 : 1000;
    return 0;
}

unsigned cuDeviceTotalMem_v2(size_t *bytes, int device)
{
    CALL();
    DEMAND(is_device(device));
    *bytes = (size_t)state.settings.memory_bytes;
    return 0;
}

/* Each retention is a handle of its own, so that each must be released. */
unsigned cuDevicePrimaryCtxRetain(tl_cu_context *context, int device)
{
    CALL();
    DEMAND(is_device(device));
    resource *r = create(CONTEXT);
    r->device = device;
    *context = tl_cuda_pointer((tl_cu_address)device + 1);
    return 0;
}

static resource *context_of(int device)
{
    resource *r = state.resources;
    while (r && (r->kind != CONTEXT || r->device != device))
        r = r->next;
    return r;
}

unsigned cuDevicePrimaryCtxRelease_v2(int device)
{
    LOCK_CALL();
    return release_handle(context_of(device), CONTEXT, fails);
}

unsigned cuCtxSetCurrent(tl_cu_context context)
{
    CALL();
    int device = (int)(uintptr_t)context - 1;
    DEMAND(context_of(device));
    current_device = device;
    return 0;
}

/* Addresses mean nothing to the host, are never reused, and lie far apart. */
static resource *allocate(resource_kind kind, size_t bytes)
{
    static tl_cu_address last = 1ULL << 56;
    resource *r = create(kind);
    r->address = last += 1ULL << 36;
    r->bytes = bytes;
    r->data = must_allocate(bytes);
    /* All ones is a NaN in every type. The large workspace is never read, and slow to fill. */
    if (bytes < 32 << 20)
        memset(r->data, 0xff, bytes);
    return r;
}

unsigned cuMemAlloc_v2(tl_cu_address *address, size_t bytes)
{
    CALL();
    DEMAND(context_of(current_device) && bytes > 0);
    double used = (double)bytes;
    for (const resource *r = state.resources; r; r = r->next)
        if (r->kind == MEMORY && r->device == current_device)
            used += (double)r->bytes;
    if (used > state.settings.memory_bytes)
        return TL_CUDA_ERROR_OUT_OF_MEMORY;
    *address = allocate(MEMORY, bytes)->address;
    return 0;
}

unsigned cuMemHostAlloc(void **data, size_t bytes, unsigned flags)
{
    CALL();
    DEMAND(context_of(current_device) && flags == TL_CU_MEMHOSTALLOC_DEVICEMAP);
    *data = allocate(HOST_MEMORY, bytes)->data;
    return 0;
}

static resource *memory_at(tl_cu_address address, const void *data)
{
    resource *r = state.resources;
    while (r && !(r->data && (r->address == address || r->data == data)))
        r = r->next;
    return r;
}

unsigned cuMemHostGetDevicePointer_v2(tl_cu_address *address, void *data, unsigned flags)
{
    CALL();
    const resource *r = find(memory_at(0, data), HOST_MEMORY);
    DEMAND(r && flags == 0);
    *address = r->address;
    return 0;
}

unsigned cuMemFree_v2(tl_cu_address address)
{
    LOCK_CALL();
    return release_handle(memory_at(address, NULL), MEMORY, fails);
}

unsigned cuMemFreeHost(void *data)
{
    LOCK_CALL();
    return release_handle(memory_at(0, data), HOST_MEMORY, fails);
}

unsigned cuMemcpyHtoDAsync_v2(tl_cu_address to, const void *from, size_t bytes, tl_cu_stream stream)
{
    CALL();
    resource *r = find(stream, STREAM);
    DEMAND(r && !r->is_capturing);
    drain(r);
    void *data = device_bytes(to, bytes, 1);
    DEMAND(data);
    memcpy(data, from, bytes);
    return 0;
}

static void copy_or_fill(const operation *work)
{
    void *data = device_bytes(work->address, work->bytes, 1);
    if (data && work->host)
        memcpy(work->host, data, work->bytes);
    else if (data)
        memset(data, work->fill, work->bytes);
}

unsigned cuMemcpyDtoHAsync_v2(void *to, tl_cu_address from, size_t bytes, tl_cu_stream stream)
{
    CALL();
    return enqueue(
        stream, &(operation){.perform = copy_or_fill, .host = to, .address = from, .bytes = bytes});
}

unsigned cuMemsetD8Async(tl_cu_address to, unsigned char fill, size_t bytes, tl_cu_stream stream)
{
    CALL();
    return enqueue(
        stream, &(operation){.perform = copy_or_fill, .address = to, .bytes = bytes, .fill = fill});
}
