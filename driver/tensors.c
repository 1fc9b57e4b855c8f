#include "driver/tensors.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/digest.h"
#include "support/pages.h"

void tl_tensors_poison(const tl_tensors *tensors)
{
    for (int i = 0; i < tensors->count; i++)
        if (tensors->items[i].data)
            memset(tensors->items[i].data, 0xff, tl_tensor_bytes(&tensors->items[i]));
}

tl_status tl_tensors_copy(tl_tensors *copy, const tl_tensors *tensors, tl_diag *diag)
{
    *copy = (tl_tensors){.items = calloc((size_t)tensors->count + 1, sizeof(tl_tensor))};
    if (!copy->items)
        return tl_fail_memory(diag);
    for (int i = 0; i < tensors->count; i++) {
        tl_tensor tensor = tensors->items[i];
        void *data = tl_pages_alloc(tl_tensor_bytes(&tensor));
        if (!data)
            return tl_fail_memory(diag);
        tensor.data = memcpy(data, tensor.data, tl_tensor_bytes(&tensor));
        copy->items[copy->count++] = tensor;
    }
    return TL_OK;
}

uint64_t tl_tensors_digest(const tl_tensors *tensors)
{
    uint64_t digest = 0;
    for (int i = 0; i < tensors->count; i++)
        digest = tl_digest(digest, tensors->items[i].data, tl_tensor_bytes(&tensors->items[i]));
    return digest;
}

static double tensor_error(const tl_tensor *tensor, const tl_tensor *expected)
{
    if (tensor->cells != expected->cells)
        return INFINITY;
    double difference = 0, magnitude = 0;
    for (int64_t cell = 0; cell < tensor->cells; cell++) {
        double got = tl_tensor_get(tensor, cell), want = tl_tensor_get(expected, cell);
        if (isfinite(got) && isfinite(want)) {
            difference = fmax(difference, fabs(got - want));
            magnitude = fmax(magnitude, fabs(want));
        } else if (got != want && !(isnan(got) && isnan(want))) {
            return INFINITY;
        }
    }
    return magnitude > 0 ? difference / magnitude : difference;
}

double tl_tensors_error(const tl_tensors *tensors, const tl_tensors *expected)
{
    if (tensors->count != expected->count)
        return INFINITY;
    double error = 0;
    for (int i = 0; i < tensors->count; i++)
        error = fmax(error, tensor_error(&tensors->items[i], &expected->items[i]));
    return error;
}
