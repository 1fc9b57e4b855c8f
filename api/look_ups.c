#include "api/look_ups.h"

#include <float.h>
#include <math.h>

enum { OUTSIDE = -1 };

tl_status tl_look_up_convert(const tl_array *array, const tl_tensor *whole, tl_diag *diag)
{
    int64_t *positions = whole->data;
    for (int64_t cell = 0; array->is_whole && cell < array->cells; cell++)
        positions[cell] = ((const int32_t *)array->data)[cell];
    tl_tensor reals = {.data = array->data,
                       .cells = array->cells,
                       .type = array->cell_size == sizeof(float) ? TL_F32 : TL_F64};
    double smallest = reals.type == TL_F32 ? FLT_MIN : DBL_MIN;
    for (int64_t cell = 0; !array->is_whole && cell < array->cells; cell++) {
        double value = tl_tensor_get(&reals, cell);
        if (value > 0 && value < smallest) { /* what a small integer's bits are as a real */
            tl_diag_set(diag, (tl_span){0},
                        "the buffer for %s holds integers, but was bound as reals", array->name);
            tl_advise(diag, "bind it with tl_compiled_bind_whole");
            return TL_ERR_INPUT;
        }
        positions[cell] = value >= 0 && value < 0x1p62 ? (int64_t)value : OUTSIDE;
    }
    return TL_OK;
}

bool tl_look_up_as_reals(const tl_tensor *whole, const tl_tensor *reals)
{
    for (int64_t cell = 0; cell < whole->cells; cell++) {
        tl_tensor_set(reals, cell, tl_tensor_get(whole, cell));
        if (tl_tensor_get(reals, cell) != tl_tensor_get(whole, cell))
            return false;
    }
    return true;
}
