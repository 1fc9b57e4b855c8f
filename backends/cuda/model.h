/* What planning needs to know of a GPU. */
#pragma once

#include "ir/dtype.h"

/* What is asked of cuBLAS. If it refuses a product, the program is planned with the next. */
typedef enum { TL_CUBLAS_WITH_EPILOGUES, TL_CUBLAS_PLAIN, TL_CUBLAS_UNUSED } tl_cublas_use;

typedef struct {
    int capability; /* 90 for 9.0 */
    int cache_bytes;
    int shared_bytes; /* the most that a thread block may ask for */
    tl_cublas_use cublas;
} tl_cuda_model;

/* Whether GPUs of that compute capability multiply in this type. */
static inline bool tl_cuda_is_native(int capability, tl_dtype dtype)
{
    return capability >= (dtype == TL_FP8 ? 89 : dtype == TL_BF16 || dtype == TL_TF32 ? 80 : 0);
}
