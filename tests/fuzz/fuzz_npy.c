/* A .npy file, read as f32 and as f64. */
#include <stdlib.h>

#include "frontend/data/data.h"
#include "tests/fuzz/exercise.h"

static void read_array(FILE *file, tl_type type)
{
    tl_npy_header header;
    tl_diag diag;
    if (tl_npy_read_header(file, "fuzz.npy", &header, &diag) != TL_OK) {
        check_refusal(&diag);
        return;
    }
    /* This wraps only on its way to zero, since the values are all there. */
    uint64_t cells = header.is_complex ? 2 : 1;
    for (int axis = 0; axis < header.rank; axis++)
        cells *= (uint64_t)header.shape[axis];
    tl_tensor tensor = {.cells = (int64_t)cells, .type = type};
    tensor.data = malloc(tl_tensor_bytes(&tensor) + 1);
    insist(tl_npy_read_values(file, "fuzz.npy", &header, &(tl_sink){.tensor = tensor}, &diag),
           &diag, "reading values");
    free(tensor.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const tl_type types[] = {TL_F32, TL_F64, TL_I64};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        FILE *file = fmemopen((void *)data, size, "rb");
        if (!file)
            return -1;
        read_array(file, types[i]);
        fclose(file);
    }
    return 0;
}
