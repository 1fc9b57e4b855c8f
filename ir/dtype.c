#include "ir/dtype.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "support/integer.h"
#include "support/spelling.h"

static const tl_dtype_info dtypes[] = {
    [TL_F32] = {"f32", 4, 4, 24, -126, FLT_MAX},
    [TL_F64] = {"f64", 8, 8, 53, -1022, DBL_MAX},
    [TL_F16] = {"f16", 4, 2, 11, -14, 65504},
    [TL_BF16] = {"bf16", 4, 2, 8, -126, 0x1.fep127},
    [TL_TF32] = {"tf32", 4, 4, 11, -126, 0x1.ffcp127},
    [TL_FP8] = {"fp8", 4, 1, 4, -6, 448},
    [TL_C64] = {"c64", .value_size = 8, .operand_size = 8},
    [TL_C128] = {"c128", .value_size = 16, .operand_size = 16},
    [TL_I64] = {"i64", .value_size = 8, .operand_size = 8},
    [TL_BITS] = {"bits", .value_size = 4, .operand_size = 4},
    [TL_BF16_PAIR] = {"bf16x2", .value_size = 4, .operand_size = 4},
};

const tl_dtype_info *tl_dtype_describe(tl_dtype dtype)
{
    return &dtypes[dtype];
}

const char *tl_type_name(tl_type type)
{
    return dtypes[type].name;
}

int tl_type_size(tl_type type)
{
    return dtypes[type].operand_size;
}

tl_status tl_dtype_parse(const char *name, tl_dtype *dtype, tl_diag *diag)
{
    tl_suggestion near = {.typed = name};
    for (int i = 0; i < TL_DTYPE_COUNT; i++) {
        if (strcmp(name, dtypes[i].name) == 0) {
            *dtype = (tl_dtype)i;
            return TL_OK;
        }
        tl_suggestion_offer(&near, dtypes[i].name);
    }
    tl_status status = tl_fail(diag, TL_ERR_INPUT, "unknown type '%s'", name);
    if (near.best)
        tl_advise(diag, "did you mean '%s'?", near.best);
    else
        tl_advise(diag, "the types are f32, f64, f16, bf16, tf32 and fp8");
    return status;
}

double tl_dtype_decode(tl_dtype dtype, uint16_t stored)
{
    const tl_dtype_info *type = &dtypes[dtype];
    int places = type->operand_digits - 1, unit = 1 << places;
    int exponent = (stored & INT16_MAX) / unit, fraction = stored % unit;
    double size = exponent == INT16_MAX / unit ? (fraction ? NAN : INFINITY)
                  : exponent == 0
                      ? ldexp(fraction, type->lowest_exponent - places)
                      : ldexp(unit + fraction, type->lowest_exponent - places + exponent - 1);
    return stored > INT16_MAX ? -size : size;
}

double tl_dtype_round(tl_dtype dtype, double value)
{
    const tl_dtype_info *type = &dtypes[dtype];
    if (isfinite(value) && value != 0) {
        int step = (int)tl_max(ilogb(value), type->lowest_exponent) - type->operand_digits + 1;
        value = ldexp(nearbyint(ldexp(value, -step)), step);
    }
    if (fabs(value) > type->largest)
        return copysign(dtype == TL_FP8 ? type->largest : INFINITY, value);
    return value;
}
