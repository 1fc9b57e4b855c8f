/* The parts of the CUDA driver and cuBLASLt that are used, declared here so that building needs no
 * toolkit, and opened at run time. Where a toolkit is installed, a test compares these lists with
 * its headers. Its enumerations appear as `unsigned`, and its constants with TL_ in front. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "support/diag.h"

typedef unsigned long long tl_cu_address;
typedef struct CUctx_st *tl_cu_context;
typedef struct CUstream_st *tl_cu_stream;
typedef struct CUevent_st *tl_cu_event;
typedef struct CUmod_st *tl_cu_module;
typedef struct CUfunc_st *tl_cu_function;
typedef struct CUgraph_st *tl_cu_graph;
typedef struct CUgraphExec_st *tl_cu_replay;
typedef struct cublasLtContext *tl_cublas;

/* The toolkit's header gives these no tag, so the test that includes it names them itself. */
#ifndef TL_CUBLAS_LT_TYPES
typedef struct tl_lt_product *tl_lt_product;
typedef struct tl_lt_layout *tl_lt_layout;
typedef struct tl_lt_preference *tl_lt_preference;
typedef struct {
    uint64_t data[8];
} tl_lt_algorithm;
typedef struct {
    tl_lt_algorithm algo;
    uint64_t details[4];
} tl_lt_choice;
#endif
_Static_assert(sizeof(tl_lt_choice) == 96 && offsetof(tl_lt_choice, algo) == 0, "as in cuBLASLt");

#define TL_CUDA_CONSTANTS(X)                                                                       \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2)                                                                 \
    X(CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 13)                                                          \
    X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                                                \
    X(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 36)                                                   \
    X(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 37)                                             \
    X(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 38)                                                       \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                                            \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                                            \
    X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97)                                   \
    X(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)                                          \
    X(CU_STREAM_NON_BLOCKING, 1)                                                                   \
    X(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, 1)                                                      \
    X(CU_MEMHOSTALLOC_DEVICEMAP, 2)                                                                \
    X(CU_JIT_ERROR_LOG_BUFFER, 5)                                                                  \
    X(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)                                                       \
    X(CUDA_R_32F, 0)                                                                               \
    X(CUDA_R_64F, 1)                                                                               \
    X(CUDA_R_16F, 2)                                                                               \
    X(CUDA_R_16BF, 14)                                                                             \
    X(CUDA_R_8F_E4M3, 28)                                                                          \
    X(CUBLAS_OP_N, 0)                                                                              \
    X(CUBLAS_OP_T, 1)                                                                              \
    X(CUBLAS_COMPUTE_32F, 68)                                                                      \
    X(CUBLAS_COMPUTE_64F, 70)                                                                      \
    X(CUBLAS_COMPUTE_32F_FAST_TF32, 77)                                                            \
    X(CUBLAS_STATUS_INVALID_VALUE, 7)                                                              \
    X(CUBLAS_STATUS_ARCH_MISMATCH, 8)                                                              \
    X(CUBLAS_STATUS_NOT_SUPPORTED, 15)                                                             \
    X(CUBLASLT_EPILOGUE_DEFAULT, 1)                                                                \
    X(CUBLASLT_EPILOGUE_BIAS, 4)                                                                   \
    X(CUBLASLT_EPILOGUE_GELU, 32)                                                                  \
    X(CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE, 2)                                                   \
    X(CUBLASLT_REDUCTION_SCHEME_MASK, 7)                                                           \
    X(CUBLASLT_MATMUL_DESC_TRANSA, 3)                                                              \
    X(CUBLASLT_MATMUL_DESC_TRANSB, 4)                                                              \
    X(CUBLASLT_MATMUL_DESC_EPILOGUE, 7)                                                            \
    X(CUBLASLT_MATMUL_DESC_BIAS_POINTER, 8)                                                        \
    X(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, 26)                                                     \
    X(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, 1)                                                 \
    X(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, 3)                                               \
    X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, 5)                                               \
    X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, 6)                                               \
    X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, 7)                                               \
    X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, 8)                                               \
    X(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 5)                                                       \
    X(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 6)

/* Each returns a status, which is 0 for success. The names are the libraries' symbols. */
#define TL_DRIVER_FUNCTIONS(X)                                                                     \
    X(cuInit, unsigned)                                                                            \
    X(cuGetErrorName, unsigned, const char **)                                                     \
    X(cuGetErrorString, unsigned, const char **)                                                   \
    X(cuDriverGetVersion, int *)                                                                   \
    X(cuDeviceGetCount, int *)                                                                     \
    X(cuDeviceGet, int *, int)                                                                     \
    X(cuDeviceGetName, char *, int, int)                                                           \
    X(cuDeviceGetAttribute, int *, unsigned, int)                                                  \
    X(cuDeviceTotalMem_v2, size_t *, int)                                                          \
    X(cuDevicePrimaryCtxRetain, tl_cu_context *, int)                                              \
    X(cuDevicePrimaryCtxRelease_v2, int)                                                           \
    X(cuCtxSetCurrent, tl_cu_context)                                                              \
    X(cuMemAlloc_v2, tl_cu_address *, size_t)                                                      \
    X(cuMemFree_v2, tl_cu_address)                                                                 \
    X(cuMemHostAlloc, void **, size_t, unsigned)                                                   \
    X(cuMemHostGetDevicePointer_v2, tl_cu_address *, void *, unsigned)                             \
    X(cuMemFreeHost, void *)                                                                       \
    X(cuMemcpyHtoDAsync_v2, tl_cu_address, const void *, size_t, tl_cu_stream)                     \
    X(cuMemcpyDtoHAsync_v2, void *, tl_cu_address, size_t, tl_cu_stream)                           \
    X(cuMemsetD8Async, tl_cu_address, unsigned char, size_t, tl_cu_stream)                         \
    X(cuStreamCreate, tl_cu_stream *, unsigned)                                                    \
    X(cuStreamSynchronize, tl_cu_stream)                                                           \
    X(cuStreamDestroy_v2, tl_cu_stream)                                                            \
    X(cuStreamBeginCapture_v2, tl_cu_stream, unsigned)                                             \
    X(cuStreamEndCapture, tl_cu_stream, tl_cu_graph *)                                             \
    X(cuGraphInstantiateWithFlags, tl_cu_replay *, tl_cu_graph, unsigned long long)                \
    X(cuGraphUpload, tl_cu_replay, tl_cu_stream)                                                   \
    X(cuGraphLaunch, tl_cu_replay, tl_cu_stream)                                                   \
    X(cuGraphExecDestroy, tl_cu_replay)                                                            \
    X(cuGraphDestroy, tl_cu_graph)                                                                 \
    X(cuEventCreate, tl_cu_event *, unsigned)                                                      \
    X(cuEventRecord, tl_cu_event, tl_cu_stream)                                                    \
    X(cuEventElapsedTime, float *, tl_cu_event, tl_cu_event)                                       \
    X(cuEventDestroy_v2, tl_cu_event)                                                              \
    X(cuModuleLoadDataEx, tl_cu_module *, const void *, unsigned, unsigned *, void **)             \
    X(cuModuleGetFunction, tl_cu_function *, tl_cu_module, const char *)                           \
    X(cuFuncSetAttribute, tl_cu_function, unsigned, int)                                           \
    X(cuModuleUnload, tl_cu_module)                                                                \
    X(cuLaunchKernel, tl_cu_function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,  \
      unsigned, tl_cu_stream, void **, void **)

#define TL_CUBLAS_FUNCTIONS(X)                                                                     \
    X(cublasLtCreate, tl_cublas *)                                                                 \
    X(cublasLtDestroy, tl_cublas)                                                                  \
    X(cublasLtMatmulDescCreate, tl_lt_product *, unsigned, unsigned)                               \
    X(cublasLtMatmulDescSetAttribute, tl_lt_product, unsigned, const void *, size_t)               \
    X(cublasLtMatmulDescDestroy, tl_lt_product)                                                    \
    X(cublasLtMatrixLayoutCreate, tl_lt_layout *, unsigned, uint64_t, uint64_t, int64_t)           \
    X(cublasLtMatrixLayoutSetAttribute, tl_lt_layout, unsigned, const void *, size_t)              \
    X(cublasLtMatrixLayoutDestroy, tl_lt_layout)                                                   \
    X(cublasLtMatmulPreferenceCreate, tl_lt_preference *)                                          \
    X(cublasLtMatmulPreferenceSetAttribute, tl_lt_preference, unsigned, const void *, size_t)      \
    X(cublasLtMatmulPreferenceDestroy, tl_lt_preference)                                           \
    X(cublasLtMatmulAlgoGetHeuristic, tl_cublas, tl_lt_product, tl_lt_layout, tl_lt_layout,        \
      tl_lt_layout, tl_lt_layout, tl_lt_preference, int, tl_lt_choice *, int *)                    \
    X(cublasLtMatmul, tl_cublas, tl_lt_product, const void *, const void *, tl_lt_layout,          \
      const void *, tl_lt_layout, const void *, const void *, tl_lt_layout, void *, tl_lt_layout,  \
      const tl_lt_algorithm *, void *, size_t, tl_cu_stream)

#define TL_CUDA_FUNCTIONS(X) TL_DRIVER_FUNCTIONS(X) TL_CUBLAS_FUNCTIONS(X)

#define TL_DECLARE_CONSTANT(name, value) TL_##name = (value),
#define TL_DECLARE_FUNCTION(name, ...) unsigned (*(name))(__VA_ARGS__);

enum { TL_CUDA_CONSTANTS(TL_DECLARE_CONSTANT) };

/* All zero is closed. */
typedef struct {
    void *driver, *cublas;
    int cublas_version; /* the major one */
    const char *(*cublasLtGetStatusName)(unsigned);
    TL_CUDA_FUNCTIONS(TL_DECLARE_FUNCTION)
} tl_cuda_api;

/* Apart, because cuBLAS is slow to load and of no use without a device. Close after a failure too.
 */
tl_status tl_cuda_open_driver(tl_cuda_api *api, tl_diag *diag);
tl_status tl_cuda_open_cublas(tl_cuda_api *api, int capability, tl_diag *diag);
void tl_cuda_close_api(tl_cuda_api *api);

tl_status tl_cuda_check(const tl_cuda_api *api, const char *function, unsigned result,
                        tl_diag *diag);

/* Makes a call, and turns its failure into a diagnostic that names the call and the error. */
#define TL_CUDA_CALL(api, diag, function, ...)                                                     \
    tl_cuda_check(api, #function, (api)->function(__VA_ARGS__), diag)

/* cuBLAS takes device addresses as pointers. */
void *tl_cuda_pointer(tl_cu_address address);
