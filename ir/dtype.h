/* The types of tensors and expressions, and the *dtype* by which lowering chooses among them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "support/diag.h"

typedef enum {
    TL_F32,
    TL_F64,

    /* Narrow types. Their values are read, and worked on, as f32. */
    TL_F16,
    TL_BF16,
    TL_TF32,
    TL_FP8,

    /* Only within a graph; see ir/complex.h. */
    TL_C64,
    TL_C128,

    TL_I64,       /* whole numbers: positions and look-ups */
    TL_BITS,      /* 32 truths */
    TL_BF16_PAIR, /* two bf16 values, the first in the low half */
} tl_type;

/* What `--dtype` names: one of the floating types. A program's reals are f64 under TL_F64 and f32
 * under the others, and a narrow one rounds only the operands of sums of products. */
typedef tl_type tl_dtype;
#define TL_DTYPE_COUNT (TL_FP8 + 1)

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

const char *tl_type_name(tl_type type);
int tl_type_size(tl_type type); /* bytes of a stored cell */

static inline bool tl_type_is_word(tl_type type)
{
    return type == TL_BITS || type == TL_BF16_PAIR;
}

static inline bool tl_type_is_complex(tl_type type)
{
    return type == TL_C64 || type == TL_C128;
}

static inline bool tl_type_is_narrow(tl_type type)
{
    return type == TL_F16 || type == TL_BF16 || type == TL_TF32 || type == TL_FP8;
}

/* The type of the values that are read from such cells. Of a dtype, that is the program's reals. */
static inline tl_type tl_widened(tl_type type)
{
    return tl_type_is_narrow(type) ? TL_F32 : type;
}

double tl_dtype_decode(tl_dtype dtype, uint16_t stored); /* of f16 or bf16 */

/* The nearest operand of that type. fp8 is E4M3, which has no infinity and so saturates. */
double tl_dtype_round(tl_dtype dtype, double value);
