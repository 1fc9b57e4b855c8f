/* Number types. Values are f64 under TL_F64 and f32 under every other type; the narrow ones round
 * only the operands of sums of products. */
#pragma once

#include <stdbool.h>

#include "support/diag.h"

typedef enum { TL_F32, TL_F64, TL_F16, TL_BF16, TL_TF32, TL_FP8, TL_DTYPE_COUNT } tl_dtype;

typedef struct {
    const char *name;
    int value_size;      /* bytes of an ordinary value */
    int operand_size;    /* bytes of a stored contraction operand */
    int operand_digits;  /* significant bits of one, the hidden bit included */
    int lowest_exponent; /* of the smallest normal operand */
    double largest;      /* finite operand */
} tl_dtype_info;

const tl_dtype_info *tl_dtype_describe(tl_dtype dtype);
tl_status tl_dtype_parse(const char *name, tl_dtype *dtype, tl_diag *diag);

static inline bool tl_dtype_is_narrow(tl_dtype dtype)
{
    return dtype != TL_F32 && dtype != TL_F64;
}

/* The nearest operand of that type. fp8 is E4M3, which has no infinity and so saturates. */
double tl_dtype_round(tl_dtype dtype, double value);
