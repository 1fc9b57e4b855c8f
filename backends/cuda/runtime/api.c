#include "backends/cuda/runtime/api.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "support/arena.h"

enum {
    NEWEST_CUBLAS = 13,
    OLDEST_CUBLAS = 12,
    NEWEST_CUBLAS_CAPABILITY = 75, /* the least that it has code for */
};

typedef struct {
    const char *name;
    size_t offset;
} symbol;

#define SYMBOL(name, ...) {#name, offsetof(tl_cuda_api, name)},
static const symbol driver_symbols[] = {TL_DRIVER_FUNCTIONS(SYMBOL)};
static const symbol cublas_symbols[] = {TL_CUBLAS_FUNCTIONS(SYMBOL)
                                            SYMBOL(cublasLtGetStatusName, )};

/* These libraries start threads of their own, so they must stay mapped. */
static void *open_library(const char *stem, int version)
{
    char name[64];
    snprintf(name, sizeof name, "%s.so.%d", stem, version);
    return dlopen(name, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
}

static tl_status find_symbols(tl_cuda_api *api, void *library, const char *title,
                              const symbol *symbols, int count, tl_diag *diag)
{
    if (!library)
        return tl_fail(diag, TL_ERR_BACKEND, "no %s: %s", title, dlerror());
    for (int i = 0; i < count; i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address)
            return tl_fail(diag, TL_ERR_BACKEND, "the %s is too old: it lacks %s", title,
                           symbols[i].name);
        memcpy((char *)api + symbols[i].offset, (void *)&address, sizeof address);
    }
    return TL_OK;
}

tl_status tl_cuda_open_driver(tl_cuda_api *api, tl_diag *diag)
{
    api->driver = open_library("libcuda", 1);
    return find_symbols(api, api->driver, "NVIDIA driver", driver_symbols, TL_COUNT(driver_symbols),
                        diag);
}

tl_status tl_cuda_open_cublas(tl_cuda_api *api, int capability, tl_diag *diag)
{
    /* A cuBLAS that is too new for the driver or the GPU loads, but cannot run. */
    int driver_version;
    TL_TRY(TL_CUDA_CALL(api, diag, cuDriverGetVersion, &driver_version));
    bool is_old = driver_version / 1000 < NEWEST_CUBLAS || capability < NEWEST_CUBLAS_CAPABILITY;
    int newest = is_old ? OLDEST_CUBLAS : NEWEST_CUBLAS;
    for (int version = newest; !api->cublas && version >= OLDEST_CUBLAS; version--) {
        api->cublas = open_library("libcublasLt", version);
        api->cublas_version = version;
    }
    tl_status status = find_symbols(api, api->cublas, "cuBLASLt library", cublas_symbols,
                                    TL_COUNT(cublas_symbols), diag);
    if (status != TL_OK)
        tl_advise(diag, "put the folder of libcublasLt.so.%d in LD_LIBRARY_PATH", newest);
    return status;
}

void tl_cuda_close_api(tl_cuda_api *api)
{
    void *libraries[] = {api->cublas, api->driver};
    for (int i = 0; i < TL_COUNT(libraries); i++)
        if (libraries[i])
            dlclose(libraries[i]);
    *api = (tl_cuda_api){0};
}

tl_status tl_cuda_check(const tl_cuda_api *api, const char *function, unsigned result,
                        tl_diag *diag)
{
    if (result == 0)
        return TL_OK;
    if (strncmp(function, "cublas", strlen("cublas")) == 0)
        return tl_fail(diag, TL_ERR_BACKEND, "%s failed: %s", function,
                       api->cublasLtGetStatusName(result));
    const char *name = NULL, *meaning = NULL;
    if (api->cuGetErrorName(result, &name) || api->cuGetErrorString(result, &meaning))
        return tl_fail(diag, TL_ERR_BACKEND, "%s failed: CUDA error %u", function, result);
    return tl_fail(diag, TL_ERR_BACKEND, "%s failed: %s (%s)", function, name, meaning);
}

void *tl_cuda_pointer(tl_cu_address address)
{
    void *pointer;
    memcpy((void *)&pointer, &address, sizeof pointer);
    return pointer;
}
