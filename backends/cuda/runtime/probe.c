/* Finds a GPU, and says what it can do. */
#include "backends/cuda/runtime/device.h"

enum {
    OLDEST_CAPABILITY = 70,
    CACHE_BYTES_PER_CYCLE = 64, /* that L2 can give one multiprocessor */
};

/* Operations of one multiprocessor in one cycle, by NVIDIA's figures: on tensor cores where the
 * type has them, dense. GeForce cards reach half of `f16` when they sum in f32. */
static const struct {
    int capability;
    double f32, f64, f16;
} rates[] = {
    {70, 128, 64, 1024}, {75, 128, 4, 1024},  {80, 128, 128, 2048}, {86, 256, 4, 1024},
    {87, 256, 4, 2048},  {89, 256, 4, 1024},  {90, 256, 256, 4096}, {100, 256, 128, 8192},
    {103, 256, 4, 8192}, {110, 256, 4, 8192}, {120, 256, 4, 1024},  {121, 256, 4, 1024},
};

static tl_status ask(const tl_cuda_context *c, unsigned attribute, int *value, tl_diag *diag)
{
    return TL_CUDA_CALL(&c->api, diag, cuDeviceGetAttribute, value, attribute, c->device);
}

tl_status tl_cuda_find_device(tl_cuda_context *found, int number, tl_diag *diag)
{
    int count, major, minor;
    TL_TRY(tl_cuda_open_driver(&found->api, diag));
    TL_CUDA_TRY(found, diag, cuInit, 0);
    TL_CUDA_TRY(found, diag, cuDeviceGetCount, &count);
    if (number < 0 || number >= count)
        return tl_fail(diag, TL_ERR_BACKEND, "there is no GPU %d: the driver has %d, from 0 on",
                       number, count);
    TL_CUDA_TRY(found, diag, cuDeviceGet, &found->device, number);
    TL_TRY(ask(found, TL_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major, diag));
    TL_TRY(ask(found, TL_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor, diag));
    TL_TRY(ask(found, TL_CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, &found->model.cache_bytes, diag));
    TL_TRY(ask(found, TL_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
               &found->model.shared_bytes, diag));
    found->model.capability = 10 * major + minor;
    if (found->model.capability < OLDEST_CAPABILITY)
        return tl_fail(diag, TL_ERR_BACKEND,
                       "GPU %d has compute capability %d.%d, and 7.0 is the least that works",
                       number, major, minor);
    return tl_cuda_open_cublas(&found->api, found->model.capability, diag);
}

static void describe_precisions(int capability, double cycles_per_second, tl_device_info *info)
{
    double *peaks = info->peak_flops;
    for (int i = 0; i < TL_COUNT(rates); i++)
        if (rates[i].capability == capability) {
            peaks[TL_F32] = cycles_per_second * rates[i].f32;
            peaks[TL_F64] = cycles_per_second * rates[i].f64;
            peaks[TL_F16] = peaks[TL_BF16] = cycles_per_second * rates[i].f16;
            peaks[TL_TF32] = peaks[TL_F16] / 2;
            peaks[TL_FP8] = peaks[TL_F16] * 2;
        }
    for (int dtype = 0; dtype < TL_DTYPE_COUNT; dtype++) {
        bool is_native = tl_cuda_is_native(capability, (tl_dtype)dtype);
        info->precisions[dtype] = is_native ? TL_PRECISION_NATIVE : TL_PRECISION_CONVERTED;
        peaks[dtype] = peaks[is_native ? dtype : TL_F32];
    }
}

static tl_status describe(const tl_cuda_context *c, tl_device_info *info, tl_diag *diag)
{
    int processors, kilohertz, memory_kilohertz, bus_bits, version;
    size_t memory_bytes;
    *info = (tl_device_info){0};
    TL_CUDA_TRY(c, diag, cuDeviceGetName, info->name, sizeof info->name, c->device);
    TL_CUDA_TRY(c, diag, cuDeviceTotalMem_v2, &memory_bytes, c->device);
    TL_CUDA_TRY(c, diag, cuDriverGetVersion, &version);
    TL_TRY(ask(c, TL_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &processors, diag));
    TL_TRY(ask(c, TL_CU_DEVICE_ATTRIBUTE_CLOCK_RATE, &kilohertz, diag));
    TL_TRY(ask(c, TL_CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, &memory_kilohertz, diag));
    TL_TRY(ask(c, TL_CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, &bus_bits, diag));
    snprintf(info->details, sizeof info->details,
             "compute capability %d.%d, %d multiprocessors, CUDA %d.%d, cuBLAS %d",
             c->model.capability / 10, c->model.capability % 10, processors, version / 1000,
             version % 1000 / 10, c->api.cublas_version);
    info->memory_bytes = (double)memory_bytes;
    info->cache_bytes = c->model.cache_bytes;
    info->peak_bytes_per_second = 2e3 * memory_kilohertz * bus_bits / 8;
    info->peak_cache_bytes_per_second = 1e3 * kilohertz * processors * CACHE_BYTES_PER_CYCLE;
    describe_precisions(c->model.capability, 1e3 * kilohertz * processors, info);
    return TL_OK;
}

tl_status tl_cuda_probe(const tl_context_options *options, tl_device_info *info, tl_diag *why_not)
{
    tl_cuda_context found = {0};
    tl_status status = tl_cuda_find_device(&found, options ? options->device : 0, why_not);
    if (status == TL_OK)
        status = describe(&found, info, why_not);
    tl_cuda_close_api(&found.api);
    return status;
}
