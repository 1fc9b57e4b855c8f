/* Compiles only if backends/cuda/runtime/api.h agrees with the toolkit's headers, where there are
 * any. */
#if __has_include(<cublasLt.h>)
#include <cublasLt.h>
#include <cuda.h>

#define TL_CUBLAS_LT_TYPES
typedef cublasLtMatmulDesc_t tl_lt_product;
typedef cublasLtMatrixLayout_t tl_lt_layout;
typedef cublasLtMatmulPreference_t tl_lt_preference;
typedef cublasLtMatmulAlgo_t tl_lt_algorithm;
typedef cublasLtMatmulHeuristicResult_t tl_lt_choice;
#include "backends/cuda/runtime/api.h"

#define SAME_VALUE(name, value) _Static_assert((name) == (value), #name);
#define SAME_TYPE(name, ...)                                                                       \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), unsigned(__VA_ARGS__)), #name);

TL_CUDA_CONSTANTS(SAME_VALUE)
TL_CUDA_FUNCTIONS(SAME_TYPE)
_Static_assert(__builtin_types_compatible_p(__typeof__(cublasLtGetStatusName),
                                            const char *(unsigned)),
               "cublasLtGetStatusName");
#else
#include "backends/cuda/runtime/api.h"
#endif
