#include "api/strides.h"

#include <stdlib.h>
#include <string.h>

#include "frontend/bounds.h"
#include "support/integer.h"

enum { TILE = 32 }; /* cells on a side, so that a transposition uses up each cache line */

bool tl_is_row_major(const tl_array *array, const void *data, const int64_t *strides)
{
    if (array->cells == 0)
        return true;
    int64_t expected = (int64_t)array->cell_size;
    for (int axis = array->rank - 1; strides && axis >= 0; expected *= array->shape[axis--])
        if (array->shape[axis] > 1 && strides[axis] != expected)
            return false;
    bool is_complex = array->type == TL_COMPLEX64 || array->type == TL_COMPLEX128;
    return (uintptr_t)data % (array->cell_size / (is_complex ? 2 : 1)) == 0;
}

typedef struct {
    int64_t extent, to, from; /* the strides are in bytes */
} copy_axis;

/* Inline, so that each size of cell gets a loop with no call. */
static inline __attribute__((always_inline)) void
copy_tiles(char *to, const char *from, copy_axis rows, copy_axis columns, size_t size)
{
    for (int64_t top = 0; top < rows.extent; top += TILE)
        for (int64_t left = 0; left < columns.extent; left += TILE)
            for (int64_t i = top; i < tl_min(top + TILE, rows.extent); i++)
                for (int64_t j = left; j < tl_min(left + TILE, columns.extent); j++)
                    memcpy(to + i * rows.to + j * columns.to,
                           from + i * rows.from + j * columns.from, size);
}

static void copy_plane(char *to, const char *from, copy_axis rows, copy_axis columns, size_t size)
{
    if (columns.to == (int64_t)size && columns.from == (int64_t)size)
        for (int64_t i = 0; i < rows.extent; i++)
            memcpy(to + i * rows.to, from + i * rows.from, (size_t)columns.extent * size);
    else if (size == sizeof(float))
        copy_tiles(to, from, rows, columns, sizeof(float));
    else if (size == sizeof(double))
        copy_tiles(to, from, rows, columns, sizeof(double));
    else
        copy_tiles(to, from, rows, columns, 2 * sizeof(double));
}

static void copy_axes(char *to, const char *from, const copy_axis *axes, int count, size_t size)
{
    if (count == 2)
        copy_plane(to, from, axes[0], axes[1], size);
    for (int64_t i = 0; count > 2 && i < axes->extent; i++)
        copy_axes(to + i * axes->to, from + i * axes->from, axes + 1, count - 1, size);
}

static int64_t shorter_stride(copy_axis axis)
{
    return axis.extent > 1 ? tl_min(llabs(axis.to), llabs(axis.from)) : INT64_MAX;
}

void tl_copy_strided(const tl_array *array, void *packed, void *strided, const int64_t *strides,
                     tl_copy_direction direction)
{
    bool gathers = direction == TL_GATHER;
    copy_axis axes[TL_MAX_RANK + 2];
    int first = TL_MAX_RANK + 2, end = first;
    int64_t own = (int64_t)array->cell_size;
    for (int axis = array->rank - 1; axis >= 0; own *= array->shape[axis--]) {
        int64_t theirs = strides ? strides[axis] : own;
        if (array->shape[axis] != 1)
            axes[--first] =
                (copy_axis){array->shape[axis], gathers ? own : theirs, gathers ? theirs : own};
    }
    while (end - first < 2)
        axes[--first] = (copy_axis){.extent = 1};
    for (int i = first; i < end - 2; i++) /* the plane gets the axis that is dense on either side */
        if (shorter_stride(axes[i]) < shorter_stride(axes[end - 2])) {
            copy_axis rows = axes[i];
            axes[i] = axes[end - 2];
            axes[end - 2] = rows;
        }
    copy_axes(gathers ? packed : strided, gathers ? strided : packed, axes + first, end - first,
              array->cell_size);
}
