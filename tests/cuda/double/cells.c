/* The types of NVIDIA's libraries, decoded without the help of the code under test. */
#include <math.h>

#include "support/integer.h"
#include "tests/cuda/double/state.h"

size_t cell_size(unsigned type)
{
    return type == TL_CUDA_R_64F       ? 8
           : type == TL_CUDA_R_32F     ? 4
           : type == TL_CUDA_R_8F_E4M3 ? 1
                                       : 2;
}

static double decode(unsigned code, int exponent_bits, int fraction_bits)
{
    int top = (1 << exponent_bits) - 1, one = 1 << fraction_bits;
    int exponent = (int)(code >> fraction_bits) & top, fraction = (int)code & (one - 1);
    double sign = code >> (exponent_bits + fraction_bits) ? -1 : 1;
    if (exponent == top && (exponent_bits > 4 || fraction == one - 1))
        return fraction ? NAN : sign * INFINITY;
    return sign * ldexp(exponent ? one + fraction : fraction,
                        (int)tl_max(exponent, 1) - top / 2 - fraction_bits);
}

double cell_value(const void *data, unsigned type, int64_t cell)
{
    switch (type) {
    case TL_CUDA_R_64F:
        return ((const double *)data)[cell];
    case TL_CUDA_R_32F:
        return ((const float *)data)[cell];
    case TL_CUDA_R_16F:
        return decode(((const uint16_t *)data)[cell], 5, 10);
    case TL_CUDA_R_16BF:
        return decode(((const uint16_t *)data)[cell], 8, 7);
    default:
        return decode(((const uint8_t *)data)[cell], 4, 3);
    }
}

/* The nearest of a 16-bit type's codes, which rise with their values; of two, the even one. */
static uint16_t encode(unsigned type, double value)
{
    uint16_t codes[] = {0, type == TL_CUDA_R_16F ? 0x7c00 : 0x7f80};
    if (isnan(value))
        return codes[1] | 0x40;
    while (codes[1] - codes[0] > 1) {
        uint16_t middle = (uint16_t)((codes[0] + codes[1]) / 2);
        codes[cell_value(&middle, type, 0) > fabs(value)] = middle;
    }
    double below = cell_value(codes, type, 0), above = cell_value(codes, type, 1);
    if (isinf(above))
        above = type == TL_CUDA_R_16F ? 0x1p16 : 0x1p128;
    double excess = fabs(value) - (below + above) / 2;
    return (uint16_t)(codes[excess > 0 || (excess == 0 && codes[0] % 2)] |
                      (signbit(value) ? 0x8000 : 0));
}

void set_cell(void *data, unsigned type, int64_t cell, double value)
{
    if (type == TL_CUDA_R_64F)
        ((double *)data)[cell] = value;
    else if (type == TL_CUDA_R_32F)
        ((float *)data)[cell] = (float)value;
    else
        ((uint16_t *)data)[cell] = encode(type, value);
}
